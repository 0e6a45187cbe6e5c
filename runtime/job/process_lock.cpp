#include "job/process_lock.hpp"

#include <unistd.h>

#include <chrono>
#include <mutex>

#include "support/fail.hpp"

namespace outcore {
namespace {

std::timed_mutex turn;
std::atomic<pid_t> holder = 0;
thread_local int callbacks = 0;

}  // namespace

ProcessLock::ProcessLock(Cancellation cancellation) {
  if (callbacks > 0) {
    fail(ErrorKind::usage,
         "a callback cannot call Outcore, which is waiting for it: compute what it needs beforehand");
  }
  // The wait uses the system clock, since ThreadSanitizer misses a lock that waits by the steady one.
  while (!turn.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20))) {
    if (const pid_t process = holder; process != 0 && process != getpid()) {
      fail(ErrorKind::usage,
           "this process was forked during a run, and cannot start another: spawn it instead");
    }
    cancellation.check();
  }
  holder = getpid();
}

ProcessLock::~ProcessLock() {
  holder = 0;
  turn.unlock();
}

InsideCallback::InsideCallback() { ++callbacks; }

InsideCallback::~InsideCallback() { --callbacks; }

}  // namespace outcore
