#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "support/sizes.hpp"

namespace outcore {

/// Zeros that take RAM only once they are touched, and give it all back at the end.
inline std::shared_ptr<std::byte> map_pages(Bytes bytes) {
  const Bytes size = std::max<Bytes>(bytes, 1);
  void* const mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    fail(ErrorKind::resources, "the system refused {} of host memory: lower " OPTION("host_memory"),
         format_bytes(size));
  }
  if (size >= 2 * MiB) madvise(mapping, size, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(mapping), [size](std::byte* data) { munmap(data, size); }};
}

}  // namespace outcore
