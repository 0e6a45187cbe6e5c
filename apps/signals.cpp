#include "apps/signals.hpp"

#include <unistd.h>

#include <csignal>

#include "support/pending_file.hpp"

namespace outcore::cli {
namespace {

constexpr unsigned grace_seconds = 2;  // Freeing a large run's memory takes a few more.

std::atomic<bool> cancel = false;
std::atomic<bool> is_patient = false;
std::atomic<bool> has_peers = false;
std::atomic<bool> is_silent = false;
std::atomic<int> caught_signal = 0;

void end_now(int /*alarm*/) {
  constexpr std::string_view message = "outcore: stopped on request\n";
  PendingFile::remove_temporary_names();
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), is_silent ? 0 : message.size());
  _exit(signal_status());
}

void on(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(signal, &action, nullptr);
}

void request_stop(int signal) {
  caught_signal = signal;
  cancel = true;
  if (has_peers && signal != SIGUSR1)
    PendingFile::remove_temporary_names();  // A launcher's SIGKILL follows at once.
  if (is_patient) return;
  on(SIGALRM, end_now);
  alarm(grace_seconds);
}

}  // namespace

Cancellation handle_signals(const Ranks& ranks) {
  has_peers = ranks.count() > 1;
  is_silent = !ranks.is_first();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) {
    struct sigaction inherited {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) on(signal, request_stop);  // A signal that nohup ignores stays so.
  }
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, with a message.
  return {&cancel};
}

void wait_for_saves() { is_patient = true; }

int signal_status() { return 128 + caught_signal; }

}  // namespace outcore::cli
