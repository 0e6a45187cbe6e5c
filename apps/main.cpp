#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <new>

#include "apps/actions.hpp"
#include "apps/command_line.hpp"
#include "apps/signals.hpp"
#include "execute/mpi/join.hpp"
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
  std::cerr << "outcore: " << outcore::in_flags(message) << '\n';
  return exit_status(kind);
}

template <class Body>
int status_of(Body body) {
  using namespace outcore;
  try {
    body();
    return 0;
  } catch (const Error& error) {
    return complain(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    return complain(ErrorKind::resources, "out of host memory: lower --host-memory");
  } catch (const std::exception& error) {
    return complain(ErrorKind::internal, error.what());
  }
}

void run_command_line(const std::vector<std::string>& arguments, const outcore::Ranks& ranks) {
  using namespace outcore;
  const Cancellation cancellation = cli::handle_signals(ranks);
  const auto parsed = cli::parse_command_line(arguments);
  if (const auto* answer = std::get_if<cli::Answer>(&parsed)) {
    std::cout << answer->text;
  } else {
    cli::carry_out(std::get<Request>(parsed), cancellation, ranks);
  }
  if (ranks.is_first() && !std::cout.flush())
    throw Error(ErrorKind::resources, "cannot write to standard output");
}

/// Runs the command as one of several ranks, of which only the first prints.
int run_as_rank(const std::vector<std::string>& arguments) {
  outcore::cli::handle_signals(outcore::Ranks::alone());  // Starting MPI takes a while.
  std::shared_ptr<const outcore::Ranks> ranks;
  if (const int status = status_of([&] { ranks = outcore::join_world(); }); status != 0) return status;
  if (!ranks->is_first()) {
    std::cout.rdbuf(nullptr);
    std::cerr.rdbuf(nullptr);
  }
  const int status = status_of([&] { ranks->together([&] { run_command_line(arguments, *ranks); }); });
  return std::ranges::max(ranks->join(std::vector{status}));  // A signal may have reached one rank alone.
}

int run(const std::vector<std::string>& arguments) {
  if (outcore::is_one_of_several()) return run_as_rank(arguments);
  return status_of([&] { run_command_line(arguments, outcore::Ranks::alone()); });
}

}  // namespace

// The libraries' destructors are skipped: CUDA's are slow, and OpenBLAS's waits for ever for a thread of its
// own that could not get its buffer under `ulimit -v`.
int main(int argc, char** argv) { std::quick_exit(run({argv + 1, argv + argc})); }
