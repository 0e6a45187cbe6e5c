#pragma once

#include "io/source.hpp"
#include "support/fail.hpp"

namespace outcore {

inline constexpr Index longest_dimension = (Index{1} << 32) - 1;
inline constexpr double most_entries = 0x1p56;

/// Within these limits no byte count or offset can overflow.
inline void check_size_limits(std::string_view name, Shape shape) {
  if (shape.rows > longest_dimension || shape.cols > longest_dimension ||
      static_cast<double>(shape.rows) * static_cast<double>(shape.cols) > most_entries) {
    fail(ErrorKind::input,
         "{} is too large: it is {} x {}, and the limits are 2^32 - 1 rows or columns and 2^56 entries", name,
         shape.rows, shape.cols);
  }
}

}  // namespace outcore
