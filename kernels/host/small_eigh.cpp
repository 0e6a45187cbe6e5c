#include "kernels/host/lapack.hpp"
#include "kernels/host/spectral.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/sizes.hpp"

namespace outcore::host {

int eigh(TileView a, bool with_vectors, TileView values, TileView work) {
  const int n = to_int32(a.rows);
  const int ld = to_int32(a.ld);
  const char* const job = with_vectors ? "V" : "N";
  int status = 0;
  dispatch(a.dtype, [&]<class T>(T) {
    // The workspace is cut into the integers, the real numbers of a complex problem, and the rest.
    const int integer_count = 5 * n + 3;
    const int real_count =
        is_complex_v<T> ? to_int32(5 * a.rows + 1 + (with_vectors ? 2 * a.rows * a.rows : 0)) : 0;
    const int rest_count = to_int32(work.rows - integer_count - real_count);
    T* const rest = work.as<T>();
    auto* const reals = reinterpret_cast<RealOf<T>*>(rest + rest_count);
    auto* const integers = reinterpret_cast<int*>(rest + rest_count + real_count);
    auto* const w = values.as<RealOf<T>>();
    if constexpr (std::is_same_v<T, float>) {
      LAPACK_ssyevd(job, "L", &n, a.as<T>(), &ld, w, rest, &rest_count, integers, &integer_count, &status);
    } else if constexpr (std::is_same_v<T, double>) {
      LAPACK_dsyevd(job, "L", &n, a.as<T>(), &ld, w, rest, &rest_count, integers, &integer_count, &status);
    } else if constexpr (std::is_same_v<T, std::complex<float>>) {
      LAPACK_cheevd(job, "L", &n, a.as<T>(), &ld, w, rest, &rest_count, reals, &real_count, integers,
                    &integer_count, &status);
    } else {
      LAPACK_zheevd(job, "L", &n, a.as<T>(), &ld, w, rest, &rest_count, reals, &real_count, integers,
                    &integer_count, &status);
    }
  });
  return status;
}

int tridiagonal_eigh(TridiagonalMethod method, double* d, double* e, TileView vectors, double* work) {
  const int n = to_int32(vectors.rows);
  const int ld = to_int32(vectors.ld);
  const int real_count = to_int32(vectors.rows * (vectors.rows + 4) + 1);
  const int integer_count = 5 * n + 3;
  int status = 0;
  if (method == TridiagonalMethod::iterate) {
    LAPACK_dsteqr("I", &n, d, e, vectors.as<double>(), &ld, work, &status);
    return status;
  }
  LAPACK_dstedc("I", &n, d, e, vectors.as<double>(), &ld, work, &real_count,
                reinterpret_cast<int*>(work + real_count), &integer_count, &status);
  return status;
}

}  // namespace outcore::host
