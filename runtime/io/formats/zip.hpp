#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/file.hpp"

// Reading ZIP archives, with zip64, as far as NumPy's need it.

namespace outcore {

struct ZipEntry {
  std::string name;
  bool deflated = false;
  Index checksum = 0;
  Bytes size = 0;
  Bytes packed_size = 0;
  Bytes header_offset = 0;
};

std::vector<ZipEntry> list_zip(const File& file);

/// Returns the offset at which the entry's packed bytes start.
Bytes zip_data_offset(const File& file, const ZipEntry& entry);

/// Unpacks an entry in pieces of up to `buffer_bytes`, for as long as `take` returns true. If that is to the
/// end, the size and the checksum are checked.
void inflate_entry(const File& file, const ZipEntry& entry, Bytes buffer_bytes,
                   const std::function<bool(std::string_view)>& take);

/// Returns the start of an entry, or all of a shorter one.
std::string first_bytes_of(const File& file, const ZipEntry& entry, Bytes count);

}  // namespace outcore
