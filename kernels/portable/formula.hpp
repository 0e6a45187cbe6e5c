#pragma once

#include "kernels/portable/gpu_array.hpp"
#include "kernels/portable/index_map.hpp"
#include "kernels/portable/radial.hpp"
#include "kernels/portable/random_entries.hpp"

// A lazy matrix as a GPU evaluates it: a short program for a stack of numbers in double precision, which
// runs once for each entry.

namespace outcore {

/// What a step of a formula, or a node of an expression, does. The first kinds take no operand.
enum class Operator : std::uint8_t {
  constant,
  array,   ///< It reads a GpuArray.
  tile,    ///< It reads a tile that the host has filled.
  vector,  ///< It reads a column of the features.
  radial,  ///< It applies a kernel function to two points.
  random,  ///< It generates an entry.
  conjugate,
  absolute,
  add,
  subtract,
  multiply,
  divide,
  on_diagonal,  ///< It gives its first operand on the diagonal, and its second elsewhere.
  on_or_below,  ///< It gives its first operand on and below the diagonal, and its second above.
};

namespace portable {

/// Smith's method divides without squaring the divisor's parts, which could overflow.
template <class W>
OUTCORE_PORTABLE W quotient(W a, W b) {
  if constexpr (is_real<W>) {
    return a / b;
  } else {
    if (b.im == 0) return {a.re / b.re, a.im / b.re};
    const bool is_steep = fabs(b.im) > fabs(b.re);
    const W direction = is_steep ? W{b.re / b.im, -1} : W{1, -b.im / b.re};
    const W top = a * direction;
    const double bottom = re(b * direction);
    return {top.re / bottom, top.im / bottom};
  }
}

template <class W>
OUTCORE_PORTABLE W modulus(W x) {
  return make<W>(is_real<W> ? fabs(re(x)) : hypot(re(x), im(x)));
}

template <class W>
OUTCORE_PORTABLE W combine(Operator op, W a, W b, Index below_diagonal) {
  switch (op) {
    case Operator::add: return a + b;
    case Operator::subtract: return a - b;
    case Operator::multiply: return a * b;
    case Operator::divide: return quotient(a, b);
    case Operator::on_diagonal: return below_diagonal == 0 ? a : b;
    default: return below_diagonal >= 0 ? a : b;
  }
}

}  // namespace portable

struct Formula {
  static constexpr int most_steps = 28;  // A launch takes at most 4 KiB of arguments.
  static constexpr int most_depth = 6;
  static constexpr int most_tiles = 3;

  struct Step {
    Operator op = Operator::constant;
    bool is_swapped = false;  ///< The second operand was evaluated first.
    RadialFunction function;
    int operand = 0;  ///< This is the number of the tile.
    /// This column holds the vector, the tile's diagonal, or the first point's first coordinate.
    int feature = 0;
    int dimensions = 0;  ///< The second point follows the first, and any inverse length scales follow both.
    IndexMap map;
    GpuArray array;
    RandomEntries random;
    /// This is the constant. For a kernel it is the inverse length scale, or 0 if each dimension has its own.
    portable::Complex<double> number{};
  };

  Step steps[most_steps];
  int count = 0;
  bool is_complex = false;
};

/// A tile to be filled from a formula, and checked as Input::load() would check it.
struct TileEvaluation {
  Formula formula;
  TileView target;
  /// The features are vectors and points, in columns of f64 or c128. These tiles have the rows that the
  /// target's rows and its columns name.
  TileView features[2];
  /// These tiles are in the target's place. With `compares`, the second is the mirror image of the first.
  TileView tiles[Formula::most_tiles];

  Structure structure = Structure::general;
  bool compares = false;  ///< The other triangle must mirror this one, or for a triangular matrix be zero.
  bool has_unit_diagonal = false;
  bool allows_non_finite = false;
  double jitter = 0;
  double tolerance = 0;
  Findings* findings = nullptr;

  /// Fills the target's entry (i, j). W is Complex<double> for a complex formula, and otherwise double.
  template <class W>
  OUTCORE_PORTABLE void handle(Index i, Index j) const {
    using namespace portable;
    const Index row = target.first_row + i;
    const Index col = target.first_col + j;
    W value{};
    if (row == col && has_unit_diagonal) {
      value = make<W>(1);
    } else if (row >= col || structure == Structure::general) {
      value = checked_entry<W>(row, col);
    }
    const Index at = i + j * target.ld;
    if (target.dtype == DType::f32) reinterpret_cast<float*>(target.data)[at] = convert<float>(value);
    if (target.dtype == DType::f64) reinterpret_cast<double*>(target.data)[at] = re(value);
    if (target.dtype == DType::c64)
      reinterpret_cast<Complex<float>*>(target.data)[at] = convert<Complex<float>>(value);
    if (target.dtype == DType::c128)
      reinterpret_cast<Complex<double>*>(target.data)[at] = convert<Complex<double>>(value);
  }

 private:
  template <class W>
  static OUTCORE_PORTABLE W entry_of(const TileView& tile, Index row, Index col) {
    const Index size = tile.dtype == DType::f32 ? 4 : (tile.dtype == DType::c128 ? 16 : 8);
    return portable::read_entry<W>(
        static_cast<ElementType>(tile.dtype),
        tile.data + (row - tile.first_row + (col - tile.first_col) * tile.ld) * size);
  }

