#pragma once

#include <memory>
#include <vector>

#include "kernels/kernel.hpp"

// The ways of a matrix into a narrower type, and back.

namespace outcore {

/// Powers of two for the rows and the columns of a matrix, which bring it into a narrow type's range without
/// rounding. An empty list stands for no scaling.
struct Scales {
  using Exponents = std::vector<std::int16_t>;

  Exponents rows;
  Exponents cols;

  [[nodiscard]] bool empty() const { return rows.empty() && cols.empty(); }
};

/// a(i, j) ← a(i, j) 2^(sign · (rows[i] + cols[j])), by a's place in its matrix.
void scale_block(TileView a, const Scales::Exponents& rows, const Scales::Exponents& cols, int sign = 1);

/// scale_block(), with exponents that may be filled in after the task is submitted to a dry run.
struct Rescale {
  std::shared_ptr<const Scales> scales;
  int sign = 1;

  static constexpr KernelTraits traits{.name = "scale", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {sign}; }
  static auto access() { return std::array{Access::update}; }
  void operator()(Device& /*device*/, TileView a) const { scale_block(a, scales->rows, scales->cols, sign); }
};

/// to ← from, rounded to single precision and then as `math` says. Both are real or both complex, and a `to`
/// of half precision has math's own type.
void round_block(TileView from, Math math, TileView to);

/// to ← from, between types of one kind: real or complex.
void convert_block(TileView from, TileView to);

/// exponents[i] ← max(exponents[i], that of the largest real or imaginary part in row i of op(a)).
void raise_to_row_exponents(Op op, TileView a, std::int16_t* exponents);

inline constexpr std::int16_t exponent_of_zero = -30000;

/// c ← α product + β c, for a product in single precision whose rows and columns are scaled.
struct FinishProduct {
  std::shared_ptr<const Scales> scales;
  Scalar alpha = 1;
  Scalar beta = 0;

  static constexpr KernelTraits traits{.name = "unscale", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {alpha, beta}; }
  [[nodiscard]] auto access() const { return std::array{Access::read, accumulator_access(beta)}; }
  void operator()(Device& device, TileView product, TileView c) const;
};

}  // namespace outcore
