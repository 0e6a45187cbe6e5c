#pragma once

#include <functional>
#include <vector>

#include "graph/graph.hpp"

namespace outcore {

/// Orthonormal columns, in blocks of one width. A block is a matrix of one tile column, with the plan's rows
/// in a tile.
class Basis {
 public:
  /// A block that is on its way into the basis.
  struct Candidate {
    TiledMatrix columns;  ///< They are orthogonal to the basis, and have been multiplied by `scale`.
    Tile scale;           ///< This is the identity times a power of two.
  };

  /// Bases that need independent random columns take different seeds.
  Basis(Graph& graph, Index rows, Index width, DType dtype, std::uint64_t seed)
      : graph_(graph), rows_(rows), width_(width), dtype_(dtype), seed_(seed) {}

  [[nodiscard]] Index size() const { return std::ssize(blocks_); }
  [[nodiscard]] const TiledMatrix& last() const { return blocks_.back(); }

  [[nodiscard]] TiledMatrix create_block() const { return create_block(width_); }
  /// Each call gives other columns.
  TiledMatrix random_block();

  /// Takes the basis's part out of W. `coefficients(l)` gets Vₗᴴ W for block l, or the adjoint of that.
  Candidate project(TiledMatrix w, Op form, const std::function<Tile(Index)>& coefficients) const;

  /// Returns orthonormal columns that span the candidate's, to within their rounding errors. Random
  /// directions take the place of those that it lacks.
  TiledMatrix orthonormalize(Candidate candidate);
  void append(TiledMatrix block) { blocks_.push_back(std::move(block)); }

  /// Replaces the basis V by V S, for an S in tiles as high as a block is wide. Each tile column of S makes a
  /// block.
  void rotate(const TiledMatrix& s);

  /// Returns X M for a block X.
  [[nodiscard]] TiledMatrix times(const TiledMatrix& x, Tile m) const;
  /// Returns Xᴴ X for a block X.
  [[nodiscard]] Tile gram(const TiledMatrix& x) const;

 private:
  [[nodiscard]] TiledMatrix create_block(Index width, std::shared_ptr<const Kernel> origin = nullptr) const;
  [[nodiscard]] Tile create_square() const { return graph_.create_tile({width_, width_}, dtype_); }
  void subtract_projection(const TiledMatrix& w, Op form,
                           const std::function<Tile(Index)>& coefficients) const;
  TiledMatrix normalize(const TiledMatrix& x, bool adds_noise);

  Graph& graph_;
  Index rows_;
  Index width_;
  DType dtype_;
  std::uint64_t seed_;
  std::vector<TiledMatrix> blocks_;
};

}  // namespace outcore
