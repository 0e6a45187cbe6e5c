#include "linalg/common/transfer.hpp"

namespace outcore {
namespace {

struct Area {
  Range rows;
  Range cols;

  static Area of(Tile tile) { return {rows_of(tile.view()), cols_of(tile.view())}; }
  [[nodiscard]] Area within(Area other) const { return {rows.within(other.rows), cols.within(other.cols)}; }
  [[nodiscard]] bool has_first_of(Tile tile) const {
    return rows.contains(of(tile).rows.first) && cols.contains(of(tile).cols.first);
  }
  [[nodiscard]] bool has_last_of(Tile tile) const {
    return rows.contains(of(tile).rows.end - 1) && cols.contains(of(tile).cols.end - 1);
  }

  template <class Body>
  void for_each_tile(const TiledMatrix& a, Body body) const {
    const Area part = within({{0, a.shape().rows}, {0, a.shape().cols}});
    const Range down = tiles_over(part.rows, a.tile_shape().rows);
    const Range across = tiles_over(part.cols, a.tile_shape().cols);
    for (Index i = down.first; i < down.end; ++i) {
      for (Index j = across.first; j < across.end; ++j) body(a(i, j));
    }
  }
};

}  // namespace

void transfer(Graph& graph, const TiledMatrix& source, const TiledMatrix& target, const Transfer& how) {
  const Move& move = how.move;
  const Area taken{move.rows, move.cols};
  taken.for_each_tile(source, [&](Tile from) {
    if (taken.has_first_of(from)) how.on_first_use(from);
    const Area part = taken.within(Area::of(from));
    const Area placed{part.rows.shifted(move.down), part.cols.shifted(move.right)};
    placed.for_each_tile(target, [&](Tile to) {
      const Paste paste{move, how.starts_target && placed.has_first_of(to)};
      if (how.on_host) {
        graph.submit(OnHost<Paste>{paste}, from, to);
      } else {
        graph.submit(paste, from, to);
      }
      if (placed.has_last_of(to)) how.on_complete(to);
    });
    if (how.frees_source && taken.has_last_of(from)) graph.discard(from);
  });
}

}  // namespace outcore
