#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <new>

#include "apps/actions.hpp"
#include "apps/command_line.hpp"
#include "outcore/error.hpp"

namespace {

std::atomic<bool> cancel = false;
volatile std::sig_atomic_t caught_signal = 0;

/// The first signal stops the run in good order; a second one of its kind stops the process.
void handle_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) {
    caught_signal = signal;
    cancel = true;
  };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);  // as under nohup
  }
  std::signal(SIGXFSZ, SIG_IGN);  // the write then fails, with a message
}

int exit_status(outcore::ErrorKind kind) {
  using outcore::ErrorKind;
  switch (kind) {
    case ErrorKind::usage: return 2;
    case ErrorKind::input: return 3;
    case ErrorKind::numerical: return 4;
    case ErrorKind::resources: return 5;
    case ErrorKind::cancelled: return 128 + caught_signal;
    case ErrorKind::internal: break;
  }
  return 1;
}

int complain(outcore::ErrorKind kind, const char* message) {
  std::cerr << "outcore: " << message << '\n';
  return exit_status(kind);
}

int run_command_line(int argc, char** argv) {
  using namespace outcore;
  try {
    handle_signals();
    const auto parsed = cli::parse_command_line({argv + 1, argv + argc});
    if (const auto* answer = std::get_if<cli::Answer>(&parsed)) {
      std::cout << answer->text;
    } else {
      cli::carry_out(std::get<Request>(parsed), {&cancel});
    }
    return std::cout.flush() ? 0 : complain(ErrorKind::resources, "cannot write to standard output");
  } catch (const Error& error) {
    return complain(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    return complain(ErrorKind::resources, "out of host memory: lower --host-memory");
  } catch (const std::exception& error) {
    return complain(ErrorKind::internal, error.what());
  }
}

}  // namespace

// The libraries' destructors are skipped: CUDA's are slow, and OpenBLAS's waits for ever for a thread of its
// own that could not get its buffer under `ulimit -v`.
int main(int argc, char** argv) { std::quick_exit(run_command_line(argc, argv)); }
