#include "linalg/krylov/sizes.hpp"

#include <cmath>

#include "kernels/tile/scalar.hpp"
#include "linalg/eigh/sizes.hpp"
#include "linalg/krylov/tasks.hpp"
#include "linalg/svd/svd.hpp"

namespace outcore {
namespace {

/// Returns the rows of all bases together.
Index basis_rows(const KrylovProblem& problem) {
  return problem.shape.cols + (problem.is_hermitian ? 0 : problem.shape.rows);
}

Index blocks_that_fit_the_order(const KrylovProblem& problem, Index block) {
  return std::min(KrylovSizes::most_blocks, problem.shorter_side() / block - 2);
}

}  // namespace

double default_tolerance(Shape shape, DType dtype) {
  return (8 + std::sqrt(static_cast<double>(std::max(shape.rows, shape.cols))) / 4) * epsilon_of(dtype);
}

// The wanted values converge by their distance from the first value past the block, so the block has spare
// columns.
Index KrylovSizes::block_for(const KrylovProblem& problem, const DeviceProfile& device) {
  const Index ample =
      round_up(problem.wanted + std::max<Index>(problem.wanted / 4, 8), device.least_krylov_block / 2);
  return std::min(std::max(ample, device.least_krylov_block), problem.shorter_side() / least_order_per_value);
}

KrylovSizes::KrylovSizes(const KrylovProblem& problem, const SizingBasis& sizing)
    : KrylovProblem(problem),
      block(block_for(problem, sizing.device)),
      side_by_side(sizing.device.is_gpu ? sizing.device.most_streams : sizing.cores) {
  const auto decide = sizing.decider("krylov", {shape.rows, shape.cols, wanted});
  decide("block", block);
  decide("side_by_side", side_by_side);
  // The projected problem should cost less than a pass, and the basis should leave A most of the memory.
  const auto by_work = static_cast<Index>(std::cbrt(volume(shape.rows, shape.cols, block) / 2)) / block;
  const Index by_memory =
      std::max(sizing.arithmetic, sizing.host) / 2 / (basis_rows(problem) * block * size_of(dtype)) - 3;
  blocks =
      std::min(std::max<Index>(std::min(by_work, by_memory), 6), blocks_that_fit_the_order(problem, block));
  decide("blocks", blocks);
  if (direct_flops) affordable_passes = count_affordable_passes(sizing);
  decide("affordable_passes", affordable_passes);
}

double KrylovSizes::flops_per_pass() const {
  return flop_weight(dtype) * 2 * volume(shape.rows, shape.cols, block);
}

// A pass reads what does not fit a memory once. The reduction to a band moves a third of that there and back
// for each panel, reaches about half of GEMM's rate, and is followed by two steps of the chase for each
// column.
Index KrylovSizes::count_affordable_passes(const SizingBasis& sizing) const {
  constexpr double panel_width = 1024;  // A matrix that streams gets a wide band.
  const DeviceProfile& device = sizing.device;
  const DeviceProfile core = core_profile();
  const double breadth = sizing.distribution.breadth();
  const double rate = device.rate_in(dtype) * (device.is_gpu ? 1 : sizing.cores) * breadth;
  const double bytes = volume(shape.rows, shape.cols, size_of(dtype)) / (is_hermitian ? 2 : 1);
  const auto past = [&](Bytes memory, double sharers) {
    return std::max(bytes / sharers - static_cast<double>(memory), 0.0);
  };
  const double past_gpu = device.is_gpu ? past(sizing.arithmetic, breadth) : 0;
  const double past_host = past(std::max(sizing.arithmetic, sizing.host), sizing.distribution.grid().size());
  const auto order = static_cast<double>(shorter_side());

  const double pass = flops_per_pass() / rate + packed_share * past_gpu / device.transfer_rate +
                      std::max(past_host - (1 - packed_share) * bytes, 0.0) / core.transfer_rate;
  const double small_flops =
      8 * volume(basis_rows(*this), blocks * block, block) + 4 * std::pow(blocks * block, 3);
  const double rest = flop_weight(dtype) * small_flops / rate + device.krylov_round_seconds;
  const double direct =
      2 * direct_flops.value() / rate + 2 * order * (device.chase_step_seconds + device.chase_wait_seconds) +
      order / panel_width / 3 * (past_gpu / device.round_trip_rate + past_host / core.round_trip_rate);
  return static_cast<Index>(direct / (pass + rest / static_cast<double>(passes_per_round())));
}

MemoryDemand KrylovSizes::demand(const KrylovProblem& problem, const SizingBasis& sizing) {
  Index block = block_for(problem, sizing.device);
  sizing.decider("krylov", {problem.shape.rows, problem.shape.cols, problem.wanted})("block", block);
  const Shape tile{std::min(sizing.tile, problem.shape.rows), std::min(sizing.tile, problem.shape.cols)};
  const Index thin = std::max({tile.rows, tile.cols, block}) * block;
  const Index down = tile_count(std::max(problem.shape.rows, problem.shape.cols), sizing.tile);
  const Index entries = std::max({2 * tile.rows * tile.cols + 3 * thin, thin + 2 * down * block,
                                  block * (block + 2) + sizing.device.eigh_workspace(block, true)});
  MemoryDemand demand{
      .task = std::max(entries * size_of(problem.dtype),
                       thin * size_of(problem.dtype) + CountRowSizes::exponents * size_of(DType::f64)),
      .tiles = volume(2 * down + most_blocks, 2 * most_blocks, 1),
      .tasks = volume(down, down + 6 * most_blocks, 2)};
  for (Index order = block; order <= blocks_that_fit_the_order(problem, block) * block; order += block) {
    demand =
        demand + (problem.is_hermitian
                      ? EighSizes({order, problem.dtype, {0, order}, true}, sizing).demand()
                      : SvdProblem{{order, order}, problem.dtype, order, true, true}.demand(order, sizing));
  }
  return demand;
}

}  // namespace outcore
