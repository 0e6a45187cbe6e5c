#include "apps/actions.hpp"

#include <unistd.h>

#include <iostream>

#include "api/doctor.hpp"
#include "api/run.hpp"
#include "apps/progress_bar.hpp"
#include "apps/summaries.hpp"
#include "apps/trace.hpp"
#include "io/formats.hpp"
#include "support/file.hpp"

namespace outcore::cli {
namespace {

namespace fs = std::filesystem;

/// A result may replace an input; a report or a trace would only destroy it.
void refuse_clashes(const Request& request) {
  const Job& job = request.job;
  std::vector<fs::path> taken(job.inputs.begin(), job.inputs.end());
  for (const auto& file :
       std::initializer_list<std::optional<fs::path>>{job.add, job.metric, job.output, job.vectors}) {
    if (file) taken.push_back(*file);
  }
  for (const auto& [option, path] :
       {std::pair{"--report", request.report}, std::pair{"--trace", request.trace}}) {
    if (!path) continue;
    for (const fs::path& other : taken) {
      if (same_file(*path, other)) {
        fail(ErrorKind::usage, "{} {} would overwrite a file that this run uses: choose another name", option,
             path->string());
      }
    }
    taken.push_back(*path);
  }
}

void run_job(const Request& request, Cancellation cancellation) {
  refuse_clashes(request);
  std::optional<TextOutput> report_file;
  std::optional<TextOutput> trace_file;
  std::optional<Trace> trace;
  std::optional<ProgressBar> bar;
  if (request.report) report_file.emplace(*request.report);
  if (request.trace && !request.job.dry_run) trace.emplace(trace_file.emplace(*request.trace));
  if (!request.quiet && isatty(STDERR_FILENO) != 0) bar.emplace(request.job.command);

  std::string_view stage;
  Hooks hooks{.cancellation = cancellation};
  if (!request.quiet)
    hooks.notify = [](const std::string& note) { std::cerr << "outcore: note: " << note << '\n'; };
  hooks.on_completion = [&](const Completion& done, double fraction) {
    if (trace) trace->add(done);
    if (!done.command.stage.empty()) stage = done.command.stage;
    if (bar) bar->update(fraction, stage.empty() ? name_of(done.command) : stage);
  };
  hooks.before_publishing = [&](const Report& report) {
    bar.reset();
    if (trace) trace->close();
    if (!report_file) return;
    report_file->append(to_json(report));
    report_file->flush();
  };
  const Report report = run(request.job, hooks);

  if (report_file) report_file->finish();
  if (trace_file) trace_file->finish();
  if (!request.quiet) std::cout << (report.dry_run ? summarize_plan(report) : summarize_run(report));
}

void show_info(const Job& job) {
  if (job.inputs.size() != 1) fail(ErrorKind::usage, "info takes 1 input, and got {}", job.inputs.size());
  std::cout << summarize_source(open_source(job.inputs.front(), job.files)->info());
}

void run_doctor(const Job& job, Cancellation cancellation) {
  if (!job.inputs.empty()) fail(ErrorKind::usage, "doctor takes no input");
  int failures = 0;
  examine_machine(job.limits, [&](const Finding& finding) {
    cancellation.check();
    failures += finding.status == Finding::Status::failure ? 1 : 0;
    std::cout << summarize_finding(finding) << std::flush;
  });
  if (failures > 0) fail(ErrorKind::resources, "{} of the checks failed", failures);
}

}  // namespace

void carry_out(const Request& request, Cancellation cancellation) {
  if (request.job.command == "info") return show_info(request.job);
  if (request.job.command == "doctor") return run_doctor(request.job, cancellation);
  run_job(request, cancellation);
}

}  // namespace outcore::cli
