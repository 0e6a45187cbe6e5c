#pragma once

#include <optional>

#include "api/commands.hpp"
#include "api/run.hpp"
#include "apps/progress_bar.hpp"
#include "apps/trace.hpp"

namespace outcore::cli {

/// The files that a job reads or writes.
std::vector<std::filesystem::path> files_of(const Job& job);

/// All that a command tells of its jobs: notes, the progress bar, the trace and the report.
class Journal {
 public:
  /// Refuses to write over any of the `taken` files.
  Journal(const Request& request, std::vector<std::filesystem::path> taken, Cancellation cancellation);

  /// For the next job. The progress bar calls it `label`.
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
  std::string_view phase_;  // each has a bar of its own
  std::string_view stage_;
};

}  // namespace outcore::cli
