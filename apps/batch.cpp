#include "apps/actions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "apps/batch_ledger.hpp"
#include "apps/batch_results.hpp"
#include "apps/run_log.hpp"
#include "apps/signals.hpp"
#include "io/formats.hpp"
#include "job/options.hpp"

namespace outcore::cli {
namespace {

struct Outcome {
  const BatchJob* job = nullptr;
  std::optional<RunRecord> record;
  std::optional<Error> error;
  std::optional<std::string> earlier_report;  ///< of a job that an earlier run has done

  [[nodiscard]] std::string_view status() const {
    if (record) return record->dry_run ? "planned" : "done";
    if (earlier_report) return "done";
    return error ? "failed" : "skipped";
  }
};

/// A real run finds this by creating the file; the check has to leave the disk alone.
void check_folders(const Job& job) {
  for (const auto& [key, destination] : job.outputs) {
    if (!destination.file) continue;
    const auto folder = std::filesystem::absolute(file_of(*destination.file)).parent_path();
    if (std::error_code error; !std::filesystem::is_directory(folder, error))
      fail(ErrorKind::usage, "cannot write {}: there is no folder {}", destination.file->string(),
           folder.string());
  }
}

/// Runs the jobs in one context. In a check, it only plans each job and goes on after a failure. The check's
/// warnings go into `checked`, so that the real pass does not repeat them.
std::vector<Outcome> run_jobs(const Batch& batch, RunLog& log, std::optional<Ledger>& ledger,
                              const Ranks& ranks, bool check, std::set<std::string>& checked) {
  RuntimeContext context{&ranks};
  BatchResults results(batch);
  if (ledger) ledger->supply(results);
  std::vector<Outcome> outcomes;
  bool stopped = false;
  for (const BatchJob& entry : batch.jobs) {
    Outcome& outcome = outcomes.emplace_back(Outcome{&entry});
    if (ledger) outcome.earlier_report = ledger->report_of(entry);
    if (outcome.earlier_report) continue;
    if (std::optional<Job> job = results.resolve(entry.job); job && !stopped) {
      job->dry_run = check;
      Hooks hooks = log.follow(entry.name);
      if (check && !batch.common.job.dry_run) hooks.notify = Hooks{}.notify;
      hooks.warn = [&, print = hooks.warn](const std::string& warning) {
        const std::string text = fmt::format("{}: {}", entry.place, in_keys(warning));
        if (check ? checked.insert(text).second : !checked.contains(text)) print(text);
      };
      try {
        ranks.together([&] {
          if (check && ranks.is_first()) check_folders(*job);
          outcome.record =
              ledger && !check ? ledger->run(entry, *job, hooks, context) : run(*job, hooks, context);
        });
      } catch (const Error& error) {
        outcome.error.emplace(error.kind(), fmt::format("{}: {}", entry.place, in_keys(error.what())));
        stopped = error.kind() == ErrorKind::cancelled || !(check || batch.common.keep_going);
      }
      log.clear_bar();
      if (outcome.record) std::ranges::for_each(outcome.record->warnings, hooks.warn);
    }
    results.finish(entry, outcome.record ? &*outcome.record : nullptr);
  }
  return outcomes;
}

/// Throws one error for all failed jobs. Its kind is that of the first failure, unless a signal came.
void throw_failures(const std::vector<Outcome>& outcomes) {
  std::optional<ErrorKind> kind;
  std::vector<std::string> messages;
  for (const Outcome& outcome : outcomes) {
    if (!outcome.error) continue;
    if (!kind || outcome.error->kind() == ErrorKind::cancelled) kind = outcome.error->kind();
    messages.emplace_back(outcome.error->what());
  }
  if (kind) fail(*kind, "{}", fmt::join(messages, "\noutcore: "));
}

std::string to_json(const std::vector<Outcome>& outcomes) {
  using Json = nlohmann::ordered_json;
  Json jobs = Json::array();
  for (const Outcome& outcome : outcomes) {
    Json job{
        {"name", outcome.job->name}, {"status", outcome.status()}, {"command", outcome.job->job.command}};
    if (outcome.record) job.update(Json::parse(to_json(*outcome.record, Spelling::keys)));
    if (outcome.earlier_report) {
      job.update(Json::parse(*outcome.earlier_report));
      job["resumed"] = job["done_earlier"] = true;
    }
    if (outcome.error) job["error"] = outcome.error->what();
    jobs.push_back(std::move(job));
  }
  return Json{{"format_version", 1}, {"jobs", jobs}}.dump(2, ' ', false, Json::error_handler_t::replace) +
         '\n';
}

std::string summarize(const std::vector<Outcome>& outcomes) {
  std::size_t width = 3;
  for (const Outcome& outcome : outcomes) width = std::max(width, outcome.job->name.size());
  const auto start = [&](std::string_view name, std::string_view command, std::string_view status) {
    return fmt::format("{:<{}}  {:<10}{:<8}", name, width, command, status);
  };
  const auto figures = [](const auto&... cells) {
    return fmt::format("{:>22}{:>9}{:>12}{:>12}{:>12}", cells...);
  };
  std::string text =
      start("job", "command", "status") + figures("input", "seconds", "gpu", "host", "scratch") + '\n';
  for (const Outcome& outcome : outcomes) {
    text += start(outcome.job->name, outcome.job->job.command, outcome.status());
    if (const auto& record = outcome.record) {
      text +=
          figures(fmt::format("{} x {} {}", record->shape.rows, record->shape.cols, name_of(record->dtype)),
                  record->dry_run ? "" : fmt::format("{:.2f}", record->seconds.total),
                  format_bytes(record->plan.peak_gpu(record->tally)),
                  format_bytes(record->plan.peak_host(record->tally)), format_bytes(record->peak_scratch()));
    }
    text += outcome.earlier_report ? "in an earlier run\n" : "\n";
  }
  return text;
}

}  // namespace

void run_batch(const Request& command, Cancellation cancellation, const Ranks& ranks) {
  Batch batch = read_batch(command);
  // A faulty job is left out, and the jobs that read its results would then look faulty too.
  if (batch.faults.empty()) link_jobs(batch);
  if (!batch.faults.empty()) fail(ErrorKind::usage, "{}", fmt::join(batch.faults, "\noutcore: "));

  std::vector<std::filesystem::path> taken{command.job.inputs.front().name};
  for (const BatchJob& entry : batch.jobs) {
    if (entry.job.checkpoint) wait_for_saves();
    const auto files = files_of(entry.job);
    taken.insert(taken.end(), files.begin(), files.end());
  }
  RunLog log(batch.common, taken, cancellation, ranks);
  std::optional<Ledger> ledger;
  if (batch.common.job.checkpoint && !batch.common.job.dry_run) ledger.emplace(batch, log.follow({}), ranks);
  std::set<std::string> warned;
  std::vector<Outcome> outcomes = run_jobs(batch, log, ledger, ranks, true, warned);
  throw_failures(outcomes);
  if (!batch.common.job.dry_run) outcomes = run_jobs(batch, log, ledger, ranks, false, warned);
  if (ledger) ledger->close();
  PendingFile::publish(log.close(to_json(outcomes)));
  if (!batch.common.quiet) std::cout << summarize(outcomes);
  throw_failures(outcomes);
}

}  // namespace outcore::cli
