#include "execute/executor.hpp"

#include <starpu.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <limits>
#include <mutex>

#include "execute/mpi/network.hpp"
#include "execute/numa.hpp"
#include "execute/run_memory.hpp"
#include "execute/starpu/handles.hpp"
#include "execute/starpu/scheduler.hpp"
#include "execute/starpu/session.hpp"
#include "kernels/host/openblas.hpp"

namespace outcore {
namespace {

/// Adds the GPU's number to a fault of the machine. Errors in the data have nothing to do with the GPU.
std::exception_ptr naming_gpu(int gpu, const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::internal) return failure;
    return std::make_exception_ptr(Error(error.kind(), fmt::format("on GPU {}, {}", gpu, error.what())));
  } catch (...) {
    return failure;
  }
}

class StarpuExecutor final : public Executor {
 public:
  StarpuExecutor(const Plan& plan, ExecutorOptions options)
      : options_(std::move(options)), plan_(plan), scheduler_(plan), session_(plan, scheduler_.policy()) {
    memory_.emplace(plan, options_.scratch_directory, options_.warm, options_.start_by);
    worker_free_since_.resize(starpu_worker_get_count());
    describe_codelet(core_codelet_).cpu_funcs[0] = run;
    describe_codelet(gpu_codelet_).cuda_funcs[0] = run;
    gpu_codelet_.cuda_flags[0] = STARPU_CUDA_ASYNC;
    scheduler_.assign_workers();
    if (plan.workers.network > 0) network_ = start_network(*options_.ranks);
  }

  StarpuExecutor(const StarpuExecutor&) = delete;
  StarpuExecutor& operator=(const StarpuExecutor&) = delete;

  ~StarpuExecutor() override {
    first_failed_ = 0;  // If the submitter threw, the instructions that it left are skipped.
    starpu_task_wait_for_all();
    network_.reset();
    scheduler_.release_workers();
  }

  [[nodiscard]] const RunMemory& memory() const override { return memory_.value(); }

  void push(Instruction instruction) override {
    fence_overwrites(instruction);
    const Ticket ticket{route_of(instruction), instruction.kernel && instruction.kernel->traits().urgent};
    submit(ticket, std::move(instruction));
  }

  void drain() override {
    collect_until([&] { return in_flight_ == 0; });
    if (network_) options_.ranks->barrier();  // What one rank has written, another may now read.
  }

  void abandon() override {
    first_failed_ = 0;
    if (network_) network_->settle();
  }

 private:
  static constexpr Index none = std::numeric_limits<Index>::max();

  struct Item : Ticket {
    Item(Ticket ticket, StarpuExecutor* owner, Instruction work)
        : Ticket(ticket), executor(owner), instruction(std::move(work)) {}

    StarpuExecutor* executor;
    Instruction instruction;
    std::vector<BufferId> buffers;
    bool ran = false;
    int worker = 0;
    Clock::time_point start;
    Clock::time_point end;
  };

  /// A panel may replace more buffers than a task can name. Waiting here for some to go idle would drain the
  /// pipeline, so instructions that do nothing gather them behind the first.
  void fence_overwrites(Instruction& instruction) {
    std::vector<BufferId>& busy = instruction.overwrites;
    std::erase_if(busy, [&](BufferId buffer) { return !handles_.is_in_use(buffer); });
    while (instruction.bindings.size() + busy.size() > STARPU_NMAXBUFS) {
      const auto gathered = busy.end() - std::min<Index>(STARPU_NMAXBUFS - 1, std::ssize(busy) - 1);
      Instruction fence;
      fence.overwrites.assign(gathered, busy.end());
      busy.erase(gathered, busy.end());
      // The first buffer may be idle by now, and needs a handle all the same.
      fence.bindings = {{.access = Access::write, .buffer = {.id = busy.front()}}};
      submit({{Lane::disk}, true}, std::move(fence));
    }
  }

  static bool is_fence(const Instruction& instruction) {
    return instruction.bindings.front().tile.matrix == nullptr;
  }

  void submit(Ticket ticket, Instruction instruction) {
    collect_until([&] {
      const bool all_can_work = in_flight_ >= 2 * Index{plan_.workers.cpu};
      return in_flight_ < plan_.workers.window && !(all_can_work && seconds_ahead_ > options_.seconds_ahead);
    });
    ticket.sequence = submitted_++;
    auto item = std::make_unique<Item>(ticket, this, std::move(instruction));

    starpu_task* const task = starpu_task_create();
    task->cl = item->route.on_gpu() ? &gpu_codelet_ : &core_codelet_;
    task->cl_arg = task->callback_arg = static_cast<Ticket*>(item.get());
    task->callback_func = finish;
    if (item->route.on_gpu()) {
      task->epilogue_callback_func = check_gpu;
      task->epilogue_callback_arg = task->cl_arg;
    }
    if (item->route.lane == Lane::network) network_->expect(item->instruction.message);
    seconds_ahead_ += seconds_of(item->instruction);
    item->buffers = handles_.attach(item->instruction, *task);
    if (const int status = starpu_task_submit(task); status != 0)
      fail(ErrorKind::internal, "StarPU refused a task with status {}", status);
    std::ignore = item.release();  // finish() takes it back.
    ++in_flight_;
  }

  [[nodiscard]] double seconds_of(const Instruction& instruction) const {
    constexpr double overhead = 2e-5;
    return is_fence(instruction) ? 0 : overhead + plan_.effort_of(instruction);
  }

  static Item& item_of(void* argument) { return static_cast<Item&>(*static_cast<Ticket*>(argument)); }

