#pragma once

#include "job/registry.hpp"

namespace outcore::cli {

/// Help or the version: text to print, after which there is nothing to run.
struct Answer {
  std::string text;
};

/// Returns the options of `outcore run`, which the [runtime] section of a batch takes too.
const Options& batch_options();

/// Stores an option's text as the command line gives it, where a switch has none.
void set_flag(const Option& option, const std::string& text, Request& request);

/// `arguments` leaves out the program's name.
std::variant<Request, Answer> parse_command_line(const std::vector<std::string>& arguments);

}  // namespace outcore::cli
