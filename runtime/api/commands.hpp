#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "api/job.hpp"

// The commands and their options, as data: every front end, and the help text, is made from it.

namespace outcore {

/// A job, and what the front end does around it.
struct Request {
  Job job;
  std::optional<std::filesystem::path> report;
  std::optional<std::filesystem::path> trace;
  bool quiet = false;
  bool keep_going = false;
  std::map<std::string, std::string> given;  ///< the command line's options, which a batch's jobs take over
};

struct Option {
  std::string_view name;
  std::string_view value;  ///< its name in the help text; empty for a switch
  std::string_view help;
  void (*set)(Request& request, std::string_view name, std::string_view text) = nullptr;
  // Where the value is a matrix:
  std::optional<Origin> Job::*input = nullptr;
  Destination Job::*output = nullptr;
};

struct CommandInfo {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  std::vector<Option> options;
};

const std::vector<CommandInfo>& commands();

/// What every solver command takes, bar those that name a matrix.
const std::vector<Option>& common_options();

/// The options that set Job::limits.
const std::vector<Option>& limit_options();

}  // namespace outcore
