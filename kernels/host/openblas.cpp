#include "kernels/host/openblas.hpp"

#include <cblas.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

namespace outcore::host {
namespace {

/// Sets the calling thread's OpenMP limit, if OpenBLAS goes by it, and returns the former one. Outcore does
/// not link OpenMP, so the functions are those of the runtime that OpenBLAS has brought.
int exchange_openmp_limit(int count) {
  if (openblas_get_parallel() != OPENBLAS_OPENMP) return count;
  static const auto get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_threads"));
  static const auto set = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
  if (get == nullptr || set == nullptr) return count;
  const int previous = get();
  set(count);
  return previous;
}

std::optional<BlasCallerLimit> find_caller_limit() {
  // OpenBLAS lends each caller a buffer from a table of this size, or of twice MAX_THREADS if that is more.
  constexpr int fewest_buffers = 50;
  const std::string build = openblas_get_config();
  if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL) {
    const std::string cure = "install a threaded OpenBLAS, such as Debian's libopenblas0-pthread";
    if (build.find("USE_LOCKING") != std::string::npos)
      return BlasCallerLimit{fewest_buffers, "this serial OpenBLAS has buffers for no more threads", cure};
    return BlasCallerLimit{1, "this OpenBLAS is a serial build, which gives wrong results to several threads",
                           cure};
  }
  constexpr std::string_view key = "MAX_THREADS=";
  const std::size_t place = build.find(key);
  if (place == std::string::npos) return std::nullopt;
  int own_threads = 0;
  std::from_chars(build.data() + place + key.size(), build.data() + build.size(), own_threads);
  // Each of OpenBLAS's own threads keeps a buffer, even while it is idle.
  return BlasCallerLimit{
      std::max(fewest_buffers - own_threads, own_threads),
      fmt::format("this OpenBLAS was built with MAX_THREADS={}, and has buffers for no more", own_threads),
      "install one that was built with a larger NUM_THREADS"};
}

}  // namespace

BlasThreads::BlasThreads(int count)
    : previous_(openblas_get_num_threads()), previous_openmp_(exchange_openmp_limit(count)) {
  openblas_set_num_threads(count);
}

BlasThreads::~BlasThreads() {
  openblas_set_num_threads(previous_);
  exchange_openmp_limit(previous_openmp_);
}

void confine_blas_to_this_thread() {
  thread_local bool is_confined = false;
  if (!std::exchange(is_confined, true)) exchange_openmp_limit(1);
}

const std::optional<BlasCallerLimit>& blas_caller_limit() {
  static const std::optional<BlasCallerLimit> limit = find_caller_limit();
  return limit;
}

BlasInfo describe_blas() {
  BlasInfo info{.build = openblas_get_config(), .kernels = openblas_get_corename()};
#ifdef __x86_64__
  info.misses_processor = info.kernels == "Prescott" && __builtin_cpu_supports("avx2");
#endif
  return info;
}

}  // namespace outcore::host
