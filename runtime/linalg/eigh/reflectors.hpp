#pragma once

#include "linalg/eigh/sizes.hpp"
#include "linalg/eigh/slab.hpp"

// The reflectors of the stages that work by matrix products. They are kept in groups, each as I − V T Vᴴ in
// square tiles of a group's size. Applying them to z takes 2n² flops for each column, as in SLATE's
// unmtr_he2hb.

namespace outcore {

/// The Q of a reduction to a band. Column r of V has the reflector that starts at row r.
class BandReflectors {
 public:
  BandReflectors(Graph& graph, const EighSizes& sizes, Index first_row)
      : v_(sizes.create_blocks(graph, sizes.groups)),
        t_(sizes.create_blocks(graph, 1)),
        first_group_(first_row / sizes.group) {}

  /// Takes group g from a tile of the matrix's full height, and discards the square tile `work`.
  void keep_group(Graph& graph, Index g, Tile group, Tile work) const;
  /// Sets z ← Q z.
  void apply(Graph& graph, const VectorSlab& z) const;
  void discard(Graph& graph) const;

 private:
  TiledMatrix v_;
  TiledMatrix t_;  // Tile (g, 0) is the T of V's tile column g.
  Index first_group_;
};

/// Regroups the reflectors of panels that are narrower or wider than a group.
class ReflectorCollector {
 public:
  ReflectorCollector(Graph& graph, const EighSizes& sizes, Index first_row)
      : reflectors(graph, sizes, first_row), graph_(graph), sizes_(sizes), first_row_(first_row) {
    graph.pin(group_);
  }

  /// Takes the next panel, whose first reflector starts at row `first`.
  void add(Tile panel, Index first) const;

  BandReflectors reflectors;

 private:
  Graph& graph_;
  const EighSizes& sizes_;
  Index first_row_;
  Tile group_ = graph_.create_tile({sizes_.groups * sizes_.group, sizes_.group}, sizes_.dtype);
  Tile work_ = graph_.create_tile({sizes_.group, sizes_.group}, sizes_.dtype);
};

/// The Q of the narrowing of a band of width B. The sweeps that start in one row of tiles leave a group of
/// reflectors at each depth, whose V is a parallelogram:
///     a . . .      Here B = 4, and two sweeps of two reflectors each make a group.
///     a a . .      Its V spans one row of tiles more than B does, and its zeros are multiplied too.
///     a a c .
///     a a c c
///     . . c c
///     . . c c
class NarrowingReflectors {
 public:
  /// Takes the groups of these columns from a tile that NarrowBand has filled.
  void keep(Graph& graph, const EighSizes& sizes, Tile swept, Range columns);
  /// Sets z ← Q z.
  void apply(Graph& graph, const VectorSlab& z) const;
  void discard(Graph& graph) const;

 private:
  struct Group {
    Range rows;  ///< It acts on these rows of z's tiles.
    Tile t;

    /// Returns the tile of V that lies beside row i of z's tiles. It is stored below T.
    [[nodiscard]] Tile v(Index i) const { return {t.matrix, 1 + i - rows.first, t.j}; }
  };

  std::vector<Group> groups_;  // Their product, in this order, is Q.
};

}  // namespace outcore
