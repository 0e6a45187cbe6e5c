#include "apps/journal.hpp"

#include <unistd.h>

#include <iostream>

#include "api/keys.hpp"
#include "io/formats.hpp"

namespace outcore::cli {

namespace fs = std::filesystem;

std::vector<fs::path> files_of(const Job& job) {
  std::vector<fs::path> files;
  for_each_input(job, [&](const Origin& input) { files.push_back(file_of(input.name)); });
  for_each_output(job, [&](const Option& /*option*/, const Destination& destination) {
    if (destination.file) files.push_back(file_of(*destination.file));
  });
  return files;
}

Journal::Journal(const Request& request, std::vector<fs::path> taken, Cancellation cancellation)
    : quiet_(request.quiet), has_terminal_(isatty(STDERR_FILENO) != 0), cancellation_(cancellation) {
  if (!cancellation.ranks->is_first()) return;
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

void Journal::show(const std::string& label, std::string_view phase, double fraction,
                   std::string_view activity) {
  if (quiet_ || !has_terminal_) return;
  if (std::exchange(phase_, phase) != phase || !bar_) bar_.emplace(label);
  bar_->update(fraction, activity);
}

Hooks Journal::follow(const std::string& label) {
  stage_ = {};
  Hooks hooks{.cancellation = cancellation_};
  if (!quiet_) hooks.notify = [](const std::string& note) { std::cerr << "outcore: note: " << note << '\n'; };
  hooks.warn = [](const std::string& text) { std::cerr << "outcore: warning: " << text << '\n'; };
  hooks.on_pass = [this, label](std::string_view activity, double fraction) {
    show(label, activity, fraction, activity);
  };
  hooks.on_completion = [this, label](const Completion& done, double fraction) {
    if (trace_) trace_->add(done);
    if (!done.command.stage.empty()) stage_ = done.command.stage;
    show(label, {}, fraction, stage_.empty() ? name_of(done.command) : stage_);
  };
  return hooks;
}

std::vector<PendingFile*> Journal::close(const std::string& report) {
  clear_bar();
  if (trace_) trace_->close();
  if (report_file_) report_file_->append(report);
  return {trace_file_ ? trace_file_->finish() : nullptr, report_file_ ? report_file_->finish() : nullptr};
}

}  // namespace outcore::cli
