#include "apps/actions.hpp"

#include <iostream>

#include "apps/run_log.hpp"
#include "apps/signals.hpp"
#include "apps/summaries.hpp"
#include "io/formats.hpp"
#include "job/doctor.hpp"
#include "job/run.hpp"

namespace outcore::cli {
namespace {

void run_job(const Request& request, Cancellation cancellation, const Ranks& ranks) {
  if (request.job.checkpoint) wait_for_saves();
  RunLog log(request, files_of(request.job), cancellation, ranks);
  Hooks hooks = log.follow(request.job.command);
  hooks.before_publishing = [&](const RunRecord& record, std::vector<PendingFile*>& files) {
    files = log.close(to_json(record, Spelling::flags));
  };
  const RunRecord record = run(request.job, hooks, ranks);
  for (const std::string& warning : record.warnings) hooks.warn(warning);
  const bool has_result_on_stdout =
      !record.dry_run && std::ranges::any_of(record.results, [](const RunRecord::Result& result) {
        return result.file == standard_stream;
      });
  if (!request.quiet)
    (has_result_on_stdout ? std::cerr : std::cout)
        << (record.dry_run ? summarize_plan(record) : summarize_run(record));
}

void show_info(const Job& job, Cancellation cancellation) {
  if (job.inputs.size() != 1) fail(ErrorKind::usage, "info takes 1 input, and got {}", job.inputs.size());
  PassContext pass = choose_pass_context({}, cancellation);
  pass.warn = [](const std::string& doubt) { std::cerr << "outcore: warning: " << in_flags(doubt) << '\n'; };
  std::cout << summarize_source(open_source(job.inputs.front().name, job.files, pass)->info());
}

void run_doctor(const Job& job, Cancellation cancellation) {
  if (!job.inputs.empty()) fail(ErrorKind::usage, "doctor takes no input");
  int failures = 0;
  examine_machine(job.limits, [&](const Finding& finding) {
    cancellation.check();
    failures += finding.status == Finding::Status::failure ? 1 : 0;
    std::cout << in_flags(summarize_finding(finding)) << std::flush;
  });
  if (failures > 0) fail(ErrorKind::resources, "{} of the checks failed", failures);
}

}  // namespace

void carry_out(const Request& request, Cancellation cancellation, const Ranks& ranks) {
  const std::string& command = request.job.command;
  if (command == "run") return run_batch(request, cancellation, ranks);
  if (command != "info" && command != "doctor") return run_job(request, cancellation, ranks);
  if (ranks.is_first()) (command == "info" ? show_info : run_doctor)(request.job, cancellation);
}

}  // namespace outcore::cli
