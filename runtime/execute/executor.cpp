#include "execute/executor.hpp"

#include "kernels/host/openblas.hpp"

namespace outcore {
namespace {

/// Runs a problem of one tile on the calling thread, since starting workers would take longer than the work.
class SerialExecutor final : public Executor {
 public:
  SerialExecutor(const Plan& plan, ExecutorOptions options)
      : options_(std::move(options)),
        blas_threads_(plan.workers.cpu),
        memory_(plan, options_.scratch_directory, options_.warm, options_.start_by),
        gpu_ids_(plan.workers.gpu_ids) {}

  void push(Instruction instruction) override {
    options_.cancellation.check();
    const auto start = Clock::now();
    if (route_of(instruction).on_gpu()) {
      cuda::select(gpu_ids_.front());  // A source may have selected another GPU.
      memory_.queue_on_gpu(instruction, nullptr, 0);
      cuda::synchronize(nullptr);
      memory_.conclude(instruction);
    } else {
      memory_.run_on_core(instruction);
    }
    options_.on_completion({instruction, 0, start, Clock::now()});
  }

  void drain() override {}
  [[nodiscard]] const RunMemory& memory() const override { return memory_; }

 private:
  ExecutorOptions options_;
  host::BlasThreads blas_threads_;
  RunMemory memory_;
  std::vector<int> gpu_ids_;
};

}  // namespace

std::unique_ptr<Executor> start_executor(const Plan& plan, ExecutorOptions options) {
  if (plan.workers.on_streams) return start_stream_executor(plan, std::move(options));
  if (plan.workers.serial) return std::make_unique<SerialExecutor>(plan, std::move(options));
  return start_starpu_executor(plan, std::move(options));
}

}  // namespace outcore
