#include "starpu/executor.hpp"

#include "kernels/host/openblas.hpp"
#include "starpu/starpu_executor.hpp"
#include "starpu/tiers.hpp"

namespace outcore {
namespace {

/// For a problem of one tile, where starting workers would take longer than the work.
class SerialExecutor final : public Executor {
 public:
  SerialExecutor(const Plan& plan, ExecutorOptions options)
      : options_(std::move(options)),
        blas_threads_(plan.workers.cpu),
        tiers_(plan, options_.scratch_directory, options_.warm, options_.start_by),
        gpu_ids_(plan.workers.gpu_ids) {}

  void push(Command command) override {
    options_.cancellation.check();
    const auto start = Clock::now();
    if (route_of(command).on_gpu()) {
      cuda::select(gpu_ids_.front());  // a source may have read from another
      tiers_.queue_on_gpu(command, nullptr, 0);
      cuda::synchronize(nullptr);
    } else {
      tiers_.run_on_core(command);
    }
    options_.on_completion({command, 0, start, Clock::now()});
  }

  void drain() override {}
  [[nodiscard]] const Tiers& tiers() const override { return tiers_; }

 private:
  ExecutorOptions options_;
  host::BlasThreads blas_threads_;
  Tiers tiers_;
  std::vector<int> gpu_ids_;
};

}  // namespace

std::unique_ptr<Executor> start_executor(const Plan& plan, ExecutorOptions options) {
  if (plan.workers.serial) return std::make_unique<SerialExecutor>(plan, std::move(options));
  return start_starpu_executor(plan, std::move(options));
}

}  // namespace outcore
