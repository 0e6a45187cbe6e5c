#pragma once

#include <future>
#include <span>

#include "support/file.hpp"

namespace outcore {

/// Tells whether files in the directory take RAM, as on tmpfs.
bool is_in_memory(const std::filesystem::path& directory);

/// Writes a new file in RAM through a mapping. There, calls of write() take turns, whereas page faults do
/// not.
class MappedOutput {
 public:
  /// Returns null if there is no address space for the mapping. The file's pages are set aside in the
  /// background.
  static std::unique_ptr<MappedOutput> of(const File& file, Bytes size);

  MappedOutput(const File& file, std::span<std::byte> mapping);
  MappedOutput(const MappedOutput&) = delete;
  MappedOutput& operator=(const MappedOutput&) = delete;
  ~MappedOutput();

  /// Writes `count` runs of `bytes`, each a pitch after the last. The pages do not stay in the process's own
  /// memory.
  void write(Bytes offset, Bytes pitch, const std::byte* source, Bytes source_pitch, Bytes bytes,
             Index count) const;

 private:
  std::span<std::byte> mapping_;
  std::shared_future<void> allocation_;  // Before it ends, a write to a full file system would be a signal.
};

}  // namespace outcore
