#include "apps/actions.hpp"

#include <iostream>

#include "api/doctor.hpp"
#include "api/run.hpp"
#include "apps/batch.hpp"
#include "apps/journal.hpp"
#include "apps/signals.hpp"
#include "apps/summaries.hpp"
#include "io/formats.hpp"

namespace outcore::cli {
namespace {

void run_job(const Request& request, Cancellation cancellation) {
  if (request.job.checkpoint) wait_for_saves();
  Journal journal(request, files_of(request.job), cancellation);
  Hooks hooks = journal.follow(request.job.command);
  hooks.before_publishing = [&](const Record& record, std::vector<PendingFile*>& files) {
    files = journal.close(to_json(record));
  };
  const Record record = run(request.job, hooks);
  for (const std::string& warning : record.warnings) hooks.warn(warning);
  if (!request.quiet) std::cout << (record.dry_run ? summarize_plan(record) : summarize_run(record));
}

void show_info(const Job& job, Cancellation cancellation) {
  if (job.inputs.size() != 1) fail(ErrorKind::usage, "info takes 1 input, and got {}", job.inputs.size());
  Allowance allowance = choose_allowance({}, cancellation);
  allowance.warn = [](const std::string& doubt) { std::cerr << "outcore: warning: " << doubt << '\n'; };
  std::cout << summarize_source(open_source(job.inputs.front().name, job.files, allowance)->info());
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
  const std::string& command = request.job.command;
  if (command == "run") return run_batch(request, cancellation);
  if (command != "info" && command != "doctor") return run_job(request, cancellation);
  if (!std::exchange(cancellation.ranks, &Ranks::alone())->is_first()) return;
  (command == "info" ? show_info : run_doctor)(request.job, cancellation);
}

}  // namespace outcore::cli
