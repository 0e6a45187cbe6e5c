#pragma once

#include <atomic>
#include <functional>

#include "support/ranks.hpp"

namespace outcore {

/// Watches a flag that another thread, or a signal handler, sets to stop the work.
struct Cancellation {
  const std::atomic<bool>* requested = nullptr;
  /// Called first by each check, on whichever thread: a chance to look for a reason to set the flag.
  const std::function<void()>* heartbeat = nullptr;
  const Ranks* ranks = &Ranks::alone();  ///< the failure of any stops the work too

  void check() const {
    if (heartbeat != nullptr) (*heartbeat)();
    if (requested != nullptr && *requested) throw Error(ErrorKind::cancelled, "stopped on request");
    ranks->check();
  }
};

}  // namespace outcore
