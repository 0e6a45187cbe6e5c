#pragma once

#include <optional>

#include "graph/tiled_matrix.hpp"

namespace outcore {

/// The numbers that an operation finds beside its matrices, where they apply.
template <class Number>
struct FiguresOf {
  std::optional<Number> logdet;
  std::optional<Number> angle;  ///< This is arg det. Without it, the determinant is positive.
  std::optional<Number> rank;
  std::optional<Number> rcond;
  std::optional<Number> condition;    ///< The condition number in the 2-norm is estimated from below.
  std::optional<Number> trial_error;  ///< A trial system was solved with this relative error.
  std::optional<Number> growth;       ///< The entries of a column grow by at most this much from A to U.
};

using Figures = FiguresOf<double>;
using FigureTiles = FiguresOf<TiledMatrix>;  ///< While tasks run, each figure is a 1×1 f64 matrix.

/// An iteration cannot reach the result, though a direct method may.
struct MethodFailed : Error {
  MethodFailed(const std::string& why, Index done) : Error(ErrorKind::numerical, why), iterations(done) {}

  Index iterations;
};

}  // namespace outcore
