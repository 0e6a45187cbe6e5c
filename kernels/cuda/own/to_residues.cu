// These kernels gather an operand of an emulated product, and convert it to residues.

#include <cfloat>

#include "kernels/cuda/own/common.hpp"
#include "kernels/cuda/own/moduli.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / warp_size;

/// A block copies a square of a warp's side. A transposition passes through shared memory.
template <class T>
__global__ void __launch_bounds__(threads) copy_to_panel_kernel(PanelCopy job) {
  __shared__ T square[warp_size][warp_size + 1];
  const Block<T> from{reinterpret_cast<T*>(job.from.data), job.from.rows, job.from.cols, job.from.ld};
  const Block<T> to{reinterpret_cast<T*>(job.to.data), job.to.rows, job.to.cols, job.to.ld};
  const auto down = static_cast<unsigned>((from.rows + warp_size - 1) / warp_size);
  const Index top = Index{blockIdx.x % down} * warp_size;
  const Index left = Index{blockIdx.x / down} * warp_size;
  const int lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size;
  OUTCORE_UNROLL(4)
  for (int j = 0; j < warp_size; j += warps) {
    if (top + lane >= from.rows || left + j + warp >= from.cols) continue;
    const T entry = from(top + lane, left + j + warp);
    square[j + warp][lane] = job.conjugates ? conj(entry) : entry;
  }
  __syncthreads();
  OUTCORE_UNROLL(4)
  for (int j = 0; j < warp_size; j += warps) {
    const Index row = (job.transposes ? left : top) + lane;
    const Index col = (job.transposes ? top : left) + j + warp;
    if (row < to.rows && col < to.cols)
      to(row, col) = job.transposes ? square[lane][j + warp] : square[j + warp][lane];
  }
}

/// Combines a value of each thread of the block. All threads must call it, and all get the result.
template <class R, class Combine>
__device__ R over_block(R own, Combine combine) {
  __shared__ R of_warps[warps];
  const int lane = threadIdx.x % warp_size;
  for (int distance = warp_size / 2; distance > 0; distance /= 2)
    own = combine(own, from_lane(lane ^ distance, own));
  __syncthreads();
  if (lane == 0) of_warps[threadIdx.x / warp_size] = own;
  __syncthreads();
  own = of_warps[0];
  for (unsigned warp = 1; warp < blockDim.x / warp_size; ++warp) own = combine(own, of_warps[warp]);
  return own;
}

/// Multiplies by 2ᵉ in two steps, since that power may lie outside the range of the type.
template <class R>
struct PowerOfTwo {
  __device__ explicit PowerOfTwo(int e) : first(ldexp(R{1}, e / 2)), second(ldexp(R{1}, e - e / 2)) {}
  __device__ R operator()(R x) const { return x * first * second; }

  R first;
  R second;
};

/// Each thread takes this many neighbouring entries at a time, whose residues fill a word of a plane.
constexpr int run = 4;

template <class T>
struct alignas(16) Run {
  Real<T> parts[run][Moduli<T>::parts];
};

/// Returns the residues of a run of integers, each of which has had entry_offset added.
template <class T>
__device__ unsigned residues_of(const std::uint64_t (&integers)[run][Moduli<T>::parts],
                                const typename ToResidues<T>::Plane& plane) {
  unsigned word = 0;
  OUTCORE_UNROLL(run)
  for (const auto& integer : integers) {
    unsigned sum = plane.start;
    OUTCORE_UNROLL(2)
    for (int part = 0; part < Moduli<T>::parts; ++part) {
      sum = __dp4a(static_cast<unsigned>(integer[part]), plane.weights[part][0], sum);
      sum = __dp4a(static_cast<unsigned>(integer[part] >> 32U), plane.weights[part][1], sum);
    }
    const unsigned centred = sum - __umulhi(sum, plane.reciprocal) * plane.modulus - plane.modulus / 2;
    word = __byte_perm(word, centred, 0x4321);
  }
  return word;
}

/// The host works out where a panel's parts lie.
struct Places {
  std::int8_t* planes;
  int* exponents;
  Index plane_bytes;
  int padded_depth;
};

