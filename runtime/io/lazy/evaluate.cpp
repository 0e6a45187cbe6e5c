// This is how the cores evaluate an expression: block by block, one operation at a time.

#include "io/lazy/expression.hpp"

#include "kernels/tile/scalar.hpp"
#include "support/sizes.hpp"

// NOLINTBEGIN(misc-no-recursion): An expression is a tree of limited size, and a block is halved at each
// step.

namespace outcore {
namespace {

using Axis = IndexMap::Axis;

/// Returns the indices from the least to the greatest that the axis gives within the block.
Range span_of(Axis axis, TileView block) {
  const Index first = axis(block.first_row, block.first_col);
  const Index last = axis(block.first_row + block.rows - 1, block.first_col + block.cols - 1);
  return {std::min(first, last), std::max(first, last) + 1};
}

/// A block of the same kind as another, in memory of its own.
struct Staging {
  Staging(DType dtype, Shape shape, Index first_row, Index first_col)
      : memory(std::make_unique_for_overwrite<std::byte[]>(shape.rows * shape.cols * size_of(dtype))),
        view(TileView::packed(memory.get(), dtype, shape, first_row, first_col)) {}

  std::unique_ptr<std::byte[]> memory;
  TileView view;
};

template <class From, class To>
void gather(const From* from, Index down, Index across, TileView block) {
  constexpr Index strip = 32;  // Either layout then stays in the cache.
  const Index step = std::abs(down) <= 1 ? block.rows : strip;
  for (Index first = 0; first < block.rows; first += step) {
    for (Index j = 0; j < block.cols; ++j) {
      for (Index i = first; i < std::min(first + step, block.rows); ++i)
        block.at<To>(i, j) = from[i * down + j * across];
    }
  }
}

/// Reads the box that covers the wanted entries, once it is small and not mostly waste.
void read_stored(const Source& source, const IndexMap& map, TileView block) {
  const auto [run, line] =
      source.info().row_major ? std::pair{map.col, map.row} : std::pair{map.row, map.col};
  const Range rows = span_of(run, block);
  const Range cols = span_of(line, block);
  // A generator would make up imaginary parts if it were asked for them.
  const DType dtype = is_complex(source.info().dtype) ? block.dtype : real_type_of(block.dtype);
  const bool is_in_order = (block.rows == 1 || (run.down == 1 && line.down == 0)) &&
                           (block.cols == 1 || (run.across == 0 && line.across == 1));
  if (is_in_order && dtype == block.dtype)
    return source.read({block.data, dtype, block.rows, block.cols, block.ld, rows.first, cols.first});

  const double covered = volume(rows.size(), cols.size(), 1);
  if (covered > volume(16, block.rows, block.cols) ||
      covered * static_cast<double>(size_of(dtype)) > staging_limit / 2.0) {
    const auto reach = [&](Index Axis::*step, Index extent) {
      return (extent - 1) * (std::abs(run.*step) + std::abs(line.*step));
    };
    const bool splits_rows = reach(&Axis::down, block.rows) > reach(&Axis::across, block.cols);
    const Shape first = splits_rows ? Shape{block.rows / 2, block.cols} : Shape{block.rows, block.cols / 2};
    read_stored(source, map, block.block(0, 0, first));
    return read_stored(source, map,
                       splits_rows ? block.from(block.first_row + first.rows, 0)
                                   : block.from(0, block.first_col + first.cols));
  }
  const Staging box(dtype, {rows.size(), cols.size()}, rows.first, cols.first);
  source.read(box.view);
  const Index ld = box.view.ld;
  const Index start = run(block.first_row, block.first_col) - rows.first +
                      (line(block.first_row, block.first_col) - cols.first) * ld;
  dispatch(block.dtype, [&]<class T>(T) {
    const auto from = [&]<class From>(From) {
      gather<From, T>(box.view.as<From>() + start, run.down + line.down * ld, run.across + line.across * ld,
                      block);
    };
    dtype == block.dtype ? from(T{}) : from(RealOf<T>{});
  });
}

/// Calls body(entry, i, j) on a block of double precision, with the portable types.
template <class Body>
void for_each_entry(TileView block, Body body) {
  const auto loop = [&]<class W>(W) {
    for (Index j = 0; j < block.cols; ++j) {
      W* const column = &block.at<W>(0, j);
      for (Index i = 0; i < block.rows; ++i) body(column[i], i, j);
    }
  };
  is_complex(block.dtype) ? loop(portable::Complex<double>{}) : loop(double{});
}

/// Returns some coordinates of the points that the axis names within the block, a row for each point.
Staging read_points(const Source& points, Axis axis, TileView block, Range dimensions) {
  const Index count = axis.down != 0 ? block.rows : (axis.across != 0 ? block.cols : 1);
  Staging found(DType::f64, {count, dimensions.size()}, 0, dimensions.first);
  const IndexMap map{{axis(block.first_row, block.first_col), axis.down + axis.across, 0}};
  const Expression* const lazy = Expression::in(points);
  if (lazy == nullptr || !lazy->has_complex_part()) {
    evaluate(points, map, found.view);
    return found;
  }
  const Staging wide(DType::c128, {count, dimensions.size()}, 0, dimensions.first);
  evaluate(points, map, wide.view);
  gather<double, double>(wide.view.as<double>(), 2, 2 * wide.view.ld, found.view);
  return found;
}

/// The coordinates are subtracted before anything else is done to them, so neither near nor far-off points
/// cancel.
void evaluate_kernel(const Expression::Node& node, const IndexMap& map, TileView block) {
  const Index dimensions = node.operands[0].source->info().shape.cols;
  const Index at_once = std::max<Index>(8192 / std::max(block.rows, block.cols), 1);
  std::vector<double> squares(block.rows * block.cols);
  for (Index first = 0; first < dimensions; first += at_once) {
    const Range some{first, std::min(first + at_once, dimensions)};
    const Staging xs = read_points(*node.operands[0].source, map.row, block, some);
    const Staging ys = read_points(*node.operands[1].source, map.col, block, some);
    std::optional<Staging> lengths;
    if (node.operands.size() > 2)
      lengths = read_points(*node.operands[2].source, {first, 1, 0}, {.rows = some.size()}, {0, 1});
    for (Index j = 0; j < block.cols; ++j) {
      double* const sums = &squares[j * block.rows];
      for (Index d = 0; d < some.size(); ++d) {
        const double weight = 1 / (lengths ? lengths->view.at<double>(d, 0) : node.number.real());
        const double* const x = &xs.view.at<double>(map.row.across != 0 ? j : 0, d);
        const double* const y = &ys.view.at<double>(map.col.across != 0 ? j : 0, d);
        for (Index i = 0; i < block.rows; ++i) {
          const double difference =
              ((map.row.down != 0 ? x[i] : *x) - (map.col.down != 0 ? y[i] : *y)) * weight;
          sums[i] += difference * difference;
        }
      }
    }
  }
  for_each_entry(block, [&]<class W>(W& entry, Index i, Index j) {
    entry = portable::make<W>(node.function(squares[i + j * block.rows]));
  });
}

void evaluate_operand(const Expression::Node& node, std::size_t index, const IndexMap& map, TileView block) {
  evaluate(*node.operands[index].source, node.operands[index].map.seen_through(map), block);
}

/// Returns the operand that a choice by the diagonal takes throughout the block, if there is one.
std::optional<std::size_t> only_choice(Operator op, const IndexMap& map, TileView block) {
  if (op < Operator::on_diagonal) return std::nullopt;
  const Range rows = span_of(map.row, block);
  const Range cols = span_of(map.col, block);
  if (rows.within(cols).size() > 0) return std::nullopt;
  return op == Operator::on_or_below && rows.first > cols.first ? 0 : 1;
}

void evaluate_pair(const Expression& expression, const IndexMap& map, TileView block) {
  const Expression::Node& node = expression.node();
  if (const auto choice = only_choice(node.op, map, block))
    return evaluate_operand(node, *choice, map, block);
  const bool is_swapped = expression.starts_with_second();
  evaluate_operand(node, is_swapped ? 1 : 0, map, block);
  const Staging other(block.dtype, {block.rows, block.cols}, block.first_row, block.first_col);
  evaluate_operand(node, is_swapped ? 0 : 1, map, other.view);
  const TileView a = is_swapped ? other.view : block;
  const TileView b = is_swapped ? block : other.view;
  // With the operator as a constant, each loop is compiled without a branch.
  const auto apply_if = [&]<Operator op>() {
    if (node.op != op) return;
    for_each_entry(block, [=]<class W>(W& entry, Index i, Index j) {
      const Index row = block.first_row + i;
      const Index col = block.first_col + j;
      entry = portable::combine(op, a.at<W>(i, j), b.at<W>(i, j), map.row(row, col) - map.col(row, col));
    });
  };
  [&]<Operator... ops>() { (apply_if.template operator()<ops>(), ...); }
  .template operator()<Operator::add, Operator::subtract, Operator::multiply, Operator::divide,
                       Operator::on_diagonal, Operator::on_or_below>();
}

}  // namespace

void evaluate(const Source& source, const IndexMap& map, TileView block) {
  if (block.empty()) return;
  const Expression* const expression = Expression::in(source);
  if (expression == nullptr) return read_stored(source, map, block);
  const Expression::Node& node = expression->node();
  if (node.op == Operator::radial) return evaluate_kernel(node, map, block);
  if (node.op >= Operator::add) return evaluate_pair(*expression, map, block);
  if (node.op == Operator::constant) {
    return for_each_entry(block, [&]<class W>(W& entry, Index /*i*/, Index /*j*/) {
      entry = portable::make<W>(node.number.real(), node.number.imag());
    });
  }
  evaluate_operand(node, 0, map, block);
  if (node.op == Operator::array) return;
  for_each_entry(block, [&](auto& entry, Index /*i*/, Index /*j*/) {
    entry = node.op == Operator::conjugate ? portable::conj(entry) : portable::modulus(entry);
  });
}

}  // namespace outcore

// NOLINTEND(misc-no-recursion)
