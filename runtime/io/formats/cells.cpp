#include "io/formats/cells.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "io/formats/bytes.hpp"

namespace outcore {
namespace {

using Text = std::string_view;

Text trimmed(Text text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool starts_with_sign(Text text) { return text.starts_with('+') || text.starts_with('-'); }

/// Takes a real number off the front of `text`.
std::optional<double> take_real(Text& text, char decimal_mark) {
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  double value = 0;
  const auto parse = [&](Text from) -> std::size_t {
    return fast_float::from_chars_advanced(from.data(), from.data() + from.size(), value, options).ptr -
           from.data();
  };
  if (text.starts_with('+') && !starts_with_sign(text.substr(1))) text.remove_prefix(1);
  const Text mantissa = text.substr(0, parse(text));
  if (mantissa.empty()) return std::nullopt;
  text.remove_prefix(mantissa.size());

  // Fortran writes D for E, and no letter at all before three digits.
  const bool has_letter = text.starts_with('D') || text.starts_with('d');
  const bool is_bare = text.size() == 4 && starts_with_sign(text) && is_digit(text.back()) &&
                       mantissa.find(decimal_mark) != Text::npos;
  if (!has_letter && !is_bare) return value;
  const Text exponent = text.substr(has_letter ? 1 : 0, 8);
  std::array<char, 128> usual;
  if (mantissa.size() + 1 + exponent.size() > usual.size()) return std::nullopt;
  usual.at(mantissa.copy(usual.data(), mantissa.size())) = 'e';
  exponent.copy(&usual.at(mantissa.size()) + 1, exponent.size());
  const std::size_t length = parse({usual.data(), mantissa.size() + 1 + exponent.size()});
  if (length <= mantissa.size()) return std::nullopt;
  text.remove_prefix(length - mantissa.size() - (has_letter ? 0 : 1));
  return value;
}

std::optional<Scalar> parse_ascii_number(Text text, char decimal_mark) {
  if (text.starts_with('(') && text.ends_with(')')) {
    text = trimmed(text.substr(1, text.size() - 2));
    // Only complex numbers may have brackets, since an accountant's (5) means −5.
    if (!text.ends_with('j')) return std::nullopt;
  }
  const auto at_imaginary_unit = [&] { return text == "j" || text == "i" || text == "im"; };
  const auto first = take_real(text, decimal_mark);
  if (!first) return std::nullopt;
  if (text.empty()) return *first;
  if (at_imaginary_unit()) return Scalar(0, *first);
  text = trimmed(text);
  if (!starts_with_sign(text)) return std::nullopt;
  const bool negative = text.front() == '-';
  text = trimmed(text.substr(1));
  const auto second = take_real(text, decimal_mark);
  if (!second || !at_imaginary_unit()) return std::nullopt;
  return Scalar(*first, negative ? -*second : *second);
}

}  // namespace

bool starts_with_spreadsheet_error(Text text) {
  constexpr auto errors =
      std::to_array<Text>({"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#SPILL!",
                           "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!",
                           "#EXTERNAL!", "#GETTING_DATA", "#ERROR!"});
  return std::any_of(errors.begin(), errors.end(), [&](Text error) { return text.starts_with(error); });
}

bool is_missing(Text cell) {
  constexpr std::array<Text, 10> words{"", "na", "n/a", "<na>", "null", "none", "missing", "-", ".", "?"};
  return starts_with_spreadsheet_error(cell) ||
         std::find(words.begin(), words.end(), lower_case(cell.substr(0, 8))) != words.end();
}

std::optional<Scalar> parse_number(Text cell, char decimal_mark) {
  if (const auto number = parse_ascii_number(cell, decimal_mark)) return number;
  if (cell.size() > 100) return std::nullopt;
  // Text that is copied from a web page may have typographic minus signs and no-break spaces.
  std::string plain(cell);
  for (const auto& [typeset, ascii] : {std::pair<Text, Text>{"\u2212", "-"}, {"\u00a0", " "}}) {
    for (std::size_t at = plain.find(typeset); at != Text::npos; at = plain.find(typeset, at))
      plain.replace(at, typeset.size(), ascii);
  }
  return plain == cell ? std::nullopt : parse_ascii_number(trimmed(plain), decimal_mark);
}

Text without_comment(Text line, Dialect dialect) {
  if (!dialect.has_comments) return line;
  for (std::size_t at = line.find('#', 1); at != Text::npos; at = line.find('#', at + 1)) {
    if (!is_blank(line[at - 1]) || starts_with_spreadsheet_error(line.substr(at))) continue;
    const Text before = trimmed(line.substr(0, at));
    if (!before.empty() && (is_digit(before.back()) || Text(".)j").find(before.back()) != Text::npos))
      return line.substr(0, at - 1);
  }
  return line;
}

bool ends_inside_quotes(Text line) {
  if (std::ranges::count(line, '"') % 2 == 0) return false;
  const std::size_t last = line.rfind('"');
  return last == 0 || Text(",;\t|").find(line[last - 1]) != Text::npos;
}

Cell Cells::take() {
  const Text rest(at_, end_ - at_);
  if (rest.starts_with('"')) {
    // A quote inside is doubled or escaped, so the closing one is the first that can end the cell.
    for (std::size_t at = 1; at < rest.size(); ++at) {
      if (rest[at] != '"') continue;
      if (end_cell(at_ + at + 1)) return {trimmed(rest.substr(1, at - 1)), true};
      if (rest.substr(at + 1).starts_with('"')) ++at;
    }
    // A quote that never closes takes the rest of the line.
    end_cell(end_);
    return {rest};
  }
  const char delimiter = dialect_.delimiter;
  const char* const stop =
      delimiter == ' ' ? std::find_if(at_, end_, is_blank) : std::find(at_, end_, delimiter);
  end_cell(stop);
  return {trimmed(rest.substr(0, stop - rest.data()))};
}

}  // namespace outcore
