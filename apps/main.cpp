#include <cstdlib>
#include <iostream>
#include <new>

#include "apps/actions.hpp"
#include "apps/command_line.hpp"
#include "apps/signals.hpp"
#include "outcore/error.hpp"

namespace {

int exit_status(outcore::ErrorKind kind) {
  using outcore::ErrorKind;
  switch (kind) {
    case ErrorKind::usage: return 2;
    case ErrorKind::input: return 3;
    case ErrorKind::numerical: return 4;
    case ErrorKind::resources: return 5;
    case ErrorKind::cancelled: return outcore::cli::signal_status();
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
    const Cancellation cancellation = cli::handle_signals();
    const auto parsed = cli::parse_command_line({argv + 1, argv + argc});
    if (const auto* answer = std::get_if<cli::Answer>(&parsed)) {
      std::cout << answer->text;
    } else {
      cli::carry_out(std::get<Request>(parsed), cancellation);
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
