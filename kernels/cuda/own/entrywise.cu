// The threads of these kernels do not cooperate.

#include "kernels/cuda/own/common.hpp"
#include "kernels/portable/merge_table.hpp"
#include "kernels/portable/sturm.hpp"
#include "kernels/portable/two_bit_columns.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int threads = 256;
constexpr int columns_per_block = 8;

template <class T, class Entry>
__global__ void assign_kernel(Block<T> a, Entry entry) {
  const Index blocks_down = (a.rows + threads - 1) / threads;
  const Index i = blockIdx.x % blocks_down * threads + threadIdx.x;
  const Index first = blockIdx.x / blocks_down * columns_per_block;
  T values[columns_per_block];
  OUTCORE_UNROLL(8)
  for (int c = 0; c < columns_per_block; ++c) {
    values[c] = i < a.rows && first + c < a.cols ? entry(i, first + c) : T{};
  }
  OUTCORE_UNROLL(8)
  for (int c = 0; c < columns_per_block; ++c) {
    if (i < a.rows && first + c < a.cols) a(i, first + c) = values[c];
  }
}

/// Sets a(i, j) ← entry(i, j).
template <class T, class Entry>
void assign(Queue queue, TileView a, Entry entry) {
  if (a.empty()) return;
  launch(queue, blocks_for(a.rows, threads) * blocks_for(a.cols, columns_per_block), threads,
         assign_kernel<T, Entry>, block_of<T>(a), entry);
}

template <class T>
struct Constant {
  T value;

  __device__ T operator()(Index /*i*/, Index /*j*/) const { return value; }
};

template <class T>
struct SumEntry {
  Block<T> a;
  Block<T> b;

  __device__ T operator()(Index i, Index j) const { return a(i, j) + b(i, j); }
};

template <class T>
struct ScaledEntry {
  Block<T> a;
  const double* factors;

  __device__ T operator()(Index i, Index j) const {
    return a(i, j) * static_cast<Real<T>>(factors[0]) * static_cast<Real<T>>(factors[1]);
  }
};

template <class T>
struct DecodedEntry {
  TwoBitColumns codes;

  __device__ T operator()(Index i, Index j) const { return make<T>(codes(i, j)); }
};

template <class T>
struct MergeEntry {
  Block<double> table;
  Index row;
  Index col;

  __device__ T operator()(Index i, Index j) const {
    return make<T>(MergeTable::entry(table, row + i, col + j));
  }
};

__global__ void bisect_kernel(Block<double> t, Index first, int steps, Block<double> values) {
  constexpr int rows_ahead = 16;
  const Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= values.rows) return;
  Bisection bisection;
  for (int step = 0; step < steps; ++step) {
    const double x = bisection.guess();
    double pivot = 1;
    int count = 0;
    for (Index top = 0; top < t.rows; top += rows_ahead) {
      // The compiler would not move a load past a division, which has a branch. Rows past the end count
      // nothing.
      double diagonal[rows_ahead];
      double coupling[rows_ahead];
      OUTCORE_UNROLL(16)
      for (int e = 0; e < rows_ahead; ++e) {
        diagonal[e] = top + e < t.rows ? t(top + e, Tridiagonal::diagonal) : HUGE_VAL;
        coupling[e] = top + e < t.rows ? t(top + e, Tridiagonal::coupling_squared) : 0;
      }
      OUTCORE_UNROLL(16)
      for (int e = 0; e < rows_ahead; ++e) {
        pivot = next_pivot(pivot, diagonal[e], coupling[e], x);
        count += pivot < 0 ? 1 : 0;
      }
    }
    bisection.learn(count > first + index);
  }
  values(index, 0) = bisection.result();
}

}  // namespace

void fill(Queue queue, double value, TileView a) {
  portable::dispatch(a.dtype, [&]<class T>(T) { assign<T>(queue, a, Constant<T>{make<T>(value)}); });
}

void copy(Queue queue, TileView from, TileView to) {
  portable::dispatch(to.dtype, [&]<class T>(T) { assign<T>(queue, to, block_of<T>(from)); });
}

void add(Queue queue, TileView from, TileView to) {
  portable::dispatch(to.dtype, [&]<class T>(T) {
    assign<T>(queue, to, SumEntry<T>{block_of<T>(from), block_of<T>(to)});
  });
}

void scale(Queue queue, TileView factors, TileView a) {
  portable::dispatch(a.dtype, [&]<class T>(T) {
    assign<T>(queue, a, ScaledEntry<T>{block_of<T>(a), factors.as<double>()});
  });
}

void decode(Queue queue, const TwoBitColumns& codes, TileView a) {
  portable::dispatch(a.dtype, [&]<class T>(T) { assign<T>(queue, a, DecodedEntry<T>{codes}); });
}

void expand(Queue queue, TileView table, Index row, Index col, TileView u) {
  portable::dispatch(u.dtype, [&]<class T>(T) {
    assign<T>(queue, u, MergeEntry<T>{block_of<double>(table), row, col});
  });
}

void bisect(Queue queue, TileView tridiagonal, Index first, DType precision, TileView values) {
  constexpr int searches = 64;  // Small blocks spread a few thousand eigenvalues over the whole GPU.
  if (values.empty()) return;
  launch(queue, blocks_for(values.rows, searches), searches, bisect_kernel, block_of<double>(tridiagonal),
         first, Bisection::steps(precision), block_of<double>(values));
}

}  // namespace outcore::cuda::own
