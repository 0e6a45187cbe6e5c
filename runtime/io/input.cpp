#include "io/input.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "kernels/tile/largest.hpp"
#include "kernels/tile/patches.hpp"
#include "kernels/tile/random.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/parallel.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

/// Returns how far two entries may differ, relative to their scale, and still be equal to rounding. It leaves
/// room for the error of a long sum, but is far below anything that shows in a result of that precision.
double symmetry_tolerance(double stored_epsilon, DType dtype) {
  if (stored_epsilon > epsilon_of(DType::f32)) return 2 * stored_epsilon;
  const bool single = stored_epsilon == epsilon_of(DType::f32) || !is_double_precision(dtype);
  return single ? 128 * epsilon_of(DType::f32) : 4096 * epsilon_of(DType::f64);
}

std::string show(Scalar value) {
  return value.imag() == 0 ? fmt::format("{}", value.real())
                           : fmt::format("{}{:+}j", value.real(), value.imag());
}

template <class Defect>
void keep_first(std::optional<Defect>& first, std::optional<Defect> other) {
  if (other && (!first || *other < *first)) first = other;
}

}  // namespace

Input::Input(std::shared_ptr<const Source> source, Reading reading)
    : source_(std::move(source)),
      reading_(reading),
      tolerance_(symmetry_tolerance(info().epsilon, reading.dtype)),
      diagonal_(info().shape.rows == info().shape.cols ? ceil_div(info().shape.rows, diagonal_chunk) : 0),
      diagonal_read_(diagonal_.size()) {
  if (reading.structure == Structure::hermitian && info().is_hermitian) reading_.triangle = Triangle::lower;
  if (reading.structure == Structure::triangular && info().is_lower_triangular && !reading.triangle)
    reading_.triangle = Triangle::lower;
}

void Input::load(TileView tile, int threads) const {
  for_each_part(tile, reading_.structure, threads, [&](TileView part) {
    if (const auto defect = fill(part)) refuse(*defect);
    if (reading_.structure == Structure::general || !part.on_diagonal()) return;
    const Index above = part.first_row - tile.first_row;
    for (Index j = above; j < above + part.cols; ++j)
      std::fill_n(tile.columns(j, 1).data, above * size_of(tile.dtype), std::byte{});
  });
}

std::optional<Input::Defect> Input::fill(TileView tile) const {
  std::optional<Defect> defect;
  if (!compares()) {
    read_trusted(tile);
  } else {
    defect = read_and_compare(tile);
  }
  if (reading_.structure != Structure::general && tile.on_diagonal()) {
    dispatch(tile.dtype, [&]<class T>(T) {
      for (Index j = 0; j < tile.cols; ++j) {
        std::fill_n(&tile.at<T>(0, j), j, T{});
        T& pivot = tile.at<T>(j, j);
        if (reading_.has_unit_diagonal) pivot = 1;
        if (reading_.structure == Structure::hermitian && is_finite(pivot)) {
          pivot = scalar_cast<T>(std::real(pivot) + reading_.jitter);
        }
      }
    });
  }
  if (reading_.structure == Structure::general && reading_.jitter != 0 && tile.on_diagonal()) {
    dispatch(tile.dtype, [&]<class T>(T) {
      for (Index j = 0; j < std::min(tile.rows, tile.cols); ++j)
        tile.at<T>(j, j) += scalar_cast<T>(reading_.jitter);
    });
  }
  keep_first(defect, find_non_finite(tile));
  return defect;
}

void Input::read_trusted(TileView tile) const {
  const bool adjoint = reading_.triangle == Triangle::upper || reading_.as_adjoint;
  dispatch(tile.dtype, [&]<class T>(T) {
    if (info().row_major == adjoint) {
      source_->read(tile);
    } else if (info().is_on_gpu && tile.rows == tile.cols) {
      source_->read(mirrored_place(tile));
      transpose_square<T>(tile);
    } else {
      for_each_patch(tile, true, info().least_runs, [&](TileView part, TileView patch) {
        source_->read(patch);
        zip_transposed<T>(part, patch, [](T& target, T value, Index /*i*/, Index /*j*/) { target = value; });
      });
    }
    for (Index j = 0; j < tile.cols && adjoint && is_complex_v<T>; ++j) {
      for (Index i = 0; i < tile.rows; ++i) tile.at<T>(i, j) = conjugate(tile.at<T>(i, j));
    }
  });
}

