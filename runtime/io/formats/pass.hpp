#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>

#include "io/source.hpp"
#include "support/parallel.hpp"

namespace outcore {

/// Calls body(0) … body(count − 1) on several threads, with progress and cancellation. Of several failures
/// it throws the first in that order, whatever the timing.
template <class Body>
void run_pass(Index count, int threads, const PassContext& pass, Body body) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<Index> done = 0;
  std::atomic<Index> failed = count;
  std::exception_ptr failure;
  std::mutex mutex;
  parallel_for(count, threads, [&](Index item) {
    if (item > failed) return;
    try {
      pass.cancellation.check();
      body(item);
      const double fraction = static_cast<double>(++done) / static_cast<double>(count);
      if (std::this_thread::get_id() == caller) pass.progress(fraction);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (item > failed) return;
      failed = item;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace outcore