/// A block takes a line in three passes: for its largest entry, for its norm, and for its residues.
template <class T>
__global__ void __launch_bounds__(threads)
    // NOLINTNEXTLINE(*-cognitive-complexity): Most of the count comes from the lambdas of the three passes.
    to_residues_kernel(PanelConversion job, Places places, const __grid_constant__ ToResidues<T> table) {
  using R = Real<T>;
  constexpr int parts = Moduli<T>::parts;
  constexpr auto largest_finite = static_cast<R>(sizeof(R) == sizeof(float) ? FLT_MAX : DBL_MAX);
  const auto depth = static_cast<int>(job.panel.depth);
  const Index start = Index{blockIdx.x} * places.padded_depth;
  const auto for_each_run = [&](auto body) {
    for (int first = run * threadIdx.x; first < places.padded_depth; first += run * blockDim.x) {
      Run<T> x = *reinterpret_cast<const Run<T>*>(reinterpret_cast<const T*>(job.panel.data) + start + first);
      OUTCORE_UNROLL(8)
      for (int k = 0; k < run * parts; ++k)
        x.parts[k / parts][k % parts] = first + k / parts < depth ? x.parts[k / parts][k % parts] : 0;
      body(first, x);
    }
  };
  const auto for_each_part = [&](auto body) {
    for_each_run([&](int /*first*/, const Run<T>& x) {
      OUTCORE_UNROLL(8)
      for (int k = 0; k < run * parts; ++k) body(x.parts[k / parts][k % parts]);
    });
  };
  const auto add = [](float a, float b) { return a + b; };

  R largest = 0;
  bool is_valid = true;
  for_each_part([&](R x) {
    is_valid = is_valid && fabs(x) <= largest_finite;
    if (is_valid && fabs(x) > largest) largest = fabs(x);
  });
  if (!is_valid) job.findings->has_invalid_entry = 1;
  largest = over_block(largest, [](R a, R b) { return a > b ? a : b; });

  const int magnitude = largest > 0 ? ilogb(largest) : 0;
  const PowerOfTwo<R> to_unit(-magnitude);
  float squares = 0;
  for_each_part([&](R x) { squares += static_cast<float>(to_unit(x)) * static_cast<float>(to_unit(x)); });
  squares = over_block(squares, add);

  const int lift = squares > 0 && squares <= FLT_MAX ? ilogbf(table.largest_norm / sqrtf(squares)) : 0;
  const PowerOfTwo<R> to_integer(lift - magnitude);
  const float small = ldexpf(squares / static_cast<float>(256 * depth), 2 * lift);
  float small_entries = 0;
  bool is_rounded = false;
  for_each_run([&](int first, const Run<T>& x) {
    std::uint64_t integers[run][parts];
    OUTCORE_UNROLL(run)
    for (int e = 0; e < run; ++e) {
      float square = 0;
      OUTCORE_UNROLL(2)
      for (int part = 0; part < parts; ++part) {
        const R scaled = to_integer(x.parts[e][part]);
        const long long integer = llrint(scaled);
        is_rounded = is_rounded || (integer == 0 ? x.parts[e][part] != 0 : static_cast<R>(integer) != scaled);
        square += static_cast<float>(scaled) * static_cast<float>(scaled);
        integers[e][part] = static_cast<std::uint64_t>(integer) + entry_offset;
      }
      if (first + e < depth && square < small) ++small_entries;
    }
    OUTCORE_UNROLL(32)
    for (int plane = 0; plane < Moduli<T>::planes; ++plane) {
      *reinterpret_cast<unsigned*>(places.planes + plane * places.plane_bytes + start + first) =
          residues_of<T>(integers, table.planes[plane]);
    }
  });
  // The flags lie in host memory, so a thread of each block may write them, but not all threads.
  is_rounded = over_block(is_rounded ? 1.0F : 0.0F, add) > 0;
  small_entries = over_block(small_entries, add);
  if (threadIdx.x != 0) return;
  places.exponents[blockIdx.x] = lift - magnitude;
  if (is_rounded) job.findings->is_rounded = 1;
  if (4 * small_entries > static_cast<float>(depth)) job.findings->is_uneven = 1;
}

}  // namespace

void copy_to_panel(Queue queue, const PanelCopy& job) {
  if (job.from.empty()) return;
  portable::dispatch(job.from.dtype, [&]<class T>(T) {
    launch(queue, blocks_for(job.from.rows, warp_size) * blocks_for(job.from.cols, warp_size), threads,
           copy_to_panel_kernel<T>, job);
  });
}

void to_residues(Queue queue, const PanelConversion& job) {
  const ResiduePanel& panel = job.panel;
  const Index depth = panel.padded_depth();
  const auto team = static_cast<int>(std::min<Index>(round_up(depth / run, warp_size), threads));
  portable::dispatch(panel.dtype, [&]<class T>(T) {
    static const ToResidues<T> table;
    launch(queue, panel.lines, team, to_residues_kernel<T>, job,
           {panel.plane(0), panel.exponents(), panel.plane_bytes(), static_cast<int>(depth)}, table);
  });
}

}  // namespace outcore::cuda::own