// Of a tile and its mirror image, the file has one in the tile's own layout. That one is read straight in,
// and the other passes by in patches.
std::optional<Input::Defect> Input::read_and_compare(TileView tile) const {
  std::optional<Defect> defect;
  const bool patch_is_lower = info().row_major;
  const bool hermitian = reading_.structure == Structure::hermitian;
  source_->read(tile);
  dispatch(tile.dtype, [&]<class T>(T) {
    for_each_patch(tile, true, info().least_runs, [&](TileView part, TileView patch) {
      source_->read(patch);
      zip_transposed<T>(part, patch, [&](T& target, T other, Index i, Index j) {
        const T lower = patch_is_lower ? other : target;
        const T upper = patch_is_lower ? target : other;
        target = lower;
        if (upper == (hermitian ? conjugate(lower) : T{})) return;
        const Defect here{part.first_row + i, part.first_col + j};
        if (here.row < here.col || (defect && *defect < here)) return;
        if (!triangles_agree(scalar_cast<Scalar>(lower), scalar_cast<Scalar>(upper), here.row, here.col))
          defect = here;
      });
    });
  });
  return defect;
}

// An entry that cancelled to near zero carries the rounding error of its terms, which for a Gram or kernel
// matrix are bounded by the two diagonal entries.
bool Input::triangles_agree(Scalar lower, Scalar upper, Index row, Index col) const {
  if (reading_.structure == Structure::triangular) return row == col;
  if (!is_finite(lower) || !is_finite(upper)) return false;
  const double gap = magnitude(lower - std::conj(upper));
  return gap <= tolerance_ * magnitude(lower) ||
         gap <= tolerance_ * std::sqrt(std::abs(diagonal(row))) * std::sqrt(std::abs(diagonal(col)));
}

std::optional<Input::Defect> Input::find_non_finite(TileView tile) const {
  if (info().is_finite && reading_.jitter == 0) return std::nullopt;
  const bool can_overflow = is_double_precision(info().dtype) && !is_double_precision(tile.dtype);
  if ((reading_.allow_non_finite && !can_overflow) || all_finite(tile)) return std::nullopt;
  return dispatch(tile.dtype, [&]<class T>(T) -> std::optional<Defect> {
    for (Index i = 0; i < tile.rows; ++i) {
      for (Index j = 0; j < tile.cols; ++j) {
        const T value = tile.at<T>(i, j);
        if (is_finite(value)) continue;
        Defect here{tile.first_row + i, tile.first_col + j};
        if (reading_.as_adjoint) std::swap(here.row, here.col);
        if (!reading_.allow_non_finite) return here;
        if (!std::isnan(magnitude(value)) && is_finite(entry(here.row, here.col))) return here;
      }
    }
    return std::nullopt;
  });
}

void Input::refuse(Defect defect) const {
  const bool is_turned = reading_.side == Triangle::upper;
  const auto check_entry = [&](Index row, Index col) {
    const Scalar value = entry(row, col);
    if (is_turned) std::swap(row, col);
    if (!is_finite(value)) {
      fail(ErrorKind::input,
           "{} has {} at row {}, column {}. Replace or remove the entries that are not finite", info().name,
           std::isnan(magnitude(value)) ? "NaN" : "Inf", row, col);
    }
    const Scalar used = value + (row == col ? reading_.jitter : 0);
    if (!dispatch(reading_.dtype, [&]<class T>(T) { return is_finite(scalar_cast<T>(used)); })) {
      fail(ErrorKind::input, "{} has {} at row {}, column {}, which overflows {}. Scale the matrix{}",
           info().name, show(used), row, col, name_of(reading_.dtype), or_more_range(reading_.dtype));
    }
    return value;
  };
  const auto [row, col] = defect;
  const bool uses_upper = reading_.structure != Structure::general && reading_.triangle != Triangle::lower;
  const Scalar upper = uses_upper ? check_entry(col, row) : 0;
  const Scalar lower = reading_.triangle != Triangle::upper ? check_entry(row, col) : 0;

  if (!uses_upper || reading_.triangle)
    fail(ErrorKind::input, "{} changed while it was being read", info().name);
  if (reading_.side) {
    fail(ErrorKind::input,
         "{0} is not {1} triangular: it has {2} at row {3}, column {4}. Pass " OPTION(
             "triangle=") "{1} to ignore the other triangle",
         info().name, is_turned ? "upper" : "lower", show(is_turned ? std::conj(upper) : upper),
         is_turned ? row : col, is_turned ? col : row);
  }
  if (reading_.structure == Structure::triangular) {
    fail(ErrorKind::input,
         "{} is not a lower Cholesky factor: it has {} above the diagonal, at row {}, column {}. "
         "Pass " OPTION("triangle=") "upper for an upper factor, " OPTION(
             "triangle=") "lower to ignore those entries, or " OPTION("assume=") "spd if it is not factored",
         info().name, show(upper), col, row);
  }
  const std::string evidence =
      row == col ? fmt::format("its diagonal entry at row {0}, column {0} is {1}", row, show(lower))
                 : fmt::format("row {0}, column {1} is {2}, but row {1}, column {0} is {3}", row, col,
                               show(lower), show(upper));
  const std::string if_general = reading_.if_general.empty()
                                     ? ""
                                     : fmt::format(". If it is meant as it stands, {}", reading_.if_general);
  // Either triangle of a complex symmetric matrix stands for another matrix, so neither is offered.
  if (lower.imag() != 0 && magnitude(lower - upper) <= tolerance_ * magnitude(lower)) {
    fail(ErrorKind::input, "{} is not Hermitian{}: {}{}", info().name,
         row == col ? "" : ", though it may be complex symmetric", evidence, if_general);
  }
  std::string_view by_triangle = "If only one triangle holds the matrix, name it with " OPTION(
      "triangle=") "lower or " OPTION("triangle=") "upper";
  if (upper == 0.0)
    by_triangle = "If only its lower triangle is filled in, pass " OPTION("triangle=") "lower";
  if (lower == 0.0)
    by_triangle = "If only its upper triangle is filled in, pass " OPTION("triangle=") "upper";
  fail(ErrorKind::input, "{} is not {}: {}{}. {}", info().name,
       is_complex(info().dtype) ? "Hermitian" : "symmetric (Hermitian)", evidence, if_general, by_triangle);
}

