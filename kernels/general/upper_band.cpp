#include "kernels/general/upper_band.hpp"

#include "kernels/block_reflector.hpp"
#include "kernels/moves.hpp"
#include "kernels/scalar.hpp"

namespace outcore {

void SelectColumns::operator()(Device& device, TileView e) const {
  device.fill(0, e);
  const Range ones = rows_of(e).within({first, first + e.cols});
  if (ones.size() > 0)
    device.fill(
        1, e.block(ones.first - e.first_row, ones.first - first, {ones.size(), ones.size()}).diagonals(1));
}

void FactorBelow::operator()(Device& device, TileView panel, TileView l, TileView r) const {
  device.fill(0, panel.block(0, 0, {first, panel.cols}));
  device.fill(0, r);
  factor_block(device, panel.from(first, 0), r, l);
}

void PlaceInBand::operator()(Device& /*device*/, TileView r, TileView band) const {
  dispatch(r.dtype, [&]<class T>(T) {
    for (Index q = 0; q < r.cols; ++q) {
      for (Index p = 0; p <= q; ++p) {
        const Index i = row + (op == Op::none ? p : q);
        const Index j = col + (op == Op::none ? q : p);
        const T entry = op == Op::none ? r.at<T>(p, q) : conjugate(r.at<T>(p, q));
        // B(i, j) is at (2i + 1, 2j), which is below the diagonal only for i = j.
        if (2 * j >= band.cols) continue;
        if (i == j) {
          band.at<T>(1, 2 * j) = entry;
        } else {
          band.at<T>(2 * (j - i) - 1, 2 * i + 1) = conjugate(entry);
        }
      }
    }
  });
}

}  // namespace outcore
