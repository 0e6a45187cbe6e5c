#pragma once

#include <map>
#include <optional>
#include <string>

#include "apps/batch_file.hpp"
#include "job/record.hpp"

namespace outcore::cli {

/// Returns the same path for all names of one file.
std::filesystem::path canonical_file(const std::string& name);

/// Has each job hold the results that later ones name. A name that fits no earlier job is added to the
/// faults.
void link_jobs(Batch& batch);

/// The results that pass from job to job in one pass over a batch.
class BatchResults {
 public:
  explicit BatchResults(const Batch& batch);

  /// The job with its @names filled in; nothing if it needs a result that an earlier job failed to make.
  [[nodiscard]] std::optional<Job> resolve(Job job) const;

  /// Takes in the results of the job, or with no record its failure, and frees what no later job needs.
  void finish(const BatchJob& job, RunRecord* record);
  /// Takes in a result from an earlier run of the batch.
  void hold(const std::string& name, std::shared_ptr<const Source> source) {
    held_[name] = std::move(source);
  }

 private:
  std::map<std::string, const BatchJob*> last_user_;
  std::map<std::string, std::shared_ptr<const Source>> held_;
  /// By file: a shape for one that a dry run has not written, or null for one that a failed job has not.
  std::map<std::filesystem::path, std::shared_ptr<const Source>> unwritten_;
};

}  // namespace outcore::cli
