#include "apps/run_log.hpp"

#include <unistd.h>

#include <iostream>

#include "io/formats.hpp"

namespace outcore::cli {

namespace fs = std::filesystem;

std::vector<fs::path> files_of(const Job& job) {
  std::vector<fs::path> files;
  for_each_input(job, [&](const InputRef& input) { files.push_back(file_of(input.name)); });
  for (const auto& [key, destination] : job.outputs) {
    if (destination.file) files.push_back(file_of(*destination.file));
  }
  return files;
}

RunLog::RunLog(const Request& request, std::vector<fs::path> taken, Cancellation cancellation,
               const Ranks& ranks)
    : quiet_(request.quiet), has_terminal_(isatty(STDERR_FILENO) != 0), cancellation_(cancellation) {
  if (!ranks.is_first()) return;
  // A result may replace an input; a report or a trace would only destroy it.
  for (const auto& [option, path] :
       {std::pair{"--report", request.report}, std::pair{"--trace", request.trace}}) {
    if (!path) continue;
    for (const fs::path& other : taken) {
      if (same_file(*path, other))
        fail(ErrorKind::usage, "{} {} would overwrite a file that this run uses: choose another name", option,
             path->string());
    }
    taken.push_back(*path);
  }
  if (request.report) report_file_.emplace(*request.report);
  if (request.trace && !request.job.dry_run) trace_.emplace(trace_file_.emplace(*request.trace));
}

void RunLog::show(const std::string& label, std::string_view phase, double fraction,
                  std::string_view activity) {
  if (quiet_ || !has_terminal_) return;
  if (std::exchange(phase_, phase) != phase || !bar_) bar_.emplace(label);
  bar_->update(fraction, activity);
}

Hooks RunLog::follow(const std::string& label) {
  stage_ = {};
  Hooks hooks{.cancellation = cancellation_};
  if (!quiet_)
    hooks.notify = [](const std::string& note) { std::cerr << "outcore: note: " << in_flags(note) << '\n'; };
  hooks.warn = [](const std::string& text) { std::cerr << "outcore: warning: " << in_flags(text) << '\n'; };
  hooks.on_pass = [this, label](std::string_view activity, double fraction) {
    show(label, activity, fraction, activity);
  };
  hooks.on_completion = [this, label](const Completion& done, double fraction) {
    if (trace_) trace_->add(done);
    if (!done.instruction.stage.empty()) stage_ = done.instruction.stage;
    show(label, {}, fraction, stage_.empty() ? name_of(done.instruction) : stage_);
  };
  return hooks;
}

std::vector<PendingFile*> RunLog::close(const std::string& report) {
  clear_bar();
  if (trace_) trace_->close();
  if (report_file_) report_file_->append(report);
  return {trace_file_ ? trace_file_->finish() : nullptr, report_file_ ? report_file_->finish() : nullptr};
}

}  // namespace outcore::cli
