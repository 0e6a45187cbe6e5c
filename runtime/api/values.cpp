#include "api/values.hpp"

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

[[noreturn]] void refuse(std::string_view option, std::string_view text, std::string_view expected) {
  fail(ErrorKind::usage, "--{} takes {}, not '{}'", option, expected, text);
}

}  // namespace

Bytes parse_size(std::string_view option, std::string_view text) {
  std::string_view rest = text;
  const auto number = take_number(rest);
  const auto unit = unit_size(lower_case(rest));
  if (!number || !unit || *number < 0 || *number * *unit > 0x1p60)
    refuse(option, text, "a size such as 512MiB, 4GB or 1.5g");
  return std::llround(*number * *unit);
}

Index parse_count(std::string_view option, std::string_view text, Index least, Index most) {
  Index value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < least || value > most) {
    refuse(option, text, fmt::format("a whole number from {} to {}", least, most));
  }
  return value;
}

double parse_real(std::string_view option, std::string_view text) {
  std::string_view rest = text;
  const auto number = take_number(rest);
  if (!number || !rest.empty()) refuse(option, text, "a finite number such as 1e-6");
  return *number;
}

Scalar parse_scalar(std::string_view option, std::string_view text) {
  std::string_view rest = text;
  if (rest.starts_with('(') && rest.ends_with(')')) rest = rest.substr(1, rest.size() - 2);
  const auto is_imaginary_unit = [&] { return rest == "j" || rest == "i"; };
  if (const auto first = take_number(rest)) {
    if (rest.empty()) return *first;
    if (is_imaginary_unit()) return {0, *first};
    const auto second = rest.find_first_of("+-") == 0 ? take_number(rest) : std::nullopt;
    if (second && is_imaginary_unit()) return {*first, *second};
  }
  refuse(option, text, "a finite number such as -0.5 or 1+2j");
}

}  // namespace outcore
