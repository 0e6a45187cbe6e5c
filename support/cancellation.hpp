#pragma once

#include <atomic>
#include <functional>

#include "outcore/error.hpp"

namespace outcore {

/// Something outside a piece of work that can fail, and so make the work pointless.
class FailureWatch {
 public:
  virtual ~FailureWatch() = default;
  /// Throws if it has failed. Any thread may call this, and often.
  virtual void check() const {}
};

/// Watches a flag that another thread, or a signal handler, sets to stop the work.
struct Cancellation {
  const std::atomic<bool>* requested = nullptr;
  /// Each check calls this first, on whichever thread, so that it can look for a reason to set the flag.
  const std::function<void()>* heartbeat = nullptr;
  const FailureWatch* peers = nullptr;  ///< The failure of another rank stops the work too.

  void check() const {
    if (heartbeat != nullptr) (*heartbeat)();
    if (requested != nullptr && *requested) throw Error(ErrorKind::cancelled, "stopped on request");
    if (peers != nullptr) peers->check();
  }
};

}  // namespace outcore
