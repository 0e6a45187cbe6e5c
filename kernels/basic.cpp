#include "kernels/basic.hpp"

#include <algorithm>

#include "kernels/scalar.hpp"

namespace outcore {

void SetIdentity::operator()(Device& /*device*/, TileView a) const {
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      std::fill_n(&a.at<T>(0, j), a.rows, T{});
      if (a.on_diagonal() && j < a.rows) a.at<T>(j, j) = scalar_cast<T>(diagonal);
    }
  });
}

}  // namespace outcore
