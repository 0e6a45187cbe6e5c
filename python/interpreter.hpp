#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <stop_token>

// Passing between Python and the library, in a way that survives the interpreter's exit.
//
// Once Python is exiting, it ends any other thread that asks for the GIL by unwinding its stack, which
// the library's frames do not survive. Here such a thread sleeps for good instead, as it does from
// Python 3.14 on.

namespace outcore::python {

/// Runs `body` without the GIL. Its token asks it to stop when the interpreter exits.
void without_gil(const std::function<void(std::stop_token)>& body);

/// Holds the GIL, on any thread.
class GilHolder {
 public:
  GilHolder();
  GilHolder(const GilHolder&) = delete;
  GilHolder& operator=(const GilHolder&) = delete;
  ~GilHolder();

 private:
  PyGILState_STATE state_;
};

/// Calls Python code, with the GIL held.
nanobind::object call_back(nanobind::handle function, const nanobind::tuple& arguments);

/// Has the exit of the interpreter stop the calls that daemon threads are in, and wait for them.
void stop_calls_at_exit();

}  // namespace outcore::python
