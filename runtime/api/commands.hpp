#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "api/job.hpp"

// The commands and their options, as data: the parser and the help text are made from it.

namespace outcore {

/// A job, and what the front end does around it.
struct Request {
  Job job;
  std::optional<std::filesystem::path> report;
  std::optional<std::filesystem::path> trace;
  bool quiet = false;
};

struct Option {
  std::string_view name;
  std::string_view value;  ///< its name in the help text; empty for a switch
  std::string_view help;
  void (*set)(Request& request, std::string_view name, std::string_view text) = nullptr;
};

struct CommandInfo {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  std::vector<Option> options;
};

const std::vector<CommandInfo>& commands();

}  // namespace outcore
