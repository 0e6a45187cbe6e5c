#pragma once

#include <string>
#include <vector>

#include "job/registry.hpp"

namespace outcore::cli {

inline constexpr Bytes largest_batch_file = 4 * MiB;

struct BatchJob {
  std::string name;
  std::string place;                           ///< An example is "jobs.toml:12: job 'factor'".
  Job job;                                     ///< An input that starts with @ is an earlier job's result.
  std::map<std::string, std::string> options;  ///< They are kept as text, by their flags' names.
};

struct Batch {
  Request common;  ///< This is [runtime], overridden by the command line.
  std::vector<BatchJob> jobs;
  std::vector<std::string> faults;  ///< These jobs were left out, and each fault names its line.
};

/// Reads the file that is the command's one input.
Batch read_batch(const Request& command);

}  // namespace outcore::cli
