#pragma once

#include "kernels/portable/numbers.hpp"

namespace outcore::portable {

/// T x = b for a lower triangular T, and each column of x.
template <class T>
struct System {
  Strided<T> t;
  Strided<T> x;
  int order;
  Index vectors;
  bool conjugates;
  bool is_unit;
};

}  // namespace outcore::portable
