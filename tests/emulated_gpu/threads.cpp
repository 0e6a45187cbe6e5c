#include "tests/emulated_gpu/threads.hpp"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

// Other threads run inside a function with this attribute, so its callers must assume nothing about it.
#ifdef __clang__
#define OPAQUE gnu::noinline
#else
#define OPAQUE gnu::noipa
#endif

namespace emulated {
namespace {

constexpr unsigned warp_size = 32;

enum class State { finished, ready, at_warp_barrier, at_block_barrier };

struct Copy {
  const void* from;
  void* to;
  std::size_t bytes;
};

/// A place to resume at. The built-in jumps use it, because swapcontext makes a system call at each switch.
using Place = std::array<void*, 5>;

struct Thread {
  Place place{};
  bool is_started = false;
  State state = State::finished;
  unsigned exchanges = 0;
  std::vector<Copy> copies;
  std::array<char, std::size_t{32} * 1024> stack{};
};

std::array<Thread, 1024> pool;
std::array<Offers, 2> offers;  // of the running warp; in turn, so that one barrier serves an exchange
Place scheduler;
const std::function<void()>* current_kernel = nullptr;

[[OPAQUE, noreturn]] void jump_to(Place& place) { __builtin_longjmp(place.data(), 1); }

[[OPAQUE]] void switch_between(Place& own, Place& other) {
  if (__builtin_setjmp(own.data()) == 0) jump_to(other);
}

void stop_at(State state) {
  Thread& thread = pool[thread_index.x];
  thread.state = state;
  switch_between(thread.place, scheduler);
}

/// Gives the thread a fresh stack, on which it runs one kernel after another.
[[OPAQUE]] void enter(Thread& thread) {
  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
  makecontext(
      &context,
      +[] {
        for (;;) {
          stop_at(State::finished);
          (*current_kernel)();
        }
      },
      0);
  if (__builtin_setjmp(scheduler.data()) == 0) setcontext(&context);
}

/// A thread that an error has left in the middle of a kernel starts afresh.
void start(Thread& thread) {
  if (!std::exchange(thread.is_started, true) || thread.state != State::finished) enter(thread);
  thread.state = State::ready;
  thread.exchanges = 0;
}

/// Until it meets a barrier of the block, or ends.
State run_warp(unsigned warp) {
  const unsigned first = warp * warp_size;
  while (pool[first].state != State::finished) {
    for (thread_index.x = first; thread_index.x < first + warp_size; ++thread_index.x) {
      switch_between(scheduler, pool[thread_index.x].place);
      if (pool[thread_index.x].state != pool[first].state)
        throw std::logic_error("a warp splits at a barrier");
    }
    if (pool[first].state == State::at_block_barrier) break;
  }
  return pool[first].state;
}

template <class R>
void defer_copy(const R& from, R& to) {
  to = std::numeric_limits<R>::quiet_NaN();
  pool[thread_index.x].copies.push_back({&from, &to, sizeof(R)});
}

}  // namespace

void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel) {
  if (blocks == 0 || threads % warp_size != 0 || threads > pool.size())
    throw std::logic_error("a GPU refuses this launch");
  static std::minstd_rand engine;
  current_kernel = &kernel;
  grid_size.x = blocks;
  block_size.x = threads;
  std::vector<unsigned> warps(threads / warp_size);
  std::iota(warps.begin(), warps.end(), 0);

  for (block_index.x = 0; block_index.x < blocks; ++block_index.x) {
    for (thread_index.x = 0; thread_index.x < threads; ++thread_index.x) start(pool[thread_index.x]);
    for (bool running = true; running;) {
      running = false;
      std::shuffle(warps.begin(), warps.end(), engine);
      for (const unsigned warp : warps) running = run_warp(warp) != State::finished || running;
    }
  }
}

void synchronize_block() { stop_at(State::at_block_barrier); }

const Offers& share(const Offer& own) {
  Offers& all = offers.at(pool[thread_index.x].exchanges++ % 2);
  all.at(thread_index.x % warp_size) = own;
  stop_at(State::at_warp_barrier);
  return all;
}

double exchange(double value, int lane) { return share({value}).at(lane).front(); }

void start_copy(const float& from, float& to) { defer_copy(from, to); }

void start_copy(const double& from, double& to) { defer_copy(from, to); }

void finish_copies() {
  for (const auto& [from, to, bytes] : std::exchange(pool[thread_index.x].copies, {}))
    std::memcpy(to, from, bytes);
}

}  // namespace emulated
