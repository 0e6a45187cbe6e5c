#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include "outcore/types.hpp"
#include "support/fail.hpp"
#include "support/rounding.hpp"

namespace outcore {

inline constexpr Bytes KiB = 1024;
inline constexpr Bytes MiB = 1024 * KiB;
inline constexpr Bytes GiB = 1024 * MiB;

/// The checked narrowing of a size for a vendor call.
inline int to_int32(Index value) {
  if (value < 0 || value > std::numeric_limits<int>::max()) {
    fail(ErrorKind::internal, "the size {} does not fit a 32-bit library argument", value);
  }
  return static_cast<int>(value);
}

/// Returns a text such as "1.50 GiB".
inline std::string format_bytes(Bytes bytes) {
  if (bytes < KiB) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB"};
  double value = static_cast<double>(bytes) / KiB;
  std::size_t unit = 0;
  for (; value >= KiB && unit + 1 < units.size(); ++unit) value /= KiB;
  return fmt::format("{:.2f} {}", value, units.at(unit));
}

}  // namespace outcore
