#include "interpreter.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace nb = nanobind;

namespace outcore::python {
namespace {

/// The exit waits this long for a call that is in a long task, or in a callback that blocks.
constexpr std::chrono::seconds patience{2};

struct Calls {
  std::atomic<int> running = 0;
  std::stop_source stop;
  std::atomic<std::thread::id> exiting_thread;
};

// `calls` is never deleted, since a thread may use it while the process ends. A forked child gets a new one.
Calls* calls = new Calls;  // NOLINT(bugprone-throwing-static-initialization)

[[noreturn]] void sleep_for_good() {
  for (;;) pause();
}

/// Runs a step of Python's C interface, which throws nothing. So an unwinding is Python ending the thread.
template <class Step>
auto unless_ended(Step step) {
  struct Sentry {
    bool has_returned = false;
    ~Sentry() {
      if (!has_returned) sleep_for_good();
    }
  } sentry;
  const auto result = step();
  sentry.has_returned = true;
  return result;
}

/// The libraries' destructors would pull their state from under a call that is still running.
void leave_at_once_if_running(int status, void* /*unused*/) {
  if (calls->running <= 0) return;
  std::ignore = std::fflush(nullptr);
  _exit(status);
}

void stop_calls() {
  calls->exiting_thread = std::this_thread::get_id();
  if (calls->running <= 0) return;
  const nb::gil_scoped_release unlock;
  calls->stop.request_stop();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (calls->running > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (calls->running > 0) on_exit(leave_at_once_if_running, nullptr);
}

bool is_left_behind() {
  const std::thread::id exiting = calls->exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

}  // namespace

void without_gil(const std::function<void(std::stop_token)>& body) {
  // The GIL orders these lines with stop_calls(), so no call starts unseen.
  const bool may_start = !is_left_behind();
  const bool is_exiting = calls->exiting_thread.load() == std::this_thread::get_id();
  if (may_start) ++calls->running;
  PyThreadState* const state = PyEval_SaveThread();
  if (!may_start) sleep_for_good();
  std::exception_ptr thrown;
  try {
    body(is_exiting ? std::stop_token() : calls->stop.get_token());
  } catch (...) {
    thrown = std::current_exception();
  }
  --calls->running;
  if (is_left_behind()) sleep_for_good();
  unless_ended([&] {
    PyEval_RestoreThread(state);
    return true;
  });
  if (thrown) std::rethrow_exception(thrown);
}

GilHolder::GilHolder() : state_(unless_ended(PyGILState_Ensure)) {}

GilHolder::~GilHolder() {
  unless_ended([this] {
    PyGILState_Release(state_);
    return true;
  });
}

nb::object call_back(nb::handle function, const nb::tuple& arguments) {
  PyObject* const result = unless_ended([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void stop_calls_at_exit() {
  pthread_atfork(nullptr, nullptr, [] { calls = new Calls; });
  // Other exit handlers may still need their threads. Python drops a handler's arguments only after all
  // handlers have run, so the work is left to an argument's destructor.
  static bool has_run = false;
  const nb::capsule last(&has_run, [](void* /*unused*/) noexcept {
    if (has_run) stop_calls();
  });
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle /*last*/) { has_run = true; }), last);
}

}  // namespace outcore::python
