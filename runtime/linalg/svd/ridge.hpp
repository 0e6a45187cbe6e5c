#pragma once

#include "io/source.hpp"

namespace outcore {

/// Returns the matrix with zeros below it or beside it, up to `shape`. `diagonal` runs through them from
/// their corner.
///
/// With that, ridge regression is least squares. A tall A takes [A; √λ I] X = [B; 0]. For a wide one that
/// would be too large, and X is the top of the solution of least norm of [A √λ I] Z = B.
SourcePtr extended(SourcePtr source, Shape shape, double diagonal);

}  // namespace outcore
