#include <mutex>

#include "kernels/host/host_device.hpp"
#include "tests/emulated_gpu/builtins.hpp"
#include "tests/simulated_cuda/launch.hpp"
// This header needs the emulated built-ins.
#include "kernels/cuda/own/sweeps.hpp"

namespace simulated {
namespace {

using namespace outcore;
namespace own = cuda::own;

std::mutex one_grid_at_a_time;

template <class Step, class... Arguments>
Work emulate(Step* step, Arguments... arguments) {
  return [=] {
    const std::lock_guard lock(one_grid_at_a_time);
    step({}, arguments...);
  };
}

/// The kernel sees the band as a square matrix, from which this recovers the band's tile.
Work chase(const Launch& launch) {
  const auto job = launch.get<own::Sweeps<double>>(0);
  const bool is_hermitian = launch.is("Lb1E") || launch.is("in_memory");
  const TileView band =
      launch.view({job.a.data - (is_hermitian ? 0 : job.b), job.a.ld + 1, job.a.cols, job.a.ld + 1});
  const SweepRange sweeps{job.range.first, job.range.count};
  return [=, left = launch.view(job.left), right = launch.view(job.right)] {
    is_hermitian ? host::device().chase(band, sweeps, left)
                 : host::device().chase_to_bidiagonal(band, sweeps, left, right);
  };
}

}  // namespace

Work emulated_work_of(const Launch& launch) {
  if (launch.is("copy_to_panel_kernel")) {
    const auto job = launch.get<PanelCopy>(0);
    for (const TileView view : {job.from, job.to}) std::ignore = launch.checked(view);
    return emulate(own::copy_to_panel, job);
  }
  if (launch.is("to_residues_kernel")) {
    std::ignore = launch.checked(launch.get<own::PanelConversion>(0).panel.entries());
    return emulate(own::to_residues, launch.get<own::PanelConversion>(0));
  }
  if (launch.is("from_residues_kernel")) {
    std::ignore = launch.checked(launch.get<own::JoinedBlock>(0).c);
    return emulate(own::from_residues, launch.get<own::JoinedBlock>(0));
  }
  if (launch.is("undo_lift_kernel"))
    return emulate(own::undo_lift_in_u, launch.block(0), launch.get<float*>(1));
  if (launch.is("lift_kernel")) return emulate(own::lift_columns, launch.block(0), launch.get<float*>(1));
  if (launch.is("add_up_kernel")) return emulate(own::add_up, launch.block(0), launch.block(2));
  if (launch.is("chase_kernel") || launch.is("chase_in_memory_kernel")) return chase(launch);
  return nullptr;
}

}  // namespace simulated