  [[nodiscard]] OUTCORE_PORTABLE const TileView& features_with(Index index) const {
    return features[index >= features[0].first_row && index < features[0].first_row + features[0].rows ? 0
                                                                                                       : 1];
  }

  [[nodiscard]] OUTCORE_PORTABLE double radial_entry(const Formula::Step& step, Index row, Index col) const {
    const Index parts = formula.is_complex ? 2 : 1;
    const Index of_x = step.map.row.across == 0 ? row : col;
    const Index of_y = step.map.col.across == 0 ? row : col;
    const TileView& xs = features_with(of_x);
    const TileView& ys = features_with(of_y);
    const double* const x = reinterpret_cast<double*>(xs.data) + (of_x - xs.first_row) * parts;
    const double* const y = reinterpret_cast<double*>(ys.data) + (of_y - ys.first_row) * parts;
    double squares = 0;
    for (Index d = step.feature; d < step.feature + step.dimensions; ++d) {
      const Index second = d + step.dimensions;
      const double weight =
          step.number.re != 0 ? step.number.re : x[(second + step.dimensions) * xs.ld * parts];
      const double difference = (x[d * xs.ld * parts] - y[second * ys.ld * parts]) * weight;
      squares += difference * difference;
    }
    return step.function(squares);
  }

  template <class W>
  [[nodiscard]] OUTCORE_PORTABLE W operand(const Formula::Step& step, Index row, Index col) const {
    using namespace portable;
    if (step.op == Operator::array)
      return read_entry<W>(step.array, step.map.row(row, col), step.map.col(row, col));
    if (step.op == Operator::constant) return convert<W>(step.number);
    if (step.op == Operator::random)
      return make<W>(step.random(step.map.row(row, col), step.map.col(row, col)));
    if (step.op == Operator::radial) return make<W>(radial_entry(step, row, col));
    if (step.op == Operator::vector || (compares && row == col)) {
      const Index index = step.map.depends_on_row() ? row : col;
      return entry_of<W>(features_with(index), index, step.feature);
    }
    return entry_of<W>(tiles[compares && row < col ? 1 : step.operand], row, col);
  }

  template <class W>
  [[nodiscard]] OUTCORE_PORTABLE W entry(Index row, Index col) const {
    using namespace portable;
    W top = operand<W>(formula.steps[0], row, col);
    W stack[Formula::most_depth];
    int depth = 0;
    for (int s = 1; s < formula.count; ++s) {
      const Formula::Step& step = formula.steps[s];
      if (step.op < Operator::conjugate) {
        stack[depth++] = top;
        top = operand<W>(step, row, col);
      } else if (step.op < Operator::add) {
        top = step.op == Operator::conjugate ? conj(top) : modulus(top);
      } else {
        const W other = stack[--depth];  // NOLINT(clang-analyzer-*): The formula has pushed it.
        top = combine(step.op, step.is_swapped ? top : other, step.is_swapped ? other : top,
                      step.map.row(row, col) - step.map.col(row, col));
      }
    }
    return top;
  }

  template <class W>
  [[nodiscard]] OUTCORE_PORTABLE W rounded(W x) const {
    if (target.dtype == DType::f64 || target.dtype == DType::c128) return x;
    return portable::make<W>(static_cast<float>(portable::re(x)), static_cast<float>(portable::im(x)));
  }

  /// The entry, its mirror image and the two diagonal entries share one call of entry(), to keep the code
  /// small. Input::triangles_agree() explains the test.
  template <class W>
  [[nodiscard]] OUTCORE_PORTABLE W checked_entry(Index row, Index col) const {
    using namespace portable;
    const auto size = [](W x) { return fabs(re(x)) + fabs(im(x)); };
    const bool is_hermitian = structure == Structure::hermitian;
    W exact{};
    double gap = 0;
    double allowed = tolerance;
    bool is_valid = false;
    for (int turn = 0; turn < 4 && !is_valid; ++turn) {
      const W found = entry<W>(turn % 2 == 0 ? row : col, turn == 0 || turn == 3 ? col : row);
      if (turn == 0) {
        exact = found;
        is_valid = !compares || (row == col && !is_hermitian);
      } else if (turn == 1) {
        gap = size(is_hermitian ? rounded(exact) - conj(rounded(found)) : rounded(found));
        is_valid = gap <= (is_hermitian ? tolerance * size(exact) : 0);
      } else {
        allowed *= sqrt(fabs(re(found)));
        is_valid = turn == 3 && is_hermitian && gap <= allowed;
      }
    }
    W value = rounded(exact);
    if (row == col && is_finite_number(value) && (is_hermitian || jitter != 0))
      value = rounded(make<W>(re(value) + jitter, is_hermitian ? 0 : im(value)));
    if (!is_valid || (!is_finite_number(value) && (!allows_non_finite || is_finite_number(exact))))
      findings->has_invalid_input = 1;
    return value;
  }
};

static_assert(sizeof(TileEvaluation) <= 4096);

}  // namespace outcore
