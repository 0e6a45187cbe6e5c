#include <algorithm>
#include <deque>
#include <unordered_map>

#include "execute/executor.hpp"
#include "kernels/host/openblas.hpp"

namespace outcore {
namespace {

/// Queues the GPU's instructions from the calling thread, in order, and joins its streams by events. The few
/// instructions of the host run on that thread too, once their operands have arrived or their results are
/// needed.
class StreamExecutor final : public Executor {
 public:
  StreamExecutor(const Plan& plan, ExecutorOptions options)
      : options_(std::move(options)),
        plan_(plan),
        memory_(plan, options_.scratch_directory, options_.warm, options_.start_by),
        gpu_(plan.workers.gpu_ids.front()),
        warm_(options_.warm->devices.at(gpu_)),
        free_at_(copy_streams + plan.workers.streams) {
    cuda::select(gpu_);
    while (warm_.streams.size() < free_at_.size())
      warm_.streams.push_back(cuda::make_stream(warm_.streams.size() < copy_streams + urgent_streams));
  }

  StreamExecutor(const StreamExecutor&) = delete;
  StreamExecutor& operator=(const StreamExecutor&) = delete;

  /// After a failure, queued instructions still use the memory.
  ~StreamExecutor() override {
    for (const auto& stream : warm_.streams) {
      try {
        cuda::synchronize(stream.get());
      } catch (const Error&) {  // The run has failed already.
      }
    }
  }

  void push(Instruction instruction) override {
    options_.cancellation.check();
    const auto item = std::make_shared<Item>(Item{std::move(instruction)});
    note_dependencies(item);
    unfinished_.push_back(item);
    seconds_ahead_ += plan_.effort_of(item->instruction);
    if (route_of(item->instruction).on_gpu()) launch(*item);
    const double most_seconds = std::min(options_.seconds_ahead, 0.25);
    while (!unfinished_.empty() && (unfinished_.size() > most_unfinished ||
                                    (unfinished_.size() > 16 && seconds_ahead_ > most_seconds)))
      retire_oldest();
  }

  void drain() override {
    while (!unfinished_.empty()) retire_oldest();
  }

  [[nodiscard]] const RunMemory& memory() const override { return memory_; }

 private:
  static constexpr std::size_t copy_streams = 2;
  static constexpr std::size_t urgent_streams = 2;
  static constexpr std::size_t most_unfinished = 512;

  struct Item {
    Instruction instruction;
    std::vector<std::shared_ptr<Item>> waits_for;
    std::optional<cuda::Event> event;  ///< Only an unfinished instruction of the GPU has one.
    std::size_t stream = 0;
    double modelled_end = 0;
    bool is_done = false;
    Clock::time_point start;
  };

  struct Users {
    std::shared_ptr<Item> writer;
    std::vector<std::shared_ptr<Item>> readers;  ///< These came after the writer.
  };

  void note_dependencies(const std::shared_ptr<Item>& item) {
    const auto wait_for = [&](const std::shared_ptr<Item>& other) {
      if (other && other != item && !other->is_done) item->waits_for.push_back(other);
    };
    const auto use = [&](BufferId buffer, bool exclusive) {
      Users& users = users_[buffer];
      wait_for(users.writer);
      std::erase_if(users.readers, [](const auto& reader) { return reader->is_done; });
      if (!exclusive) return users.readers.push_back(item);
      std::ranges::for_each(users.readers, wait_for);
      users = {item};
    };
    for (const Binding& binding : item->instruction.bindings) use(binding.buffer.id, writes(binding.access));
    for (const BufferId buffer : item->instruction.overwrites) {
      if (users_.contains(buffer)) use(buffer, true);
    }
  }

  /// A stream runs its instructions in order. So each goes where, by the cost model, it can start soonest,
  /// and among such streams to the one that would otherwise idle least.
  [[nodiscard]] std::size_t choose_stream(const Instruction& instruction, double ready) const {
    const Lane lane = route_of(instruction).lane;
    if (lane != Lane::gpu) return lane == Lane::upload ? 0 : 1;
    const std::size_t border = copy_streams + urgent_streams;
    auto first = free_at_.begin() + copy_streams;
    auto end = free_at_.end();
    if (free_at_.size() > border)
      (instruction.kernel->traits().urgent ? end : first) = free_at_.begin() + border;
    const auto cost = [&](double free) { return std::pair{std::max(free, ready), -free}; };
    return std::ranges::min_element(first, end, {}, cost) - free_at_.begin();
  }

  void launch(Item& item) {
    const bool reads_findings = item.instruction.kernel && item.instruction.kernel->traits().reads_findings;
    double ready = 0;
    for (const auto& other : item.waits_for) {
      if (!other->event || reads_findings) complete(*other);
      ready = std::max(ready, other->modelled_end);
    }
    item.stream = choose_stream(item.instruction, ready);
    constexpr double latency = 2e-5;
    free_at_[item.stream] = item.modelled_end =
        std::max(ready, free_at_[item.stream]) + latency + plan_.effort_of(item.instruction);

    auto* const stream = warm_.streams[item.stream].get();
    for (const auto& other : std::exchange(item.waits_for, {})) {
      if (other->event && other->stream != item.stream) other->event->hold_back(stream);
    }
    item.start = Clock::now();
    memory_.queue_on_gpu(item.instruction, stream, static_cast<int>(item.stream - copy_streams));
    if (warm_.events.empty()) warm_.events.emplace_back();
    item.event = std::move(warm_.events.back());
    warm_.events.pop_back();
    item.event->record(stream);
  }

  // NOLINTNEXTLINE(misc-no-recursion): The depth is at most the number of unfinished instructions.
  void complete(Item& item) {
    if (item.is_done) return;
    if (item.event) {
      item.event->wait();
      warm_.events.push_back(std::move(*item.event));
      item.event.reset();
      memory_.conclude(item.instruction);
    } else {
      for (const auto& other : std::exchange(item.waits_for, {})) complete(*other);
      item.start = Clock::now();
      memory_.run_on_core(item.instruction);
      cuda::select(gpu_);  // A source may have selected another GPU.
    }
    item.is_done = true;
  }

  void retire_oldest() {
    const std::shared_ptr<Item> item = std::move(unfinished_.front());
    unfinished_.pop_front();
    options_.cancellation.check();
    complete(*item);
    seconds_ahead_ -= plan_.effort_of(item->instruction);
    // The trace shows when this thread saw an instruction end, which may be later than it did.
    const Clock::time_point start = std::max(item->start, std::exchange(last_end_, Clock::now()));
    options_.on_completion({item->instruction, 0, start, last_end_});
  }

  ExecutorOptions options_;
  const Plan& plan_;
  host::BlasThreads blas_threads_{1};
  RunMemory memory_;
  int gpu_;
  WarmStart::Gpu& warm_;
  std::vector<double> free_at_;  // Each stream finishes its queue at this modelled time.
  std::deque<std::shared_ptr<Item>> unfinished_;
  std::unordered_map<BufferId, Users> users_;
  double seconds_ahead_ = 0;
  Clock::time_point last_end_;
};

}  // namespace

std::unique_ptr<Executor> start_stream_executor(const Plan& plan, ExecutorOptions options) {
  return std::make_unique<StreamExecutor>(plan, std::move(options));
}

}  // namespace outcore
