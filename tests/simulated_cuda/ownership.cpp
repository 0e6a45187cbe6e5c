#include "tests/simulated_cuda/ownership.hpp"

#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "tests/simulated_cuda/cards.hpp"
#include "tests/simulated_cuda/stream.hpp"

namespace simulated {
namespace {

struct Allocation {
  std::uintptr_t end = 0;
  int gpu = 0;
};

std::mutex mutex;

/// The key is the first address. The map is never freed, since memory may be freed while the process exits.
std::map<std::uintptr_t, Allocation>& allocations() {
  static auto& all = *new std::map<std::uintptr_t, Allocation>;
  return all;
}

[[noreturn]] void refuse(const char* what, int owner, int user) {
  std::fprintf(stderr, "simulated CUDA: %s of GPU %d is used on GPU %d\n", what, owner, user);
  std::abort();
}

}  // namespace

void note_allocation(const void* data, std::size_t bytes) {
  const std::lock_guard lock(mutex);
  const auto first = reinterpret_cast<std::uintptr_t>(data);
  allocations()[first] = {first + bytes, current_gpu()};
}

void forget_allocation(const void* data) {
  const std::lock_guard lock(mutex);
  allocations().erase(reinterpret_cast<std::uintptr_t>(data));
}

void require_on(int gpu, const void* address) {
  const std::lock_guard lock(mutex);
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  const auto next = allocations().upper_bound(at);
  if (next == allocations().begin()) return;
  const Allocation& found = std::prev(next)->second;
  if (at < found.end && found.gpu != gpu) refuse("memory", found.gpu, gpu);
}

void require_usable(const void* stream, const void* address) {
  if (stream != nullptr && stream != cudaStreamPerThread) {
    if (const int owner = static_cast<const Stream*>(stream)->gpu(); owner != current_gpu())
      refuse("a stream", owner, current_gpu());
  }
  require_on(current_gpu(), address);
}

}  // namespace simulated
