#pragma once

#include "api/commands.hpp"

namespace outcore {

/// The options that set Job::files.
std::vector<Option> file_options();

}  // namespace outcore
