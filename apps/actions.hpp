#pragma once

#include "api/commands.hpp"
#include "support/cancellation.hpp"

namespace outcore::cli {

/// Carries a request out and prints what it has to say. Throws an Error if it fails.
void carry_out(const Request& request, Cancellation cancellation);

}  // namespace outcore::cli
