#pragma once

#include <string>

namespace outcore {

/// If the file is in a well-known format that Outcore does not read, throws an error that names the format
/// and the command which converts the file.
void refuse_foreign_format(const std::string& file);

/// Does the same for a name such as a.npy.gz.
[[noreturn]] void refuse_compressed_binary(const std::string& file);

}  // namespace outcore
