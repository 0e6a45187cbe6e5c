#pragma once

#include <filesystem>

#include <mutex>
#include <unordered_map>

#include "plan/instruction.hpp"
#include "support/file.hpp"

namespace outcore {

/// The scratch tier: one file without a name, so that nothing stays behind a killed run, and allocated in
/// full at the start, so that a disk which fills up later cannot fail it.
class DiskStore {
 public:
  /// Every offset, address and size will be a multiple of `alignment`; whole pages bypass the page cache.
  DiskStore(const std::filesystem::path& directory, Bytes size, Bytes alignment);

  void write(Bytes offset, const std::byte* source, Bytes bytes) const;
  /// These two throw unless they find what the last write() to that offset left.
  void read(Bytes offset, std::byte* target, Bytes bytes) const;
  void read_out(Bytes offset, Bytes bytes, const TakePiece& take) const;

  /// Throws unless the directory has room for `size` bytes.
  static void check_room(const std::filesystem::path& directory, Bytes size, std::string_view qualifier = "");

 private:
  [[nodiscard]] Bytes padded(Bytes bytes) const { return round_up(bytes, alignment_); }

  void check(Bytes offset, std::uint64_t found) const;

  File file_;
  Bytes alignment_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<Bytes, std::uint64_t> checksums_;  // The key is the offset.
};

}  // namespace outcore
