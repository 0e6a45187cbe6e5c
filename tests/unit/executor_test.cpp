#include "execute/executor.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <semaphore>

namespace outcore::test {
namespace {

struct Call {
  std::function<void()> body;

  static constexpr KernelTraits traits{.name = "call", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& /*device*/, TileView /*tile*/) const { body(); }
};

TEST(Executor, BuffersThatReplaceOneWaitForItButNotForEachOther) {
  constexpr Bytes piece = 256;
  Plan plan{.workers = {.cpu = 3, .window = 16}};
  plan.residency.host.capacity = plan.tally.host_extent = 4 * piece;
  const MatrixLayout matrix{.shape = {1, 1}};
  std::promise<void> all_submitted;
  std::atomic<bool> old_is_done = false;
  std::binary_semaphore last_has_run(0);
  const auto executor = start_starpu_executor(plan, {.on_completion = [](const Completion& /*done*/) {}});
  const auto push = [&](Buffer buffer, std::vector<BufferId> overwrites, std::function<void()> body) {
    Instruction task{.kernel = erase(Call{std::move(body)}),
                     .bindings = {{{&matrix}, Access::write, {Tier::host}, buffer}}};
    task.overwrites = std::move(overwrites);
    executor->push(std::move(task));
  };

  push({0, 3 * piece, 1}, {}, [&] {
    all_submitted.get_future().wait();
    old_is_done = true;
  });
  push({0, piece, 2}, {1}, [&] { EXPECT_TRUE(old_is_done); });
  push({piece, piece, 3}, {1}, [&] { EXPECT_TRUE(last_has_run.try_acquire_for(std::chrono::seconds(30))); });
  push({2 * piece, piece, 4}, {1}, [&] {
    EXPECT_TRUE(old_is_done);
    last_has_run.release();
  });
  all_submitted.set_value();
  executor->drain();
}

}  // namespace
}  // namespace outcore::test
