// Makes OpenBLAS pass for another build, for LD_PRELOAD, and aborts where that build would go wrong.
//   OPENBLAS_BUILD    what openblas_get_config() says, such as "USE_OPENMP MAX_THREADS=64"
//   OPENBLAS_CALLERS  the most threads that may be inside dgemm at once

#include <cblas.h>
#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace {

constexpr int all_cores = 99;
thread_local int openmp_limit = all_cores;

void require(bool holds, const char* complaint) {
  if (holds) return;
  std::fputs(complaint, stderr);
  std::abort();
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

extern "C" int omp_get_max_threads() { return openmp_limit; }

extern "C" void omp_set_num_threads(int count) { openmp_limit = count; }

char* openblas_get_config() { return std::getenv("OPENBLAS_BUILD"); }

int openblas_get_parallel() {
  const std::string_view build = openblas_get_config();
  if (build.find("SINGLE_THREADED") != std::string_view::npos) return OPENBLAS_SEQUENTIAL;
  return build.find("USE_OPENMP") != std::string_view::npos ? OPENBLAS_OPENMP : OPENBLAS_THREAD;
}

void cblas_dgemm(CBLAS_ORDER order, CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b, blasint m, blasint n,
                 blasint k, double alpha, const double* a, blasint lda, const double* b, blasint ldb,
                 double beta, double* c, blasint ldc) {
  static const auto multiply = reinterpret_cast<decltype(cblas_dgemm)*>(dlsym(RTLD_NEXT, "cblas_dgemm"));
  static std::atomic<int> callers = 0;
  const int inside = ++callers;
  if (const char* const most = std::getenv("OPENBLAS_CALLERS")) {
    require(inside <= std::atoi(most), "too many threads are inside OpenBLAS\n");
    // The pause lets the other workers arrive, however few cores there are.
    std::this_thread::sleep_for(std::chrono::milliseconds(std::atoi(most) > 1 ? 50 : 1));
  }
  require(openblas_get_parallel() != OPENBLAS_OPENMP || openmp_limit != all_cores,
          "this thread's call would start a team on all cores\n");
  multiply(order, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  --callers;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
