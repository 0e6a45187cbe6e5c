// T = diag(T_left, T_right) + ρ u uᵀ, where u has ones on both sides of the split. In the basis of the
// children's eigenvectors that is D + ρ z zᵀ, with z the last row of the left child's and the first row of
// the right's.

#include <algorithm>
#include <vector>

#include "kernels/portable/merge_table.hpp"
#include "kernels/portable/sturm.hpp"
#include "kernels/tile/vectorized.hpp"
#include "linalg/eigh/secular.hpp"
#include "linalg/eigh/tridiagonal_tasks.hpp"
#include "support/parallel.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

using Table = portable::MergeTable;
using Node = portable::Block<double>;
using Root = SecularEquation::Root;

/// Describes a column of U, with the fields of MergeTable.
struct Column {
  double value = 0;
  double top = 0;
  double bottom = 0;
  Root root;
  double scale = 0;
  Index first = 0;
  Index last = -1;
  double own = 0;
};

/// These poles are left after deflation. Each stands for a unit vector along its rows' part of z.
struct Poles {
  std::vector<double> value;
  std::vector<double> z;  ///< This is the length of that part.
  std::vector<double> top;
  std::vector<double> bottom;
};

OUTCORE_VECTORIZED Column secular_column(const Poles& poles, const double* weights, Root root) {
  const double* const value = poles.value.data();
  const double* const tops = poles.top.data();
  const double* const bottoms = poles.bottom.data();
  const Index count = std::ssize(poles.value);
  double squares = 0;
  double top = 0;
  double bottom = 0;
#pragma omp simd reduction(+ : squares, top, bottom)
  for (Index i = 0; i < count; ++i) {
    const double entry = weights[i] / ((value[i] - root.origin) - root.offset);
    squares += entry * entry;
    top += tops[i] * entry;
    bottom += bottoms[i] * entry;
  }
  const double scale = 1 / std::sqrt(squares);
  return {root.origin + root.offset, top * scale, bottom * scale, root, scale};
}

class Merger {
 public:
  Merger(Node node, double rho, double tolerance)
      : node_(node), rho_(rho), tolerance_(tolerance), pole_of_(node.rows, -1) {
    columns_.reserve(node.rows);
  }

  /// Takes the rows in the order of their values. A row with a negligible z is an eigenvector as it is; one
  /// that is close to the last pole joins it by a rotation, which leaves an eigenvector over.
  void add_row(Index row, Index position, double value, double z, double top, double bottom) {
    const bool negligible = rho_ * std::abs(z) <= tolerance_;
    node_(row, Table::position) = static_cast<double>(position);
    node_(row, Table::z) = negligible ? 0 : z;
    if (negligible) {
      columns_.push_back({value, top, bottom, {}, 0, position, position, 1});
    } else if (poles_.value.empty() || !join_last_pole(position, value, z, top, bottom)) {
      const double sign = std::copysign(1.0, z);
      poles_.value.push_back(value);
      poles_.z.push_back(sign * z);
      poles_.top.push_back(sign * top);
      poles_.bottom.push_back(sign * bottom);
      last_pole_position_ = position;
    }
    if (!negligible) pole_of_[row] = std::ssize(poles_.value) - 1;
  }

