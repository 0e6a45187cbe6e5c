#include "support/mapped_output.hpp"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstring>

namespace outcore {

bool is_in_memory(const std::filesystem::path& directory) {
  struct statfs info {};
  return statfs(directory.c_str(), &info) == 0 && (info.f_type == TMPFS_MAGIC || info.f_type == RAMFS_MAGIC);
}

std::unique_ptr<MappedOutput> MappedOutput::of(const File& file, Bytes size) {
  void* const data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (data == MAP_FAILED) return nullptr;
  return std::make_unique<MappedOutput>(file, std::span(static_cast<std::byte*>(data), size));
}

MappedOutput::MappedOutput(const File& file, std::span<std::byte> mapping)
    : mapping_(mapping),
      allocation_(std::async(std::launch::async | std::launch::deferred,
                             [&file, size = std::ssize(mapping)] { file.allocate(size); })) {}

MappedOutput::~MappedOutput() { munmap(mapping_.data(), mapping_.size()); }

void MappedOutput::write(Bytes offset, Bytes pitch, const std::byte* source, Bytes source_pitch, Bytes bytes,
                         Index count) const {
  constexpr Bytes most_mapped = 512 * KiB;
  static const Bytes page = sysconf(_SC_PAGESIZE);
  std::shared_future(allocation_).get();
  Bytes first_mapped = offset;
  Bytes mapped = 0;
  for (Index run = 0; run < count; ++run) {
    for (Bytes done = 0; done < bytes; done += most_mapped) {
      const Bytes start = offset + run * pitch + done;
      const Bytes length = std::min(most_mapped, bytes - done);
      // One call maps all the pages, which is faster than a fault for each. An older kernel refuses it
      // harmlessly.
      constexpr int populate_for_writing = 23;
      madvise(&mapping_[start / page * page], start % page + length, populate_for_writing);
      std::memcpy(&mapping_[start], source + run * source_pitch + done, length);
      mapped += length + page;
      if (mapped < most_mapped && (run < count - 1 || done + length < bytes)) continue;
      madvise(&mapping_[first_mapped / page * page], first_mapped % page + start + length - first_mapped,
              MADV_DONTNEED);
      first_mapped = start + length;
      mapped = 0;
    }
  }
}

}  // namespace outcore
