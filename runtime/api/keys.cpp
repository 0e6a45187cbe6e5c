#include "api/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "api/values.hpp"

namespace outcore {
namespace {

/// The fewest insertions, deletions and replacements of a letter that turn one word into the other.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

const Option* option_named(std::string_view name) {
  for (const CommandInfo& command : commands()) {
    for (const Option& option : command.options) {
      if (option.name == name) return &option;
    }
  }
  return nullptr;
}

bool is_value_of(const Option& option, std::string_view word) {
  if (word.empty() || option.value.empty()) return false;
  if (std::isdigit(static_cast<unsigned char>(word.front())) != 0) return true;
  if (option.name == "delimiter") return word == "comma";  // the only one that a message suggests
  if (option.name == "dtype") return word.find_first_of("0123456789") == 1;
  return fmt::format("|{}|", option.value).find(fmt::format("|{}|", word)) != std::string::npos;
}

std::string_view leading_word(std::string_view text) {
  return text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-"));
}

}  // namespace

std::string key_of(const Option& option) {
  std::string key(option.name);
  std::replace(key.begin(), key.end(), '-', '_');
  return key;
}

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
  constexpr std::size_t longest_word = 64;
  const auto distance = [&](const std::string& choice) {
    return edit_distance(word.substr(0, longest_word), choice);
  };
  const auto nearest = std::min_element(choices.begin(), choices.end(), [&](const auto& a, const auto& b) {
    return distance(a) < distance(b);
  });
  if (nearest == choices.end()) return "There is none";
  if (distance(*nearest) <= std::max<std::size_t>(word.size() / 3, 2))
    return fmt::format("Did you mean '{}'?", *nearest);
  return fmt::format("The choices are {}", fmt::join(choices, ", "));
}

const Option& find_option(const std::vector<Option>& options, std::string_view key, std::string_view owner) {
  std::vector<std::string> keys;
  for (const Option& option : options) {
    if (keys.emplace_back(key_of(option)) == key) return option;
  }
  fail(ErrorKind::usage, "{} has no option '{}'. {}", owner, key, suggest(key, keys));
}

const CommandInfo& find_solver(std::string_view name) {
  std::vector<std::string> names;
  for (const CommandInfo& command : commands()) {
    const bool has_result = std::any_of(command.options.begin(), command.options.end(),
                                        [](const Option& option) { return option.output != nullptr; });
    if (has_result && names.emplace_back(command.name) == name) return command;
  }
  fail(ErrorKind::usage, "there is no operation '{}'. {}", name, suggest(name, names));
}

void set_option(const Option& option, Request& request, std::string_view text) {
  if (!option.value.empty() && text.empty())
    fail(ErrorKind::usage, "--{} needs a value: {}", option.name, option.value);
  if (!option.value.empty() || choose<bool>(option.name, text, {{"true", true}, {"false", false}}))
    option.set(request, option.name, text);
}

std::string in_keys(std::string_view message) {
  std::string text;
  while (!message.empty()) {
    const bool is_flag = message.starts_with("--") && (text.empty() || text.back() == ' ');
    const Option* const option = is_flag ? option_named(leading_word(message.substr(2))) : nullptr;
    if (option == nullptr) {
      text += message.front();
      message.remove_prefix(1);
      continue;
    }
    text += key_of(*option);
    message.remove_prefix(2 + option->name.size());
    if (message.starts_with(' ') && is_value_of(*option, leading_word(message.substr(1)))) {
      text += '=';
      message.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace outcore