  void solve(int threads) {
    const Index count = std::ssize(poles_.value);
    const auto for_each_pole = [&](auto body) {
      constexpr Index chunk = 128;
      parallel_for(ceil_div(count, chunk), threads, [&](Index index) {
        for (Index i = index * chunk; i < std::min((index + 1) * chunk, count); ++i) body(i);
      });
    };
    std::vector<double> z_squared(count);
    std::transform(poles_.z.begin(), poles_.z.end(), z_squared.begin(),
                   [&](double z) { return rho_ * z * z; });
    const SecularEquation equation{poles_.value, z_squared};
    std::vector<Root> roots(count);
    std::vector<double> weights(count);
    const Index deflated = std::ssize(columns_);
    columns_.resize(node_.rows);

    for_each_pole([&](Index j) { roots[j] = equation.root(j); });
    for_each_pole([&](Index i) { weights[i] = equation.exact_weight(i, roots); });
    for_each_pole(
        [&](Index j) { columns_[deflated + j] = secular_column(poles_, weights.data(), roots[j]); });
    for (Index row = 0; row < node_.rows; ++row) {
      const Index pole = pole_of_[row];
      node_(row, Table::pole) = pole < 0 ? 0 : poles_.value[pole];
      node_(row, Table::weight) = pole < 0 ? 0 : weights[pole] * (node_(row, Table::z) / poles_.z[pole]);
    }
  }

  void write_columns() {
    std::sort(columns_.begin(), columns_.end(),
              [](const Column& a, const Column& b) { return a.value < b.value; });
    for (Index j = 0; j < node_.rows; ++j) {
      const Column& column = columns_[j];
      node_(j, Table::value) = column.value;
      node_(j, Table::top) = column.top;
      node_(j, Table::bottom) = column.bottom;
      node_(j, Table::origin) = column.root.origin;
      node_(j, Table::offset) = column.root.offset;
      node_(j, Table::scale) = column.scale;
      node_(j, Table::first) = static_cast<double>(column.first);
      node_(j, Table::last) = static_cast<double>(column.last);
      node_(j, Table::own) = column.own;
    }
  }

 private:
  /// The pole's vector p and the row's e become s p + c e, which has all of z, and c p − s e. That drops an
  /// entry of size gap · c s between the two.
  bool join_last_pole(Index position, double value, double z, double top, double bottom) {
    double& length = poles_.z.back();
    const double joined = std::hypot(length, z);
    const double c = z / joined;
    const double s = length / joined;
    const double gap = value - poles_.value.back();
    if (std::abs(gap * c * s) > tolerance_) return false;

    columns_.push_back({poles_.value.back() + gap * s * s,
                        c * poles_.top.back() - s * top,
                        c * poles_.bottom.back() - s * bottom,
                        {},
                        c / length,
                        last_pole_position_,
                        position,
                        -s});
    poles_.value.back() = std::max(poles_.value.back(), value - gap * s * s);
    poles_.top.back() = s * poles_.top.back() + c * top;
    poles_.bottom.back() = s * poles_.bottom.back() + c * bottom;
    length = joined;
    return true;
  }

  Node node_;
  double rho_;
  double tolerance_;
  std::vector<Index> pole_of_;
  std::vector<Column> columns_;
  Poles poles_;
  Index last_pole_position_ = 0;
};

}  // namespace

void Merge::operator()(Device& /*device*/, TileView tridiagonal, TileView left, TileView right,
                       TileView node) const {
  using portable::Tridiagonal;
  const Node t = portable::block_of<double>(tridiagonal);
  double largest = 0;
  for (Index i = 0; i < t.rows; ++i) {
    largest = std::max({largest, std::abs(t(i, Tridiagonal::diagonal)), t(i, Tridiagonal::coupling)});
  }
  Merger merger(portable::block_of<double>(node), t(split, Tridiagonal::coupling),
                2 * epsilon_of(DType::f64) * largest);

  const Node a = portable::block_of<double>(left);
  const Node b = portable::block_of<double>(right);
  for (Index i = 0, j = 0; i + j < node.rows;) {
    if (j == b.rows || (i < a.rows && a(i, Table::value) <= b(j, Table::value))) {
      merger.add_row(i, i + j, a(i, Table::value), a(i, Table::bottom), a(i, Table::top), 0);
      ++i;
    } else {
      merger.add_row(a.rows + j, i + j, b(j, Table::value), b(j, Table::top), 0, b(j, Table::bottom));
      ++j;
    }
  }
  merger.solve(threads);
  merger.write_columns();
}

}  // namespace outcore
