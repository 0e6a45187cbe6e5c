#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "apps/batch_results.hpp"
#include "checkpoint/folder.hpp"
#include "job/run.hpp"

namespace outcore::cli {

/// A batch's checkpoint folder keeps this record of its jobs: which are done, with their reports, the stamps
/// of the files that they used, and copies of the results that they held for later jobs. Of several ranks,
/// the first keeps it and tells the others.
class Ledger {
 public:
  /// Takes the folder, and forgets each job whose options or files have changed, or that depends on one.
  Ledger(const Batch& batch, Hooks hooks, const Ranks& ranks);

  /// Returns the JSON report of a job that is done.
  [[nodiscard]] std::optional<std::string> report_of(const BatchJob& entry) const;
  /// Gives `results` those of the done jobs that the others need.
  void supply(BatchResults& results) const;

  /// Runs the job, with a checkpoint in a folder of its own, and notes that it is done.
  RunRecord run(const BatchJob& entry, Job job, const Hooks& hooks, RuntimeContext& context);
  /// Removes the copies, if no job is left to need them.
  void close();

 private:
  [[nodiscard]] bool is_done(const BatchJob& entry) const { return book_["done"].contains(entry.name); }
  [[nodiscard]] bool has_changed(const std::string& file) const;
  [[nodiscard]] std::filesystem::path copy_of(const std::string& held) const;
  [[nodiscard]] std::filesystem::path folder_of(const std::string& job) const;
  [[nodiscard]] std::uint64_t digest(const std::shared_ptr<const Source>& copy) const;

  void review();
  void forget(const BatchJob& entry, std::string_view reason);
  // These three are true if they forgot any.
  bool forget_dependents();
  bool forget_makers_of_lost_files();
  bool forget_maker_if_replaced(const std::string& file, const BatchJob* reader);
  bool open_copy(const std::string& held);
  void refuse_second_application(const BatchJob& entry) const;
  void note_done(const BatchJob& entry, const RunRecord& record, RuntimeContext& context);
  void remove_checkpoint(const std::string& job) const;
  void remove_outdated_checkpoints();
  /// Removes the copies of one job's @name, or all of them.
  void remove_copies(const std::optional<std::string>& of_job);

  const Batch& batch_;
  Hooks hooks_;
  const Ranks& ranks_;
  CheckpointFolder folder_;
  nlohmann::json book_;  // docs/internals/checkpoints.md describes it.
  std::map<std::string, std::shared_ptr<const Source>> copies_;
  std::set<std::string> repeated_;  // These jobs run again only to give the same held results.
};

}  // namespace outcore::cli
