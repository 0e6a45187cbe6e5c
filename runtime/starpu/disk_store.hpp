#pragma once

#include <filesystem>

#include "support/file.hpp"

namespace outcore {

/// The scratch tier: one file without a name, so that nothing stays behind a killed run, and allocated in
/// full at the start, so that a disk which fills up later cannot fail it.
class DiskStore {
 public:
  /// Every offset, address and size will be a multiple of `alignment`; whole pages bypass the page cache.
  DiskStore(const std::filesystem::path& directory, Bytes size, Bytes alignment);

  void read(Bytes offset, std::byte* target, Bytes bytes) const { file_.read(offset, target, padded(bytes)); }
  void write(Bytes offset, const std::byte* source, Bytes bytes) const {
    file_.write(offset, source, padded(bytes));
  }

  /// Throws unless the directory has room for `size` bytes.
  static void check_room(const std::filesystem::path& directory, Bytes size);

 private:
  [[nodiscard]] Bytes padded(Bytes bytes) const { return round_up(bytes, alignment_); }

  File file_;
  Bytes alignment_;
};

}  // namespace outcore
