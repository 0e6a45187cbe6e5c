#include "job/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "io/generated.hpp"
#include "job/option_text.hpp"

namespace outcore {
namespace {

/// Returns the fewest insertions, deletions and replacements of a letter that turn one word into the other.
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

}  // namespace

std::string flag_of(std::string_view key) {
  std::string flag(key);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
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

const Option& find_option(const Options& options, std::string_view key, std::string_view owner) {
  std::vector<std::string> keys;
  for (const Option& option : options) {
    if (keys.emplace_back(option.key) == key) return option;
  }
  fail(ErrorKind::usage, "{} has no option '{}'. {}", owner, key, suggest(key, keys));
}

void set_option(const Option& option, Request& request, std::string_view text) {
  if (!option.value_name.empty() && text.empty())
    fail(ErrorKind::usage, OPTION("{}") " needs a value: {}", option.key, option.value_name);
  const std::string key(option.key);
  if (option.set) {
    option.set(request, text);
  } else if (const auto list = parse_list(text);
             option.value_name.starts_with("L,") && list && list->size() > 1) {
    request.job.further_inputs.insert_or_assign(key, listed_vector(std::string(text), *list));
  } else if (option.role == Option::Role::input || (option.is_side_input && names_matrix(text))) {
    request.job.further_inputs.insert_or_assign(key, std::string(text));
  } else if (option.role == Option::Role::result) {
    request.job.outputs[key].file = text;
  } else {
    request.job.options[key] = parse_value(option, text);
  }
}

std::string spell_options(std::string_view message, Spelling spelling) {
  constexpr std::string_view marks = OPTION("");
  std::string text;
  for (std::size_t start = 0; (start = message.find(marks.front())) != std::string_view::npos;) {
    const std::size_t end = message.find_first_not_of("abcdefghijklmnopqrstuvwxyz_=", start + 1);
    const bool is_marked = end != std::string_view::npos && message[end] == marks.back();
    text += message.substr(0, is_marked ? start : start + 1);
    if (is_marked) {
      std::string key(message.substr(start + 1, end - start - 1));
      if (spelling == Spelling::flags && key.ends_with('=')) key.back() = ' ';
      text += spelling == Spelling::flags ? "--" + flag_of(key) : key;
    }
    message.remove_prefix((is_marked ? end : start) + 1);
  }
  return text.append(message);
}

}  // namespace outcore
