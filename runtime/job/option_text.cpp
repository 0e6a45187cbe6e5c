#include "job/option_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <optional>

#include "io/formats/bytes.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

/// Takes a finite number off the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  const std::size_t sign = text.starts_with('+') && !text.starts_with("+-") ? 1 : 0;
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin() + sign, text.end(), value);
  if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
  text.remove_prefix(end - text.begin());
  return value;
}

std::optional<double> unit_size(std::string unit) {
  std::erase(unit, ' ');
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgtp").find(unit.front());
  const std::string ending = unit.substr(1);
  if (power == std::string_view::npos ||
      !(ending.empty() || ending == "b" || ending == "i" || ending == "ib")) {
    return std::nullopt;
  }
  return std::pow(ending == "b" ? 1000 : 1024, power + 1);
}

std::vector<std::string_view> split_names(std::string_view names) {
  std::vector<std::string_view> all;
  for (std::size_t start = 0; start <= names.size(); start += all.back().size() + 1)
    all.push_back(names.substr(start, names.find('|', start) - start));
  return all;
}

[[noreturn]] void refuse(std::string_view key, std::string_view text, std::string_view expected) {
  fail(ErrorKind::usage, OPTION("{}") " takes {}, not '{}'", key, expected, text);
}

Interval parse_interval(std::string_view key, std::string_view text) {
  const auto parse_end = [&](std::string_view part, double infinity) {
    if (part.empty()) return infinity;
    if (part == "inf" || part == "+inf" || part == "-inf") return part == "-inf" ? -HUGE_VAL : HUGE_VAL;
    const auto number = take_number(part);
    if (!number || !part.empty()) refuse(key, text, "LO:HI, such as 0.5:2 or -inf:0");
    return *number;
  };
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) refuse(key, text, "LO:HI, such as 0.5:2 or -inf:0");
  return {parse_end(text.substr(0, colon), -HUGE_VAL), parse_end(text.substr(colon + 1), HUGE_VAL)};
}

/// Returns an enum's names in order.
template <class Enum>
std::string_view all_names(const OptionSpec& option) {
  return std::is_same_v<Enum, Math> ? option::every_math : option.value_name;
}

}  // namespace

Bytes parse_size(std::string_view key, std::string_view text) {
  std::string_view rest = text;
  const auto number = take_number(rest);
  const auto unit = unit_size(lower_case(rest));
  if (!number || !unit || *number < 0 || *number * *unit > 0x1p60)
    refuse(key, text, "a size such as 512MiB, 4GB or 1.5g");
  return std::llround(*number * *unit);
}

Index parse_count(std::string_view key, std::string_view text, Index least, Index most) {
  Index value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < least || value > most) {
    refuse(key, text, fmt::format("a whole number from {} to {}", least, most));
  }
  return value;
}

double parse_real(std::string_view key, std::string_view text) {
  std::string_view rest = text;
  const auto number = take_number(rest);
  if (!number || !rest.empty()) refuse(key, text, "a finite number such as 1e-6");
  return *number;
}

Scalar parse_scalar(std::string_view key, std::string_view text) {
  std::string_view rest = text;
  if (rest.starts_with('(') && rest.ends_with(')')) rest = rest.substr(1, rest.size() - 2);
  const auto is_imaginary_unit = [&] { return rest == "j" || rest == "i"; };
  if (const auto first = take_number(rest)) {
    if (rest.empty()) return *first;
    if (is_imaginary_unit()) return {0, *first};
    const auto second = rest.find_first_of("+-") == 0 ? take_number(rest) : std::nullopt;
    if (second && is_imaginary_unit()) return {*first, *second};
  }
  refuse(key, text, "a finite number such as -0.5 or 1+2j");
}

std::size_t parse_choice(std::string_view key, std::string_view text, std::string_view names) {
  const std::vector<std::string_view> all = split_names(names);
  const auto found = std::find(all.begin(), all.end(), text);
  if (found == all.end()) refuse(key, text, fmt::format("one of {}", fmt::join(all, ", ")));
  return found - all.begin();
}

bool parse_switch(std::string_view key, std::string_view text) {
  return parse_choice(key, text, "true|false") == 0;
}

std::optional<std::vector<double>> parse_list(std::string_view text) {
  std::vector<double> numbers;
  for (;; text.remove_prefix(1)) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    const std::optional<double> number = take_number(text);
    if (!number || (!text.empty() && text.front() != ',')) return std::nullopt;
    numbers.push_back(*number);
    if (text.empty()) return numbers;
  }
}

bool names_matrix(std::string_view text) {
  if (text == "auto" || parse_list(text)) return false;
  const std::size_t dot = text.rfind('.');
  const bool has_extension = dot != std::string_view::npos && dot + 1 < text.size() &&
                             std::isalpha(static_cast<unsigned char>(text[dot + 1])) != 0;
  return has_extension || text.find_first_of("@:/") != std::string_view::npos;
}

OptionValue parse_value(const OptionSpec& option, std::string_view text) {
  const std::string_view key = option.key;
  if (text == "auto" && option.value_name.ends_with("|auto")) return Automatic{};
  const auto index = [&](std::string_view part) { return parse_count(key, part, 0, Index{1} << 32); };
  const auto parse = [&]<class T>(T) -> OptionValue {
    if constexpr (std::is_enum_v<T>) {
      parse_choice(key, text, option.value_name);
      return static_cast<T>(parse_choice(key, text, all_names<T>(option)));
    }
    if (std::is_same_v<T, bool>) return parse_switch(key, text);
    if (std::is_same_v<T, Index>) return index(text);
    if (std::is_same_v<T, double>) return parse_real(key, text);
    if (std::is_same_v<T, Scalar>) return parse_scalar(key, text);
    if (std::is_same_v<T, Interval>) return parse_interval(key, text);
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos) refuse(key, text, "LO:HI, such as 0:10");
    return Range{index(text.substr(0, colon)), index(text.substr(colon + 1))};
  };
  return std::visit(parse, option.blank);
}

std::string format_value(const OptionSpec& option, const OptionValue& value) {
  if (const auto* const range = std::get_if<Range>(&value))
    return fmt::format("{}:{}", range->first, range->end);
  if (const auto* const interval = std::get_if<Interval>(&value))
    return fmt::format("{}:{}", interval->low, interval->high);
  if (const auto* const z = std::get_if<Scalar>(&value)) return fmt::format("{}{:+}j", z->real(), z->imag());
  const auto format = [&]<class T>(T given) -> std::string {
    if constexpr (std::is_enum_v<T>)
      return std::string(split_names(all_names<T>(option)).at(static_cast<std::size_t>(given)));
    if constexpr (std::is_arithmetic_v<T>) return fmt::format("{}", given);
    return "auto";
  };
  return std::visit(format, value);
}

}  // namespace outcore
