#pragma once

#include "apps/progress_bar.hpp"
#include "apps/trace.hpp"
#include "job/run.hpp"

namespace outcore::cli {

/// Returns the files that a job reads or writes.
std::vector<std::filesystem::path> files_of(const Job& job);

/// All that a command tells of its jobs: notes, the progress bar, the trace and the report.
class RunLog {
 public:
  /// Refuses to write over any of the `taken` files.
  RunLog(const Request& request, std::vector<std::filesystem::path> taken, Cancellation cancellation,
         const Ranks& ranks);

  /// Returns the hooks for the next job, which the progress bar calls `label`.
  Hooks follow(const std::string& label);
  void clear_bar() { bar_.reset(); }

  /// Writes the files, and returns them to be published.
  std::vector<PendingFile*> close(const std::string& report);

 private:
  void show(const std::string& label, std::string_view phase, double fraction, std::string_view activity);

  bool quiet_;
  bool has_terminal_;
  Cancellation cancellation_;
  std::optional<TextOutput> report_file_;
  std::optional<TextOutput> trace_file_;
  std::optional<Trace> trace_;
  std::optional<ProgressBar> bar_;
  std::string_view phase_;  // Each phase has a bar of its own.
  std::string_view stage_;
};

}  // namespace outcore::cli
