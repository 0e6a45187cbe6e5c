#pragma once

#include "linalg/krylov/basis.hpp"
#include "linalg/krylov/sizes.hpp"

namespace outcore {

/// Finds a few eigenpairs at one end of a Hermitian A by block Lanczos, or the largest singular triplets of
/// any A by block Golub-Kahan. Each block is made orthogonal to the whole basis, and restarts are thick. A is
/// only read, so its tiles need an origin and never go to scratch.
///     Lanczos:       A V = V T + W Eᴴ
///     Golub-Kahan:   A V = U T,   Aᴴ U = V Tᴴ + W Eᴴ
/// T is the projected matrix, W is orthogonal to V, and E picks the last block. So a Ritz vector with the
/// coefficients s has the residual W Eᴴ s.
class Krylov {
 public:
  Krylov(Graph& graph, TiledMatrix a, const KrylovProblem& problem);

  /// Runs rounds until the values have converged, and seals the graph. It throws MethodFailed if it gives up.
  /// A dry run goes one round past the first restart. `after_round` is called when a round has really run.
  void iterate(const std::function<void()>& after_round);

  // The results run from the end of the spectrum inwards, unless they are reversed.

  /// Returns the values in one f64 tile.
  [[nodiscard]] Tile values(bool reversed) const;
  /// Returns the eigenvectors, or the singular vectors of that side, in the plan's tiles. That side's
  /// basis is used up.
  TiledMatrix vectors(Side side, bool reversed);

  [[nodiscard]] Index passes() const { return passes_; }
  [[nodiscard]] double flops() const { return static_cast<double>(passes_) * sizes_.flops_per_pass(); }
  /// Returns the column that RecordRound keeps, or zeros in a dry run.
  [[nodiscard]] const std::vector<double>& record() const { return record_; }

 private:
  /// The solution of the projected problem. The coefficients of the leading vectors are in T's tiles.
  struct RitzPairs {
    Tile values;
    TiledMatrix right;
    std::optional<TiledMatrix> left;
  };

  TiledMatrix multiply(Op op, const TiledMatrix& x, TiledMatrix product);
  Basis::Candidate extend();
  [[nodiscard]] RitzPairs solve_projected(Index blocks) const;
  void record_grading(const TiledMatrix& product) const;
  void record_round(const Basis::Candidate& w) const;
  void restart();
  void start_next_round(Basis::Candidate w);
  void discard_ritz_pairs();

  Graph& graph_;
  TiledMatrix a_;
  KrylovSizes sizes_;
  Basis right_;
  Basis left_;  // This stays empty for a Hermitian A.
  TiledMatrix projected_;
  std::optional<RitzPairs> ritz_;
  Index passes_ = 0;
  Tile progress_;  // RecordRound keeps this column, and `record_` is its latest copy.
  std::vector<double> record_;
};

}  // namespace outcore
