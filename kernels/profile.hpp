#pragma once

#include "outcore/types.hpp"

namespace outcore {

/// All that plans and algorithms assume of a GPU or a core: its rates, its libraries' workspaces, and the
/// sizes that suit it. Checkpoints store the decisions that follow from these, so they can be tuned freely.
struct DeviceProfile {
  bool is_gpu = false;

  double single_flops = 0;     ///< An f32 GEMM sustains this rate.
  double double_slowdown = 1;  ///< An f64 flop takes this many times as long as an f32 one.
  double tf32_speedup = 1;
  double half_speedup = 1;
  double integer_speedup = 0;  ///< This is for INT8 products, and 0 without tensor cores.
  double flops_per_memory_byte =
      1;  ///< A byte of the device's own memory moves in the time of these f32 flops.
  double slow_kernel_slowdown = 1;  ///< This applies to kernels with KernelTraits::slow.
  double transfer_rate = 0;         ///< Bytes a second move between the device's memory and the next.
  double round_trip_rate = 0;       ///< Bytes a second go to the next memory and come back.
  int most_streams = 0;             ///< This many streams may compute at once.

  // The fastest tile sizes: in general, for loop nests in double precision, and for half operands.
  Index best_tile = 0;
  Index best_double_tile = 0;
  Index best_half_tile = 0;
  Index best_resident_tile = 0;  ///< This is for operands that come from the GPU's own memory.
  // Up to these orders, one tile beats many.
  Index one_tile_order = 0;
  Index one_tile_resident = 0;
  Index one_tile_lu = 2048;
  Index one_tile_eigh = 0;
  Index one_tile_svd = 4096;
  Index largest_gesdd = 0;  ///< Up to this order, a matrix of one tile goes to LAPACK's SVD whole.

  Index lu_slice_width = 0;
  Index qr_panel_width = 0;
  Index qr_block_entries = 0;  ///< A block of rows in QR's tree has at most this many entries.

  // linalg/eigh/sizes.hpp explains the eigensolver's terms.
  Index widest_group = 0;
  Index least_band = 0;
  Index wide_band_order = 0;               ///< From this order on, twice the least band is faster.
  Index wide_band_order_with_vectors = 0;  ///< That order is lower where the band speeds up the vectors too.
  Index sweeps_per_task = 0;
  Index bisections_per_task = 0;
  Range slab_tile_columns;
  int multiprocessors = 0;
  double half_rate_width = 0;      ///< A product with so few columns runs at half the rate of a square one.
  double chase_step_seconds = 0;   ///< One step of the chase works for this long in f64, on a band of 128.
  double chase_wait_seconds = 0;   ///< Any step takes this long besides.
  double wide_chase_slowdown = 1;  ///< This applies to bands that are wider than widest_fast_band().
  double narrowing_round_seconds = 0;  ///< A round of the narrowing takes this long to launch.
  double panel_entry_seconds = 0;      ///< Its QR of a panel takes this long for each entry and each column.
  // The chase's reflectors are applied at these shares of GEMM's rate: in general, and with a GPU's own
  // kernel.
  double dense_reflect_share = 1;
  double block_reflect_share = 1;

  // linalg/krylov/sizes.hpp explains the Krylov method's terms.
  Index least_krylov_block = 0;     ///< A product with fewer columns is hardly faster.
  double krylov_round_seconds = 0;  ///< A round's small steps take this long, whatever the matrix's size.

  /// Returns the flops a second of a large product of that type, counted in real arithmetic.
  [[nodiscard]] double rate_in(DType dtype) const {
    return single_flops / (is_double_precision(dtype) ? double_slowdown : 1);
  }

  // These two return a number of entries above what LAPACK and cuSOLVER 12.0 ask for.
  [[nodiscard]] Index getrf_workspace(Shape a) const { return is_gpu ? 2 * a.rows + 32 * a.cols + 8192 : 0; }
  [[nodiscard]] Index eigh_workspace(Index n, bool with_vectors) const {
    return (with_vectors || is_gpu ? 4 * n * n : 0) + 256 * n + (is_gpu ? 1 << 18 : 64);
  }
};

DeviceProfile core_profile();

/// Returns what an H100 sustains, from which cuda::profile_of() derives the profiles of other cards.
DeviceProfile reference_gpu_profile();

/// Returns a profile that promises no more than either, for GPUs that share one plan.
DeviceProfile slower_of(const DeviceProfile& a, const DeviceProfile& b);

}  // namespace outcore
