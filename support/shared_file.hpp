#pragma once

#include <memory>

#include "support/pending_file.hpp"
#include "support/ranks.hpp"

// Files that all ranks write at once. Both functions are collective.

namespace outcore {

/// Tells whether all ranks see that place, on a file system that keeps their writes to one page apart.
bool can_share(const Ranks& ranks, const std::filesystem::path& path);

/// The first rank creates it, and the others open it.
std::unique_ptr<PendingFile> create_shared(const Ranks& ranks, const std::filesystem::path& path);

}  // namespace outcore
