#pragma once

#include <functional>
#include <string_view>

#include "api/holdings.hpp"
#include "api/job.hpp"
#include "api/record.hpp"
#include "api/resources.hpp"
#include "starpu/executor.hpp"

namespace outcore {

/// How a front end follows a run. All calls come from the thread that called run().
struct Hooks {
  Notify notify = [](const std::string& /*message*/) {};
  /// As notify, for what even a quiet run should say.
  Notify warn = [](const std::string& /*message*/) {};
  /// Each command that has run, and the fraction of the whole job that is then done.
  std::function<void(const Completion&, double)> on_completion = [](const Completion& /*done*/,
                                                                    double /*fraction*/) {};
  /// The fraction that is done of a pass over a file, before or after the commands.
  std::function<void(std::string_view activity, double)> on_pass = [](std::string_view /*activity*/,
                                                                      double /*fraction*/) {};
  /// The last step that can fail before the output gets its name: the place to write a report, and to add it
  /// to the files that get theirs.
  std::function<void(const Record&, std::vector<PendingFile*>&)> before_publishing =
      [](const Record& /*report*/, std::vector<PendingFile*>& /*files*/) {};
  Cancellation cancellation;
};

/// What the jobs of one runtime share.
struct Context {
  const Ranks* ranks = &Ranks::alone();
  Holdings holdings;
  WarmStart warm;
};

/// Plans the job and, unless it is a dry run, runs it. After an Error there is no output file.
/// It is collective over the context's ranks, which all get the same Record or the same Error.
Record run(const Job& job, const Hooks& hooks, Context& context);

/// Stands in for a run() that this rank cannot start: it throws, and so does the other ranks' run().
[[noreturn]] void refuse_run(const Error& error, const Context& context);

/// In a context of its own, with the ranks of the hooks' cancellation.
Record run(const Job& job, const Hooks& hooks = {});

}  // namespace outcore
