#pragma once

#include "plan/instruction.hpp"

namespace outcore {

/// Counts over instructions: of those that a dry run makes, or of those that have run.
struct Tally {
  Bytes to_gpu = 0;
  Bytes from_gpu = 0;
  Bytes between_gpus = 0;
  Bytes disk_read = 0;
  Bytes disk_written = 0;
  Bytes sent = 0;
  Bytes received = 0;
  Index cpu_tasks = 0;
  Index gpu_tasks = 0;
  double flops = 0;  ///< These are the flops of the operation itself, without those of a check.
  double emulated_flops = 0;
  /// The end of the highest buffer in each tier; for GPUs, on the fullest.
  Bytes gpu_extent = 0;
  Bytes host_extent = 0;
  Bytes scratch_extent = 0;

  void add(const Instruction& instruction);
  /// Over ranks: the sums of the counts, and the largest extents.
  static Tally total_of(const std::vector<Tally>& ranks);

  friend bool operator==(const Tally&, const Tally&) = default;
};

}  // namespace outcore
