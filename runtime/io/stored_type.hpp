#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "outcore/types.hpp"

namespace outcore {

/// Says how one entry is stored.
struct StoredType {
  enum class Kind : std::uint8_t {
    boolean,
    signed_integer,
    unsigned_integer,
    real,
    complex,
    bfloat,
    e4m3,
    e5m2
  };

  Kind kind = Kind::real;
  Bytes size = 8;
  bool swapped = false;  ///< Its byte order is not this machine's.

  static StoredType of(DType dtype) {
    return {is_complex(dtype) ? Kind::complex : Kind::real, size_of(dtype)};
  }

  [[nodiscard]] bool is_supported() const;
  /// Returns NumPy's name for the type.
  [[nodiscard]] std::string name() const;
  /// Integers become f64, and floats shorter than f32 become f32.
  [[nodiscard]] DType default_dtype() const;
  [[nodiscard]] double epsilon() const;

  /// Converts `count` entries, `stride` bytes apart and aligned or not, to a packed run of `dtype`.
  void decode(const std::byte* first, Bytes stride, Index count, DType dtype, std::byte* target) const;

  friend bool operator==(const StoredType&, const StoredType&) = default;
};

}  // namespace outcore
