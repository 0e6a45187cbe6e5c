#include "linalg/eigh/delayed_updates.hpp"

#include "linalg/eigh/band_tasks.hpp"

namespace outcore {
namespace {

/// A task uses this part of the history: the rows from `first` on, and the steps that took `columns` columns.
struct Span {
  Index first = 0;
  Index columns = 0;

  [[nodiscard]] Parameters parameters() const { return {first, columns}; }
  [[nodiscard]] TileView h(TileView history) const { return history.from(first, 0).columns(0, 2 * columns); }
  [[nodiscard]] TileView g(TileView history) const {
    return history.from(first, 0).columns(history.cols / 2, 2 * columns);
  }
};

/// Aᵢⱼ −= Hᵢ Gⱼᴴ
struct CatchUp : Span {
  static constexpr KernelTraits traits{.name = "update"};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  [[nodiscard]] double flops(TileView row, TileView col, TileView /*a*/) const {
    return 4 * volume(h(row).rows, g(col).rows, columns);
  }
  void operator()(Device& device, TileView row, TileView col, TileView a) const {
    device.gemm(Op::none, Op::adjoint, -1, h(row), g(col), 1, a.from(first, first));
  }
};

/// Applies CatchUp's update to one tile's rows of the panel's `width` columns from `offset` on.
struct CorrectPanel : Span {
  Index offset = 0;
  Index width = 0;

  static constexpr KernelTraits traits{.name = "correct", .urgent = true};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView row, TileView col, TileView panel) const {
    const TileView left = h(row);
    const TileView right = g(col).block(0, 0, {std::min(width, g(col).rows), left.cols});
    device.gemm(Op::none, Op::adjoint, -1, left, right, 1,
                panel.block(left.first_row, offset, {left.rows, right.rows}));
  }
};

/// c ← β c + Gᵢᴴ Yᵢ
struct AddCoefficients : Span {
  double beta = 1;

  static constexpr KernelTraits traits{.name = "correct", .urgent = true};
  [[nodiscard]] auto access() const {
    return std::array{Access::read, Access::read, accumulator_access(beta)};
  }
  void operator()(Device& device, TileView history, TileView thin, TileView c) const {
    device.gemm(Op::adjoint, Op::none, 1, g(history), ThinFactors(thin, first).y(), beta,
                c.block(0, 0, {2 * columns, c.cols}));
  }
};

/// Xᵢ −= Hᵢ c
struct CorrectProduct : Span {
  static constexpr KernelTraits traits{.name = "correct"};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView history, TileView c, TileView thin) const {
    device.gemm(Op::none, Op::none, -1, h(history), c.block(0, 0, {2 * columns, c.cols}), 1,
                ThinFactors(thin, first).w());
  }
};

/// Copies the V and W of the span's last step into the history.
struct AddToHistory : Span {
  bool is_first = false;

  static constexpr KernelTraits traits{.name = "copy"};
  [[nodiscard]] auto access() const {
    return std::array{Access::read, is_first ? Access::write : Access::update};
  }
  void operator()(Device& device, TileView tile, TileView history) const {
    const ThinFactors thin(tile, first);
    device.copy(thin.vw(), h(history).columns(2 * (columns - thin.b), 2 * thin.b));
    device.copy(thin.wv(), g(history).columns(2 * (columns - thin.b), 2 * thin.b));
  }
};

}  // namespace

DelayedUpdates::DelayedUpdates(Graph& graph, const EighSizes& sizes, Index tile)
    : graph_(graph),
      band_(sizes.band),
      delay_(sizes.delay),
      tile_(tile),
      history_(graph.create_with_tiles({sizes.order, 4 * delay_}, sizes.dtype, {tile, 4 * delay_})),
      coefficients_(graph.create_tile({2 * delay_, band_}, sizes.dtype)) {}

void DelayedUpdates::update(Index column, Tile a) const {
  if (column > 0 && column % delay_ == 0)
    graph_.submit(CatchUp{{column, delay_}}, history_(a.i, 0), history_(a.j, 0), a);
}

void DelayedUpdates::correct_panel(Index column, Tile panel, Index offset) const {
  const Span span{column, column % delay_};
  const Index top = column / tile_;
  for (Index i = top; span.columns > 0 && i < history_.tile_rows(); ++i)
    graph_.submit(CorrectPanel{span, offset, band_}, history_(i, 0), history_(top, 0), panel);
}

void DelayedUpdates::correct_product(Index column, const TiledMatrix& thin) const {
  const Span span{column + band_, column % delay_};
  if (span.columns == 0) return;
  const Range rows{span.first / tile_, history_.tile_rows()};
  for (Index i = rows.first; i < rows.end; ++i)
    graph_.submit(AddCoefficients{span, i == rows.first ? 0.0 : 1.0}, history_(i, 0), thin(i, 0),
                  coefficients_);
  for (Index i = rows.first; i < rows.end; ++i)
    graph_.submit(CorrectProduct{span}, history_(i, 0), coefficients_, thin(i, 0));
}

void DelayedUpdates::add(Index column, const TiledMatrix& thin) const {
  const Span span{column + band_, column % delay_ + band_};
  for (Index i = span.first / tile_; i < history_.tile_rows(); ++i)
    graph_.submit(AddToHistory{span, span.columns == band_}, thin(i, 0), history_(i, 0));
}

void DelayedUpdates::discard() const {
  graph_.discard_all(history_);
  graph_.discard(coefficients_);
}

}  // namespace outcore
