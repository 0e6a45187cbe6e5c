#include <memory>
#include <vector>

#include "kernels/host/lapack.hpp"
#include "kernels/host/spectral.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/sizes.hpp"

namespace outcore::host {

int svd(TileView a, TileView values, TileView u, TileView vh) {
  const int n = to_int32(a.rows);
  const std::array ld{to_int32(a.ld), to_int32(u.ld), to_int32(vh.ld)};
  const char* const job = u.empty() ? "N" : "S";
  const Index square = u.empty() ? 0 : a.rows * a.rows;
  std::vector<int> integers(8 * a.rows);
  int status = 0;
  dispatch(a.dtype, [&]<class T>(T) {
    const int count = to_int32((is_complex_v<T> ? 1 : 4) * square + 160 * a.rows);
    const auto work = std::make_unique_for_overwrite<T[]>(count);
    const auto reals =
        std::make_unique_for_overwrite<RealOf<T>[]>(is_complex_v<T> ? 5 * square + 7 * a.rows : 0);
    auto* const s = values.as<RealOf<T>>();
    if constexpr (std::is_same_v<T, float>) {
      LAPACK_sgesdd(job, &n, &n, a.as<T>(), ld.data(), s, u.as<T>(), &ld[1], vh.as<T>(), &ld[2], work.get(),
                    &count, integers.data(), &status);
    } else if constexpr (std::is_same_v<T, double>) {
      LAPACK_dgesdd(job, &n, &n, a.as<T>(), ld.data(), s, u.as<T>(), &ld[1], vh.as<T>(), &ld[2], work.get(),
                    &count, integers.data(), &status);
    } else if constexpr (std::is_same_v<T, std::complex<float>>) {
      LAPACK_cgesdd(job, &n, &n, a.as<T>(), ld.data(), s, u.as<T>(), &ld[1], vh.as<T>(), &ld[2], work.get(),
                    &count, reals.get(), integers.data(), &status);
    } else {
      LAPACK_zgesdd(job, &n, &n, a.as<T>(), ld.data(), s, u.as<T>(), &ld[1], vh.as<T>(), &ld[2], work.get(),
                    &count, reals.get(), integers.data(), &status);
    }
  });
  return status;
}

}  // namespace outcore::host
