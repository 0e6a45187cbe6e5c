#pragma once

#include "execute/executor.hpp"
#include "io/held.hpp"
#include "job/job.hpp"
#include "job/record.hpp"
#include "job/resources.hpp"

namespace outcore {

/// How a front end follows a run. All calls come from the thread that called run().
struct Hooks {
  Notify notify = [](const std::string& /*message*/) {};
  /// Takes what even a quiet run should say.
  Notify warn = [](const std::string& /*message*/) {};
  /// Each command that has run, and the fraction of the whole job that is then done.
  std::function<void(const Completion&, double)> on_completion = [](const Completion& /*done*/,
                                                                    double /*fraction*/) {};
  /// The fraction that is done of a pass over a file, before or after the commands.
  std::function<void(std::string_view activity, double)> on_pass = [](std::string_view /*activity*/,
                                                                      double /*fraction*/) {};
  /// The last step that can fail before the output gets its name: the place to write a report, and to add it
  /// to the files that get theirs.
  std::function<void(const RunRecord&, std::vector<PendingFile*>&)> before_publishing =
      [](const RunRecord& /*report*/, std::vector<PendingFile*>& /*files*/) {};
  Cancellation cancellation;
};

/// The jobs of one runtime share these.
struct RuntimeContext {
  const Ranks* ranks = &Ranks::alone();
  HeldResults held_results;
  WarmStart warm;
};

/// Plans the job and, unless it is a dry run, runs it. After an Error there is no output file. All ranks of
/// the context call it together, and all get the same record or the same Error.
RunRecord run(const Job& job, const Hooks& hooks, RuntimeContext& context);

/// Stands in for a run() that this rank cannot start: it throws, and so does the other ranks' run().
[[noreturn]] void refuse_run(const Error& error, const RuntimeContext& context);

/// Runs the job in a context of its own.
RunRecord run(const Job& job, const Hooks& hooks = {}, const Ranks& ranks = Ranks::alone());

}  // namespace outcore
