#include "execute/starpu/handles.hpp"

#include <algorithm>
#include <utility>

namespace outcore {

DataHandles::~DataHandles() {
  for (const auto& [buffer, loan] : loans_) idle_.push_back(loan.handle);
  for (starpu_data_handle_t handle : idle_) starpu_data_unregister_no_coherency(handle);
}

std::vector<BufferId> DataHandles::attach(const Instruction& instruction, starpu_task& task) {
  std::vector<BufferId> buffers;
  const auto add = [&](BufferId buffer, bool exclusive) {
    const auto index = std::find(buffers.begin(), buffers.end(), buffer) - buffers.begin();
    if (index == std::ssize(buffers)) {
      buffers.push_back(buffer);
      task.handles[index] = borrow(buffer);
      task.modes[index] = STARPU_R;
    }
    if (exclusive) task.modes[index] = STARPU_RW;
  };
  for (const Binding& binding : instruction.bindings) add(binding.buffer.id, writes(binding.access));
  // Several small buffers may replace one large one. The first waits for all users of the old buffer, and the
  // others wait for that first one alone, so that they can run side by side.
  for (const BufferId buffer : instruction.overwrites) {
    if (const auto loan = loans_.find(buffer); loan != loans_.end())
      add(buffer, !std::exchange(loan->second.is_overwritten, true));
  }
  task.nbuffers = static_cast<int>(buffers.size());
  return buffers;
}

void DataHandles::release(const std::vector<BufferId>& buffers) {
  for (const BufferId buffer : buffers) {
    if (Loan& loan = loans_.at(buffer); --loan.users == 0) {
      idle_.push_back(loan.handle);
      loans_.erase(buffer);
    }
  }
}

starpu_data_handle_t DataHandles::borrow(BufferId buffer) {
  Loan& loan = loans_[buffer];
  if (loan.users++ > 0) return loan.handle;
  if (idle_.empty()) {
    starpu_void_data_register(&loan.handle);
  } else {
    loan.handle = idle_.back();
    idle_.pop_back();
  }
  return loan.handle;
}

}  // namespace outcore
