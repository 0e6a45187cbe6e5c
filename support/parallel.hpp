#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "outcore/types.hpp"

namespace outcore {

/// Calls body(0) … body(count − 1), started in that order, on up to `threads` threads. For work outside a
/// graph, and for the tasks beside which the graph has nothing to run.
template <class Body>
void parallel_for(Index count, int threads, Body body) {
  std::atomic<Index> next = 0;
  const auto work = [&] {
    for (Index item = next++; item < count; item = next++) body(item);
  };
  std::vector<std::future<void>> helpers;
  for (Index helper = 1; helper < std::min<Index>(threads, count); ++helper) {
    // If no thread can be started, the helper is deferred, and finds the work done.
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (auto& helper : helpers) helper.get();
}

}  // namespace outcore
