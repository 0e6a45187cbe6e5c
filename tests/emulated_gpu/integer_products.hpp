#pragma once

#include <numeric>

#include "kernels/portable/residues.hpp"

namespace outcore::test {

/// Does the work of the tensor cores by the schoolbook's loops. Its sums wrap around, as theirs do.
inline void multiply_integers(const IntegerProducts& job) {
  std::int32_t* sum = job.c;
  for (Index member = 0; member < job.count; ++member) {
    for (Index j = 0; j < job.shape.cols; ++j) {
      for (Index i = 0; i < job.shape.rows; ++i) {
        const std::int8_t* const row = job.a + member * job.a_stride + i * job.depth;
        *sum++ = static_cast<std::int32_t>(
            std::inner_product(row, row + job.depth, job.b + member * job.b_stride + j * job.depth, 0U));
      }
    }
  }
}

}  // namespace outcore::test