  /// The instructions carry addresses, so StarPU is to order the handles and never to fetch them.
  static starpu_codelet& describe_codelet(starpu_codelet& codelet) {
    starpu_codelet_init(&codelet);
    codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    codelet.specific_nodes = 1;
    std::fill(std::begin(codelet.nodes), std::end(codelet.nodes), STARPU_SPECIFIC_NODE_NONE);
    return codelet;
  }

  /// StarPU starts every kernel and copy through this function.
  static void run(void** /*buffers*/, void* argument) {
    Item& item = item_of(argument);
    StarpuExecutor& self = *item.executor;
    item.worker = starpu_worker_get_id();
    item.start = Clock::now();
    // Earlier instructions still run, so the error that is reported does not depend on timing.
    if (item.sequence >= self.first_failed_ || is_fence(item.instruction)) return;
    try {
      self.options_.cancellation.check();
      if (item.route.on_gpu()) {
        self.settle_near(item.route.gpu);
        self.memory_.value().queue_on_gpu(item.instruction, current_stream(),
                                          self.scheduler_.post_of(item.worker).index);
      } else if (item.route.lane == Lane::network) {
        const Binding& place = item.instruction.bindings.front();
        self.network_->start(item.instruction.message, place.access, self.memory_.value().on_host(place));
      } else {
        host::confine_blas_to_this_thread();
        self.memory_.value().run_on_core(item.instruction);
      }
      item.ran = true;
    } catch (...) {
      self.note_failure(item);
    }
  }

  /// Moves the calling thread to its GPU's NUMA node. Once is enough, since that thread drives all the
  /// streams of one GPU, and ends with the run.
  void settle_near(int gpu) const {
    thread_local bool is_settled = false;
    if (plan_.residency.gpus > 1 && !std::exchange(is_settled, true))
      run_near_gpu(plan_.workers.gpu_ids[gpu]);
  }

  /// This runs before any dependent instruction, which would read rubbish after a fault of the GPU.
  static void check_gpu(void* argument) {
    Item& item = item_of(argument);
    try {
      cuda::check_health(current_stream());
      if (item.ran) item.executor->memory_.value().conclude(item.instruction);
    } catch (...) {
      item.executor->note_failure(item);
    }
  }

  void note_failure(const Item& item) {
    const std::lock_guard lock(mutex_);
    if (item.sequence >= first_failed_) return;
    error_ = item.route.on_gpu() && plan_.residency.gpus > 1
                 ? naming_gpu(plan_.workers.gpu_ids[item.route.gpu], std::current_exception())
                 : std::current_exception();
    first_failed_ = item.sequence;
  }

  static cuda::Stream current_stream() {
#ifdef STARPU_USE_CUDA
    return starpu_cuda_get_local_stream();
#else
    return nullptr;
#endif
  }

  static void finish(void* argument) {
    std::unique_ptr<Item> item(&item_of(argument));
    StarpuExecutor& self = *item->executor;
    item->end = Clock::now();
    self.scheduler_.task_finished(item->route);
    const std::lock_guard lock(self.mutex_);
    // On a stream, an instruction starts when the one before it ends, however early it was queued.
    item->start =
        std::clamp(std::exchange(self.worker_free_since_[item->worker], item->end), item->start, item->end);
    self.finished_.push_back(std::move(item));
    self.progress_.notify_one();
  }

  /// Collects finished instructions until `enough` holds. After a failure it collects all, and then throws.
  template <class Predicate>
  void collect_until(Predicate enough) {
    collect(false);
    // A message may never find its peer after a failure.
    while (in_flight_ > 0 && (first_failed_ != none ? !network_ : !enough())) collect(true);
    if (first_failed_ == none) return;
    const std::lock_guard lock(mutex_);
    std::rethrow_exception(error_);
  }

  void collect(bool wait) {
    std::vector<std::unique_ptr<Item>> items;
    {
      std::unique_lock lock(mutex_);
      if (wait) progress_.wait_for(lock, std::chrono::milliseconds(50), [&] { return !finished_.empty(); });
      items.swap(finished_);
    }
    if (const auto* heartbeat = options_.cancellation.heartbeat) (*heartbeat)();
    in_flight_ -= std::ssize(items);
    for (const auto& item : items) {
      handles_.release(item->buffers);
      seconds_ahead_ -= seconds_of(item->instruction);
      if (item->ran) options_.on_completion({item->instruction, item->worker, item->start, item->end});
    }
    // No worker may be running, so this thread checks for a stop itself.
    if (network_ && first_failed_ == none) options_.cancellation.check();
  }

  ExecutorOptions options_;
  const Plan& plan_;
  host::BlasThreads blas_threads_{1};
  starpu_codelet core_codelet_{};
  starpu_codelet gpu_codelet_{};
  Scheduler scheduler_;
  StarpuSession session_;
  std::optional<RunMemory> memory_;
  DataHandles handles_;
  std::unique_ptr<Network> network_;

  // Only the submitting thread uses these members.
  Index submitted_ = 0;
  Index in_flight_ = 0;
  double seconds_ahead_ = 0;

  // The workers share these members with it.
  std::vector<Clock::time_point> worker_free_since_;
  std::mutex mutex_;
  std::condition_variable progress_;
  std::vector<std::unique_ptr<Item>> finished_;
  std::atomic<Index> first_failed_ = none;
  std::exception_ptr error_;
};

}  // namespace

std::unique_ptr<Executor> start_starpu_executor(const Plan& plan, ExecutorOptions options) {
  return std::make_unique<StarpuExecutor>(plan, std::move(options));
}

int starpu_gpu_limit() { return STARPU_MAXCUDADEVS; }

std::string describe_starpu() {
  int major = 0;
  int minor = 0;
  int release = 0;
  starpu_get_version(&major, &minor, &release);
  return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace outcore
