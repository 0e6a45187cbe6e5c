#pragma once

#include <algorithm>
#include <cstddef>

#include "outcore/types.hpp"

namespace outcore {

/// A matrix of any structure but `general` keeps only the tiles of its lower triangle.
enum class Structure : std::uint8_t { general, hermitian, triangular };

/// A column-major block of a matrix, in host or GPU memory. It owns nothing.
struct TileView {
  std::byte* data = nullptr;
  DType dtype = DType::f64;
  Index rows = 0;
  Index cols = 0;
  Index ld = 1;         ///< Neighbouring columns are this many entries apart.
  Index first_row = 0;  ///< The block starts at this row and column of its matrix.
  Index first_col = 0;

  /// A block whose columns follow each other without a gap.
  static TileView packed(void* data, DType dtype, Shape shape, Index first_row = 0, Index first_col = 0) {
    return {static_cast<std::byte*>(data),  dtype,     shape.rows, shape.cols,
            std::max<Index>(shape.rows, 1), first_row, first_col};
  }

  [[nodiscard]] bool empty() const { return rows == 0 || cols == 0; }
  [[nodiscard]] bool on_diagonal() const { return first_row == first_col; }
  [[nodiscard]] Bytes bytes() const { return rows * cols * size_of(dtype); }

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data);
  }

  template <class T>
  [[nodiscard]] T& at(Index row, Index col) const {
    return as<T>()[row + col * ld];
  }

  [[nodiscard]] TileView columns(Index first, Index count) const { return block(0, first, {rows, count}); }

  /// Returns the part of the block from the matrix's row `row` and column `col` on.
  [[nodiscard]] TileView from(Index row, Index col) const {
    const Index top = std::clamp<Index>(row - first_row, 0, rows);
    const Index left = std::clamp<Index>(col - first_col, 0, cols);
    return block(top, left, {rows - top, cols - left});
  }

  /// The first `count` diagonals, from the main one down, each as a row.
  [[nodiscard]] TileView diagonals(Index count) const { return {data, dtype, count, cols, ld + 1}; }

  [[nodiscard]] TileView block(Index row, Index col, Shape shape) const {
    return {data + (row + col * ld) * size_of(dtype),
            dtype,
            shape.rows,
            shape.cols,
            ld,
            first_row + row,
            first_col + col};
  }
};

}  // namespace outcore
