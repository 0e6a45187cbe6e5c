#pragma once

#include <atomic>

#include "outcore/error.hpp"

namespace outcore {

/// Watches a flag that another thread, or a signal handler, sets to stop the work.
struct Cancellation {
  const std::atomic<bool>* requested = nullptr;

  void check() const {
    if (requested != nullptr && *requested) throw Error(ErrorKind::cancelled, "stopped on request");
  }
};

}  // namespace outcore
