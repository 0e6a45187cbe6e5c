#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/tile_view.hpp"
#include "support/file.hpp"

namespace outcore {

/// How one entry is stored.
struct StoredType {
  enum class Kind : std::uint8_t { boolean, signed_integer, unsigned_integer, real, complex };

  Kind kind = Kind::real;
  Bytes size = 8;
  bool swapped = false;  ///< in the other byte order than this machine's

  static StoredType of(DType dtype) {
    return {is_complex(dtype) ? Kind::complex : Kind::real, size_of(dtype)};
  }

  [[nodiscard]] bool is_supported() const;
  /// As NumPy calls it.
  [[nodiscard]] std::string name() const;
  /// Integers become f64 and half precision f32.
  [[nodiscard]] DType default_dtype() const;
  [[nodiscard]] double epsilon() const;

  friend bool operator==(const StoredType&, const StoredType&) = default;
};

/// A column-major array of fixed-size entries somewhere in a file.
struct BinaryArray {
  Bytes offset = 0;
  Index rows = 0;
  StoredType type;

  void read(const File& file, TileView block) const;
  /// The block must have the stored type.
  void write(const File& file, TileView block) const;
};

}  // namespace outcore
