// An emulated product, block by block: cuBLAS multiplies the planes, and our kernel joins their sums.

#include "kernels/cuda/own/common.hpp"
#include "kernels/cuda/own/moduli.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int threads = 256;

/// Reads the integer as a signed one. The result is exact if a double can hold it.
template <class Integer>
__device__ double to_double(Integer x) {
  if constexpr (sizeof x == sizeof(std::int64_t)) {
    return static_cast<double>(static_cast<std::int64_t>(x));
  } else {
    const bool is_negative = x >> 127U != 0;
    const Integer size = is_negative ? -x : x;
    const double value = static_cast<double>(static_cast<std::uint64_t>(size >> 64U)) * 0x1p64 +
                         static_cast<double>(static_cast<std::uint64_t>(size));
    return is_negative ? -value : value;
  }
}

/// A thread takes one entry, and a block takes a piece of one column.
template <class T>
__global__ void __launch_bounds__(threads)
    from_residues_kernel(JoinedBlock job, const __grid_constant__ FromResidues<T> table) {
  using Integer = decltype(FromResidues<T>::product);
  constexpr int parts = Moduli<T>::parts;
  constexpr int count = Moduli<T>::count;
  const auto down = static_cast<unsigned>((job.c.rows + threads - 1) / threads);
  const Index i = Index{blockIdx.x % down} * threads + threadIdx.x;
  const Index j = blockIdx.x / down;
  if (i >= job.c.rows || i + job.rows_above < j) return;

  const std::int32_t* const sums = job.sums + i + j * job.padded.rows;
  const Index plane = job.padded.rows * job.padded.cols;
  Integer totals[parts] = {};
  std::uint64_t quotients[parts] = {};
  OUTCORE_UNROLL(16)
  for (int m = 0; m < count; ++m) {
    const auto& modulus = table.moduli[m];
    const auto reduced = [&](int index) {  // The result is under twice the modulus.
      const unsigned positive = static_cast<unsigned>(sums[index * plane]) + modulus.offset;
      return positive - __umulhi(positive, modulus.reciprocal) * modulus.value;
    };
    const unsigned plus = reduced(m);
    const unsigned minus = parts == 1 ? 0 : reduced(count + m);
    OUTCORE_UNROLL(2)
    for (int part = 0; part < parts; ++part) {
      const unsigned residue = part == 0 ? plus + minus : plus + 2 * modulus.value - minus;
      totals[part] += residue * modulus.weights[part];
      quotients[part] += std::uint64_t{residue} * modulus.fractions[part];
    }
  }

  const auto part_of_product = [&](int part) {
    const auto quotient = static_cast<unsigned>((quotients[part] + (1U << 31U)) >> 32U);
    return ldexp(to_double<Integer>(totals[part] - quotient * table.product),
                 -job.row_exponents[i] - job.col_exponents[j]);
  };
  T& entry = reinterpret_cast<T*>(job.c.data)[i + j * job.c.ld];
  Wide<T> result =
      make<Wide<T>>(part_of_product(0), part_of_product(parts - 1)) * convert<Wide<T>>(job.alpha);
  if (job.beta.re != 0 || job.beta.im != 0) result += convert<Wide<T>>(entry) * convert<Wide<T>>(job.beta);
  entry = make<T>(re(result), i + job.rows_above == j ? 0 : im(result));
}

/// Returns the largest block with at most that many entries, about square, that cuts c evenly.
Shape block_shape(Shape c, Index entries) {
  constexpr Index granule = ResiduePanel::granule;
  const auto cut = [](Index extent, Index most) {
    const Index unit = most >= 512 ? 256 : granule;  // A tensor core's kernel is fastest on whole tiles.
    return std::min(round_up(even_step(extent, most / unit * unit), unit), round_up(extent, granule));
  };
  const Index cols = cut(c.cols, static_cast<Index>(std::sqrt(entries)));
  const Index rows = cut(c.rows, entries / cols);
  return {rows, cut(c.cols, entries / rows)};
}

}  // namespace

void from_residues(Queue queue, const JoinedBlock& job) {
  portable::dispatch(job.c.dtype, [&]<class T>(T) {
    static const FromResidues<T> table;
    launch(queue, blocks_for(job.c.rows, threads) * job.c.cols, threads, from_residues_kernel<T>, job, table);
  });
}

void multiply_residues(Queue queue, Bytes workspace, const ResidueProduct& job,
                       const std::function<void(const IntegerProducts&)>& multiply_integers) {
  const auto& [alpha, a, b, beta, c, is_hermitian] = job;
  const Index count = moduli_count(c.dtype);
  const Index planes = plane_count(c.dtype);
  const Index depth = a.padded_depth();
  auto* const sums = reinterpret_cast<std::int32_t*>(queue.workspace);
  Shape block = block_shape({c.rows, c.cols}, workspace / planes / Bytes{sizeof *sums});
  // Strips that start on the diagonal spare most of the upper triangle.
  if (is_hermitian) block.cols = std::min(block.cols, std::max<Index>(round_up(c.cols / 4, 256), 512));
  for (Index left = 0; left < c.cols; left += block.cols) {
    for (Index top = is_hermitian ? left : 0; top < c.rows; top += block.rows) {
      const Shape shape{std::min(block.rows, c.rows - top), std::min(block.cols, c.cols - left)};
      const Shape padded{round_up(shape.rows, ResiduePanel::granule),
                         round_up(shape.cols, ResiduePanel::granule)};
      // The conjugate of a has the two halves of its planes swapped.
      for (Index first = 0; first < planes; first += count) {
        multiply_integers({a.plane(planes - count - first) + top * depth, b.plane(first) + left * depth,
                           sums + first * padded.rows * padded.cols, padded, depth, count, a.plane_bytes(),
                           b.plane_bytes()});
      }
      from_residues(queue, {sums,
                            padded,
                            a.exponents() + top,
                            b.exponents() + left,
                            {alpha.real(), alpha.imag()},
                            {beta.real(), beta.imag()},
                            c.block(top, left, shape),
                            is_hermitian ? top - left : shape.cols});
    }
  }
}

}  // namespace outcore::cuda::own
