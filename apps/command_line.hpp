#pragma once

#include <string>
#include <variant>
#include <vector>

#include "api/commands.hpp"

namespace outcore::cli {

/// Help or the version: text to print, after which there is nothing to run.
struct Answer {
  std::string text;
};

/// `arguments` leaves out the program's name.
std::variant<Request, Answer> parse_command_line(const std::vector<std::string>& arguments);

}  // namespace outcore::cli
