#pragma once

#include "support/file.hpp"

namespace outcore {

/// Stands in for flock() on a file system that lacks it. Each process adds a line that names it to the file,
/// which must be open for reading and writing, and the first whose process still runs is the owner. Returns
/// whether that is the caller. A claim from another machine cannot be checked, and counts for nothing.
bool claim_on_this_machine(const File& lock, std::string_view signature);

}  // namespace outcore
