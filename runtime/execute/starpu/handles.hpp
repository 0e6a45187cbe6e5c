#pragma once

#include <starpu.h>

#include <unordered_map>
#include <vector>

#include "plan/instruction.hpp"

namespace outcore {

/// Lends a StarPU data handle to each buffer while unfinished instructions use it. A handle costs kilobytes,
/// so their number follows the submission window and not the matrix.
class DataHandles {
 public:
  DataHandles() = default;
  DataHandles(const DataHandles&) = delete;
  DataHandles& operator=(const DataHandles&) = delete;
  ~DataHandles();

  [[nodiscard]] bool is_in_use(BufferId buffer) const { return loans_.contains(buffer); }

  /// Gives `task` the instruction's dependencies. Returns what to release() when it has finished.
  std::vector<BufferId> attach(const Instruction& instruction, starpu_task& task);

  void release(const std::vector<BufferId>& buffers);

 private:
  struct Loan {
    starpu_data_handle_t handle = nullptr;
    Index users = 0;
    bool is_overwritten = false;
  };

  starpu_data_handle_t borrow(BufferId buffer);

  std::unordered_map<BufferId, Loan> loans_;
  std::vector<starpu_data_handle_t> idle_;
};

}  // namespace outcore
