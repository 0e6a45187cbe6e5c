#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "outcore/types.hpp"

namespace outcore {

/// A buffer's entries may have these types. Integers are computed in f64, and the half types in f32.
enum class ElementType : std::uint8_t {
  f32,
  f64,
  c64,
  c128,
  f16,
  bf16,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  boolean
};

constexpr Bytes size_of(ElementType type) {
  return std::array{4, 8, 8, 16, 2, 2, 1, 2, 4, 8, 1, 2, 4, 8, 1}.at(static_cast<std::size_t>(type));
}

template <class T>
constexpr ElementType element_type_of() {
  using enum ElementType;
  if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr int width = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<ElementType>(static_cast<int>(std::is_signed_v<T> ? i8 : u8) + width);
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? f32 : f64;
  } else {
    static_assert(std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>);
    return sizeof(T) == 8 ? c64 : c128;
  }
}

/// A matrix in the caller's memory, which must stay valid while Outcore may use it.
struct View {
  static constexpr int host = -1;

  void* data = nullptr;  ///< This points to entry (0, 0).
  ElementType type = ElementType::f64;
  Shape shape{};
  Bytes row_stride = 0;  ///< A stride may be negative, or in an input zero.
  Bytes col_stride = 0;
  bool is_vector = false;  ///< It is one-dimensional, and `shape` is one column.
  bool read_only = false;
  bool swapped = false;  ///< Its byte order is not this machine's.
  int gpu = host;        ///< This is CUDA's number for the GPU that has the memory.
  /// The work on that memory is queued on this cudaStream_t. Without one, a call waits for the whole GPU.
  std::optional<void*> stream{};

  /// The strides count elements.
  template <class T>
  static View strided(T* data, Shape shape, Index row_stride, Index col_stride) {
    using Element = std::remove_const_t<T>;
    constexpr Bytes size = sizeof(T);
    return {const_cast<Element*>(data), element_type_of<Element>(), shape,
            row_stride * size,          col_stride * size,          false,
            std::is_const_v<T>};
  }

  template <class T>
  static View by_rows(T* data, Shape shape) {
    return strided(data, shape, shape.cols, 1);
  }

  template <class T>
  static View by_columns(T* data, Shape shape) {
    return strided(data, shape, 1, shape.rows);
  }

  template <class T>
  static View vector(T* data, Index size, Index stride = 1) {
    View view = strided(data, {size, 1}, stride, 0);
    view.is_vector = true;
    return view;
  }

  [[nodiscard]] View on_gpu(int number = 0) const {
    View view = *this;
    view.gpu = number;
    return view;
  }

  [[nodiscard]] View on_stream(void* cuda_stream) const {
    View view = *this;
    view.stream = cuda_stream;
    return view;
  }
};

/// A column-major block of a matrix, for a callback to fill.
template <class T = void>
struct Region {
  T* data = nullptr;
  Index first_row = 0;
  Index first_col = 0;
  Index rows = 0;
  Index cols = 0;
  Index ld = 0;  ///< Neighbouring columns are this many entries apart.

  /// Sets each entry to entry(row, column), by its place in the whole matrix.
  template <class Entry>
  void fill(Entry entry) const {
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) data[i + j * ld] = entry(first_row + i, first_col + j);
    }
  }
};

}  // namespace outcore
