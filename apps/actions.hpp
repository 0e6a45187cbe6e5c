#pragma once

#include <atomic>

#include "apps/commands.hpp"

namespace outcore::cli {

/// Carries a request out and prints what it has to say. Throws an Error if it fails.
void carry_out(const Request& request, const std::atomic<bool>& cancel);

}  // namespace outcore::cli
