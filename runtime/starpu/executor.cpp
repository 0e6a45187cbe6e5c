#include "starpu/executor.hpp"

#include "kernels/host/host_device.hpp"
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
        tiers_(plan, options_.scratch_directory) {}

  void push(Command command) override {
    options_.cancellation.check();
    const auto start = Clock::now();
    tiers_.run_on_core(command);
    options_.on_completion({command, 0, start, Clock::now()});
  }

  void drain() override {}

 private:
  ExecutorOptions options_;
  host::BlasThreads blas_threads_;
  Tiers tiers_;
};

}  // namespace

std::unique_ptr<Executor> start_executor(const Plan& plan, ExecutorOptions options) {
  if (plan.workers.serial) return std::make_unique<SerialExecutor>(plan, std::move(options));
  return start_starpu_executor(plan, std::move(options));
}

}  // namespace outcore
