#pragma once

#include "support/ranks.hpp"

namespace outcore::cli {

/// From now on SIGINT, SIGTERM, SIGHUP and SIGUSR1 set the returned flag, and the run stops in good order. If
/// it has not after a few seconds, as in one long task, the process ends; so it does at a second signal of
/// the same kind. SIGUSR1 is the one that mpirun passes on without a SIGKILL.
Cancellation handle_signals(const Ranks& ranks);

/// Lifts that time limit, for a run that saves a checkpoint first.
void wait_for_saves();

/// The exit status of a run that a signal has stopped.
int signal_status();

}  // namespace outcore::cli
