#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/commands.hpp"

// Outside the command line an option is a key, with _ for -.

namespace outcore {

std::string key_of(const Option& option);

/// These two throw for an unknown name, with a suggestion. `owner` says whose options they are.
const Option& find_option(const std::vector<Option>& options, std::string_view key, std::string_view owner);
const CommandInfo& find_solver(std::string_view name);

/// `AnyJob` is Job, const or not.
template <class AnyJob, class Body>
void for_each_input(AnyJob& job, Body body) {
  for (auto& input : job.inputs) body(input);
  for (const Option& option : find_solver(job.command).options) {
    if (option.input != nullptr && job.*option.input) body(*(job.*option.input));
  }
}

/// Calls body(option, destination), whether the destination is set or not.
template <class AnyJob, class Body>
void for_each_output(AnyJob& job, Body body) {
  for (const Option& option : find_solver(job.command).options) {
    if (option.output != nullptr) body(option, job.*option.output);
  }
}

/// A switch takes "true" or "false".
void set_option(const Option& option, Request& request, std::string_view text);

/// "Did you mean 'jitter'?", or else the whole list.
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

/// The message with each --flag written as a key.
std::string in_keys(std::string_view message);

}  // namespace outcore
