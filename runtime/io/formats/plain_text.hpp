#pragma once

#include "io/source.hpp"

namespace outcore {

/// Returns a text that can be read at any position. That is the file itself, or a copy in scratch if the file
/// is compressed or in UTF-16, or if the path names the standard input.
File open_plain_text(const std::filesystem::path& path, const PassContext& pass);

}  // namespace outcore
