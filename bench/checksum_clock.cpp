// For LD_PRELOAD: adds up the time that all threads spend in checksums, and at exit appends the seconds to
// the file that OUTCORE_CHECKSUM_CLOCK names.

#include <dlfcn.h>
#include <xxhash.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>

namespace {

std::atomic<double> seconds{0};

void report() {
  if (const char* path = std::getenv("OUTCORE_CHECKSUM_CLOCK"); path != nullptr)
    std::ofstream(path, std::ios::app) << seconds << '\n';
}

// The command ends by quick_exit, which runs no destructors.
[[gnu::constructor]] void report_at_exit() { std::at_quick_exit(report); }

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
XXH64_hash_t XXH3_64bits_withSeed(const void* data, size_t bytes, XXH64_hash_t seed) {
  static auto* const hash = reinterpret_cast<decltype(&XXH3_64bits_withSeed)>(dlsym(RTLD_NEXT, __func__));
  const auto start = std::chrono::steady_clock::now();
  const XXH64_hash_t value = hash(data, bytes, seed);
  seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return value;
}
