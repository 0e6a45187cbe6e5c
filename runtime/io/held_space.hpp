#pragma once

#include <atomic>
#include <memory>

#include "io/source.hpp"
#include "support/file.hpp"

namespace outcore {

/// A stretch of a nameless file in scratch, with a checksum of its own. The first few get a file each. Later
/// ones share files, so that a process can hold more results than it has descriptors.
class HeldSpace {
 public:
  /// Sets aside `bytes` of zeros in `folder`. Messages call them `name`.
  HeldSpace(const std::filesystem::path& folder, Bytes bytes, const std::string& name);
  HeldSpace(const HeldSpace&) = delete;
  HeldSpace& operator=(const HeldSpace&) = delete;
  ~HeldSpace();

  [[nodiscard]] const File& file() const;
  /// Returns where the stretch starts in that file.
  [[nodiscard]] Bytes offset() const { return offset_; }

  /// Adds bytes that are written at `position` of the file to the checksum. Each byte is written once.
  void count(Bytes position, std::span<const std::byte> bytes) const;
  /// Reads the stretch, and throws unless it has what was counted.
  void check_contents(const PassContext& pass) const;

  struct SharedFile;

 private:
  std::shared_ptr<SharedFile> shared_;
  std::string label_;
  Bytes offset_ = 0;
  Bytes bytes_;
  unsigned forks_ = 0;  // The process had forked this often when the stretch was made.
  mutable std::atomic<std::uint64_t> checksum_ = 0;
};

}  // namespace outcore
