#pragma once

#include "support/cancellation.hpp"

namespace outcore {

/// StarPU and OpenBLAS's thread count are one per process, so runs take turns. This waits for one, and holds
/// it.
class ProcessLock {
 public:
  explicit ProcessLock(Cancellation cancellation);
  ProcessLock(const ProcessLock&) = delete;
  ProcessLock& operator=(const ProcessLock&) = delete;
  ~ProcessLock();
};

/// Marks the thread as running a caller's code on behalf of a run. A run from there would wait for ever.
class InsideCallback {
 public:
  InsideCallback();
  InsideCallback(const InsideCallback&) = delete;
  InsideCallback& operator=(const InsideCallback&) = delete;
  ~InsideCallback();
};

}  // namespace outcore
