#pragma once

#include "kernels/portable/numbers.hpp"
#include "kernels/tile/batch.hpp"

namespace outcore::portable {

/// This is one member of a PanelBatch, whose entries have a type.
template <class T>
struct Panel {
  Strided<T> stored;
  bool is_adjoint;
  Block<T> v;
  Block<T> t;

  // These two read and write op(panel).
  [[nodiscard]] OUTCORE_PORTABLE T get(Index i, Index j) const {
    return is_adjoint ? conj(stored(i, j)) : stored(i, j);
  }
  OUTCORE_PORTABLE void set(Index i, Index j, T value) const {
    stored(i, j) = is_adjoint ? conj(value) : value;
  }
};

template <class T>
OUTCORE_PORTABLE Panel<T> panel_of(const PanelBatch& job, Index index) {
  const auto start = [index](const Batch& batch) {
    return reinterpret_cast<T*>(batch.first.data) + index * batch.stride;
  };
  const auto block = [&](const Batch& batch) {
    return Block<T>{start(batch), batch.first.rows, batch.first.cols, batch.first.ld};
  };
  const bool is_adjoint = job.op != Op::none;
  const Index ld = job.panels.first.ld;
  return {{start(job.panels) + (index == 0 ? job.first_shift : 0), is_adjoint ? ld : 1, is_adjoint ? 1 : ld},
          is_adjoint,
          block(job.v),
          block(job.t)};
}

}  // namespace outcore::portable
