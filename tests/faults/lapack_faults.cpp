// Preloaded, this makes the LAPACK routines that LAPACK_FAULTS names report that they have not converged.
// They run first, so their operands are overwritten as after a true failure.

#include <dlfcn.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

namespace {

template <class... Arguments>
void call_and_fail(const char* symbol, const char* name, int* status, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(dlsym(RTLD_NEXT, symbol))(arguments...);
  const char* const faults = std::getenv("LAPACK_FAULTS");
  if (faults != nullptr && std::strstr(faults, name) != nullptr) *status = 1;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are Fortran's names
extern "C" {

void dsyevd_(char* job, char* triangle, int* n, double* a, int* ld, double* values, double* work, int* reals,
             int* integer_work, int* integers, int* status, std::size_t job_length,
             std::size_t triangle_length) {
  call_and_fail("dsyevd_", "syevd", status, job, triangle, n, a, ld, values, work, reals, integer_work,
                integers, status, job_length, triangle_length);
}

void dstedc_(char* job, int* n, double* d, double* e, double* vectors, int* ld, double* work, int* reals,
             int* integer_work, int* integers, int* status, std::size_t job_length) {
  call_and_fail("dstedc_", "stedc", status, job, n, d, e, vectors, ld, work, reals, integer_work, integers,
                status, job_length);
}

void dgesdd_(char* job, int* m, int* n, double* a, int* ld, double* values, double* u, int* ld_u, double* vh,
             int* ld_vh, double* work, int* reals, int* integer_work, int* status, std::size_t job_length) {
  const bool asks_for_size = *reals < 0;
  call_and_fail("dgesdd_", asks_for_size ? "query" : "gesdd", status, job, m, n, a, ld, values, u, ld_u, vh,
                ld_vh, work, reals, integer_work, status, job_length);
}
}
// NOLINTEND(readability-identifier-naming)
