#include "linalg/lu/tasks.hpp"

#include <map>
#include <numbers>

#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/sizes.hpp"

namespace outcore {

void ListMoves::operator()(Device& /*device*/, TileView pivots, TileView moves) const {
  constexpr Index per_batch = RowMove::batch / 2;
  const Index count = moves.rows / 2;
  std::fill_n(moves.as<RowMove>(), moves.rows, RowMove{});
  for (Index start = 0; start < count; start += per_batch) {
    std::map<Index, Index> origins;
    const auto origin_of = [&](Index row) -> Index& { return origins.try_emplace(row, row).first->second; };
    for (Index j = start; j < std::min(start + per_batch, count); ++j)
      std::swap(origin_of(first + j), origin_of(first + pivots.as<std::int64_t>()[j] - 1));
    RowMove* move = moves.as<RowMove>() + 2 * start;
    for (const auto& [to, from] : origins) *move++ = {to_int32(to), to_int32(from)};
  }
}

void CheckPivots::operator()(Device& /*device*/, TileView pivots, TileView diagonal, TileView logdet,
                             TileView angle) const {
  auto& log = logdet.at<double>(0, 0);
  auto& turn = angle.at<double>(0, 0);
  for (Index j = 0; j < diagonal.cols; ++j) {
    const Scalar pivot =
        dispatch(diagonal.dtype, [&]<class T>(T) { return scalar_cast<Scalar>(diagonal.at<T>(0, j)); });
    if (pivot == 0.0 && !allow_singular) {
      fail(ErrorKind::numerical,
           "the matrix is singular: pivot {} of its LU factorization, counted from 0, is exactly zero. "
           "lstsq and pinv give the minimum-norm answer",
           first + j);
    }
    if (!is_finite(pivot)) {
      fail(ErrorKind::numerical, "the LU factorization overflows {} at pivot {}. Scale the input{}",
           name_of(diagonal.dtype), first + j, or_more_range(diagonal.dtype));
    }
    const bool swapped = pivots.as<std::int64_t>()[j] != j + 1;
    log += std::log(std::abs(pivot));
    turn = std::remainder(turn + std::arg(swapped ? -pivot : pivot), 2 * std::numbers::pi);
  }
}

}  // namespace outcore
