#pragma once

#include <string>
#include <vector>

#include "api/commands.hpp"

namespace outcore::cli {

inline constexpr Bytes largest_batch_file = 4 * MiB;

struct BatchJob {
  std::string name;
  std::string place;                           ///< "jobs.toml:12: job 'factor'"
  Job job;                                     ///< an input that starts with @ is an earlier job's result
  std::map<std::string, std::string> options;  ///< as text, by their flags' names
};

struct Batch {
  Request common;  ///< [runtime] under the command line
  std::vector<BatchJob> jobs;
  std::vector<std::string> faults;  ///< of the jobs that were left out, each with its line
};

/// Reads the file that is the command's one input.
Batch read_batch(const Request& command);

}  // namespace outcore::cli