void Input::check_all(const PassContext& pass) const {
  if (!info().is_finite || compares()) scan(pass, [](TileView /*block*/) {});
}

std::uint64_t Input::digest(const PassContext& pass) const {
  std::atomic<std::uint64_t> sum = 0;
  scan(pass, [&](TileView block) { sum += digest_of(block); });
  return pass.ranks->sum(sum);
}

void Input::scan(const PassContext& pass, const std::function<void(TileView)>& visit) const {
  const Shape shape = info().shape;
  const Index side =
      std::max<Index>(std::llround(std::floor(std::sqrt(pass.buffer_bytes() / size_of(reading_.dtype)))), 1);
  std::mutex mutex;
  std::optional<Defect> first;
  std::atomic<Index> end_row = shape.rows;
  const Range own = pass.ranks->part_of(shape.rows);
  // Another rank's failure at a later row must not hide an earlier defect in this rank's rows.
  const Cancellation cancellation{pass.cancellation.requested, pass.cancellation.heartbeat};

  parallel_for(ceil_div(own.size(), side), pass.threads, [&](Index band) {
    const Index row = own.first + band * side;
    if (row >= end_row) return;
    const Index rows = std::min(side, own.end - row);
    const Index end_col = reading_.structure == Structure::general ? shape.cols : row + rows;
    std::vector<std::byte> buffer(rows * std::min(side, end_col) * size_of(reading_.dtype));
    for (Index col = 0, cols = 0; col < end_col && row < end_row; col += cols) {
      cancellation.check();
      // A block meets the diagonal corner to corner, or not at all.
      cols = std::min(side, (col < row && reading_.structure != Structure::general ? row : end_col) - col);
      const TileView block = TileView::packed(buffer.data(), reading_.dtype, {rows, cols}, row, col);
      const auto defect = fill(block);
      if (!defect) visit(block);
      const std::lock_guard lock(mutex);
      keep_first(first, defect);
      if (first) end_row = first->row + 1;
    }
  });
  if (first) refuse(*first);
}

double Input::mean_diagonal(int threads) const {
  const Index n = info().shape.rows;
  parallel_for(std::ssize(diagonal_), threads,
               [&](Index chunk) { std::ignore = diagonal(chunk * diagonal_chunk); });
  double mean = 0;
  for (Index i = 0; i < n; ++i) mean += diagonal(i) / static_cast<double>(n);
  return mean;
}

Scalar Input::entry(Index row, Index col) const {
  if (info().row_major) std::swap(row, col);
  Scalar value;
  // A generator makes complex entries only when it is asked for them.
  source_->read(
      TileView::packed(&value, is_complex(reading_.dtype) ? DType::c128 : DType::f64, {1, 1}, row, col));
  return value;
}

double Input::diagonal(Index index) const {
  const Index chunk = index / diagonal_chunk;
  std::call_once(diagonal_read_[chunk], [&] {
    std::vector<double> values;
    const Index end = std::min((chunk + 1) * diagonal_chunk, info().shape.rows);
    for (Index i = chunk * diagonal_chunk; i < end; ++i) values.push_back(entry(i, i).real());
    diagonal_[chunk] = std::move(values);
  });
  return diagonal_[chunk][index % diagonal_chunk];
}

}  // namespace outcore
