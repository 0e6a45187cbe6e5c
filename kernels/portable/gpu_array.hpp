#pragma once

#include <array>
#include <cstring>

#include "kernels/portable/numbers.hpp"
#include "kernels/portable/residues.hpp"
#include "outcore/view.hpp"

// Matrices that lie in a GPU's memory outside the tiles: a caller's buffer, or a held result.

namespace outcore {

struct GpuArray {
  /// A packed triangle is stored as panels of this many columns, each from its first diagonal entry down.
  static constexpr Index panel_width = 256;

  std::byte* data = nullptr;  ///< This points to entry (0, 0), and is aligned for the type.
  Bytes row_stride = 0;
  Bytes col_stride = 0;  ///< In a packed triangle, this is the stride of the first panel.
  int gpu = 0;           ///< This is CUDA's number for the GPU.
  ElementType type = ElementType::f64;
  Structure packed = Structure::general;  ///< With any other structure, only the lower triangle is stored.

  [[nodiscard]] OUTCORE_PORTABLE std::byte* address(Index row, Index col) const {
    if (packed == Structure::general) return data + row * row_stride + col * col_stride;
    const Index left = col / panel_width * panel_width;
    const Index left_out = left * (left - panel_width) / 2 + (col - left + 1) * left;
    return data + (row - left_out) * row_stride + col * col_stride;
  }

  [[nodiscard]] GpuArray transposed() const { return {data, col_stride, row_stride, gpu, type}; }

  friend bool operator==(const GpuArray&, const GpuArray&) = default;
};

/// What a GPU's kernels have noticed during a run. It lies in host memory, and they only ever set flags.
struct Findings {
  int has_invalid_input = 0;
  int has_digits = 0;          ///< An entry of the main result is safe from underflow.
  std::uint64_t overflow = 0;  ///< This is 0, or 1 + 2³² row + column of a result's entry that is not finite.
  std::array<PanelFindings, most_residue_panels> panels{};
};

namespace portable {

template <class Stored>
OUTCORE_PORTABLE Stored& stored_at(std::byte* address) {
  return *reinterpret_cast<Stored*>(address);
}

OUTCORE_PORTABLE float float_of_bits(std::uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/// Reads an entry as W, which is double or Complex<double>.
template <class W>
OUTCORE_PORTABLE W read_entry(ElementType type, std::byte* at) {
  switch (type) {
    case ElementType::f32: return make<W>(stored_at<float>(at));
    case ElementType::f64: return make<W>(stored_at<double>(at));
    case ElementType::c64: return convert<W>(stored_at<Complex<float>>(at));
    case ElementType::c128: return convert<W>(stored_at<Complex<double>>(at));
    case ElementType::f16: {
      // Moved into a float's fields, the number is 2¹¹² too small, unless it is Inf or NaN.
      const std::uint32_t bits = stored_at<std::uint16_t>(at);
      const std::uint32_t special = (bits & 0x7c00U) == 0x7c00U ? 0x7f800000U : 0;
      return make<W>(float_of_bits((bits & 0x8000U) << 16U | (bits & 0x7fffU) << 13U | special) * 0x1p112);
    }
    case ElementType::bf16: return make<W>(float_of_bits(std::uint32_t{stored_at<std::uint16_t>(at)} << 16U));
    case ElementType::i8: return make<W>(stored_at<std::int8_t>(at));
    case ElementType::i16: return make<W>(stored_at<std::int16_t>(at));
    case ElementType::i32: return make<W>(stored_at<std::int32_t>(at));
    case ElementType::i64: return make<W>(stored_at<std::int64_t>(at));
    case ElementType::u8: return make<W>(stored_at<std::uint8_t>(at));
    case ElementType::u16: return make<W>(stored_at<std::uint16_t>(at));
    case ElementType::u32: return make<W>(stored_at<std::uint32_t>(at));
    case ElementType::u64: return make<W>(stored_at<std::uint64_t>(at));
    case ElementType::boolean: break;
  }
  return make<W>(stored_at<std::uint8_t>(at) != 0 ? 1 : 0);
}

template <class W>
OUTCORE_PORTABLE W read_entry(const GpuArray& array, Index row, Index col) {
  if (row >= col || array.packed == Structure::general)
    return read_entry<W>(array.type, array.address(row, col));
  // NOLINTNEXTLINE(readability-suspicious-call-argument): This is the mirror image.
  return array.packed == Structure::hermitian ? conj(read_entry<W>(array.type, array.address(col, row)))
                                              : W{};
}

template <class T>
OUTCORE_PORTABLE bool is_finite_number(T x) {
  return re(x) - re(x) == 0 && im(x) - im(x) == 0;  // NOLINT(misc-redundant-expression): Inf − Inf is NaN.
}

}  // namespace portable

/// A tile on its way into a GpuArray of the same type, with the checks that every result gets.
struct TileExport {
  TileView tile;
  GpuArray target;  ///< Without data, the tile is only checked.
  Structure structure = Structure::general;
  bool as_adjoint = false;    ///< Entry (i, j) goes to (j, i), conjugated.
  bool writes_zeros = false;  ///< Zeros take the place of the entries off the diagonal.
  bool checks_range = false;
  bool looks_for_digits = false;
  Findings* findings = nullptr;

  /// Handles the tile's entry (i, j), and returns whether that is safe from underflow.
  template <class T>
  [[nodiscard]] OUTCORE_PORTABLE bool handle(Index i, Index j) const {
    using namespace portable;
    const Index row = tile.first_row + i;
    const Index col = tile.first_col + j;
    const bool is_structured = structure != Structure::general;
    if (is_structured && (row < col || (row == col && writes_zeros))) return false;
    T value = writes_zeros ? T{} : reinterpret_cast<const T*>(tile.data)[i + j * tile.ld];
    if (checks_range && !is_finite_number(value))
      findings->overflow = 1 + (static_cast<std::uint64_t>(row) << 32U) + col;
    if (as_adjoint) value = conj(value);
    if (is_structured && row == col) value = make<T>(re(value));
    if (target.data != nullptr)
      stored_at<T>(target.address(as_adjoint ? col : row, as_adjoint ? row : col)) = value;
    return largest_part(value) >= (sizeof(Real<T>) == sizeof(double) ? 0x1p-1026 : 0x1p-130);
  }
};

}  // namespace outcore
