#include "io/formats/label_signs.hpp"

#include <cmath>
#include <set>

#include "io/formats/bytes.hpp"

namespace outcore {
namespace {

using Kind = SampleCell::Kind;
using Text = std::string_view;

constexpr Text digits = "0123456789";

template <class Predicate>
bool all(const CellLine& cells, Predicate holds) {
  return std::all_of(cells.begin(), cells.end(), holds);
}

template <class Predicate>
double share_of(const std::vector<CellLine>& lines, Predicate holds) {
  double count = 0;
  double total = 0;
  for (const CellLine& line : lines) {
    count += static_cast<double>(std::count_if(line.begin(), line.end(), holds));
    total += static_cast<double>(line.size());
  }
  return total == 0 ? 0 : count / total;
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Returns the text that follows the last digit.
Text unit_of(Text text) { return text.substr(text.find_last_of(digits) + 1); }

/// Letters right after a whole number are a unit only if they are k, M or `common_unit`: 1a and 2b are names.
bool resembles_number(Text text, Text common_unit) {
  if (const std::string word = lower_case(text.substr(0, 6)); word == "true" || word == "false") return true;
  const std::size_t first = text.find_first_of(digits);
  if (first == Text::npos) return false;
  const Text before = text.substr(0, first);
  const Text unit = unit_of(text);
  const Text number = text.substr(first, text.size() - first - unit.size());
  const bool is_currency = before.find('$') != Text::npos ||
                           (before.size() == 4 && before.back() == ' ' && number.find('.') != Text::npos);
  if (!is_currency &&
      (std::any_of(before.begin(), before.end(), is_letter) || before.find_first_of("[#_") != Text::npos))
    return false;
  // Dates and times have a dash, a colon, two slashes or two points among their digits.
  const bool is_date = number.find_first_of("-:") != Text::npos ||
                       std::count(number.begin(), number.end(), '/') > 1 ||
                       (std::count(number.begin(), number.end(), '.') == 2 &&
                        number.find('.', number.find('.') + 1) < number.find('.') + 4);
  const bool has_words = std::any_of(number.begin(), number.end(), is_letter);
  if ((is_date || has_words) && !(parse_number(number, '.') && number.find('.') != Text::npos)) return false;
  if (unit.empty() || !is_letter(unit.front())) return unit.size() <= 8;
  return unit.size() <= 4 &&
         (unit == common_unit || unit == "k" || unit == "M" || number.find_first_of(".,") != Text::npos);
}

bool are_finite(const CellLine& cells) {
  return all(cells, [](const SampleCell& cell) { return cell.kind <= Kind::fraction; });
}

bool are_distinct(const CellLine& cells) {
  std::set<double> seen;
  return all(cells, [&](const SampleCell& cell) { return seen.insert(cell.value).second; });
}

bool are_ordered(const CellLine& cells) {
  const auto rises = [](const SampleCell& a, const SampleCell& b) { return a.value < b.value; };
  return are_distinct(cells) && (std::is_sorted(cells.begin(), cells.end(), rises) ||
                                 std::is_sorted(cells.rbegin(), cells.rend(), rises));
}

/// A constant line counts as evenly spaced too.
bool are_evenly_spaced(const CellLine& cells) {
  for (std::size_t i = 2; i < cells.size(); ++i) {
    const double step = cells[1].value - cells[0].value;
    if (std::abs(cells[i].value - cells[i - 1].value - step) > 0.01 * std::abs(step)) return false;
  }
  return true;
}

bool is_year(const SampleCell& cell) {
  return cell.kind == Kind::whole && cell.value >= 1800 && cell.value <= 2100;
}

bool is_padded(const SampleCell& cell) {
  return cell.kind == Kind::whole && cell.text.size() > 1 && cell.text.front() == '0';
}

/// Returns whether the numbers are clustered or evenly spaced, and ten times as large as any other.
bool tower_over_others(const Edge& edge) {
  const auto [least, most] =
      std::minmax_element(edge.cells.begin(), edge.cells.end(),
                          [](const SampleCell& a, const SampleCell& b) { return a.value < b.value; });
  const double limit = least->value / 10;
  return are_distinct(edge.cells) &&
         (most->value < 1.25 * least->value || (edge.cells.size() > 2 && are_evenly_spaced(edge.cells))) &&
         share_of(edge.others, [&](const SampleCell& cell) { return std::abs(cell.value) >= limit; }) == 0;
}

/// Toeplitz matrices and tables of products also start with even steps, but they go on in that way.
bool alone_steps_evenly(const Edge& edge, std::size_t least_length) {
  return edge.cells.size() >= least_length && are_evenly_spaced(edge.cells) && are_distinct(edge.cells) &&
         !are_evenly_spaced(edge.others.front()) && !start_alike(edge.cells, edge.across);
}

}  // namespace

bool all_whole(const CellLine& cells) {
  return all(cells, [](const SampleCell& cell) { return cell.kind == Kind::whole; });
}

bool all_quoted(const CellLine& cells) {
  return all(cells, [](const SampleCell& cell) { return cell.quoted; });
}

bool all_words(const CellLine& cells) {
  return all(cells,
             [](const SampleCell& cell) {
               return cell.kind >= Kind::infinite && cell.kind != Kind::run_on;
             }) &&
         !all(cells, [](const SampleCell& cell) { return cell.kind != Kind::word; });
}

bool count_up(const CellLine& cells) {
  if (cells.empty() || !all_whole(cells)) return false;
  double next = cells.size() > 1 && cells[0].value == 1 ? 1 : 0;
  return all(cells, [&](const SampleCell& cell) { return cell.value == next++; });
}

bool could_be_identifiers(const CellLine& cells) {
  return count_up(cells) || (all_whole(cells) && are_distinct(cells) &&
                             all(cells, [](const SampleCell& cell) { return cell.value > 0; }));
}

bool start_alike(const CellLine& a, const CellLine& b) {
  const std::size_t common = std::min(a.size(), b.size());
  return common > 1 && std::equal(a.begin(), a.begin() + common, b.begin(),
                                  [](const SampleCell& x, const SampleCell& y) { return x.text == y.text; });
}

bool could_group_thousands(Text number, char mark) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const std::size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && number.front() != '0' &&
         whole_number(number.substr(at + 1));
}

bool resemble_numbers(const CellLine& cells) {
  CellLine given = cells;
  std::erase_if(given, [](const SampleCell& cell) {
    return cell.kind == Kind::missing || cell.kind == Kind::infinite;
  });
  if (given.empty()) return false;
  const Text unit = unit_of(given.front().text);
  const bool is_common = all(given, [&](const SampleCell& cell) { return unit_of(cell.text) == unit; });
  return share_of({given}, [&](const SampleCell& cell) {
           return resembles_number(cell.text, is_common ? unit : "");
         }) >= 0.5;
}

bool resembles_spreadsheet_error(Text cell) {
  return cell.size() > 2 && cell.front() == '#' &&
         std::none_of(cell.begin(), cell.end(), [](char c) { return is_blank(c) || (c >= 'a' && c <= 'z'); });
}

bool names_labels(Text name) {
  constexpr auto names = std::to_array<Text>(
      {"#",       "case", "code",    "date",   "fid",     "gene",       "id",  "idx", "iid",
       "index",   "item", "key",     "label",  "name",    "no",         "nr",  "obs", "participant",
       "patient", "row",  "rowname", "sample", "subject", "wavelength", "year"});
  if (name.ends_with("ID") || name.ends_with("Id")) return true;
  if (name.ends_with('.') || name.ends_with('s')) name.remove_suffix(1);
  const std::string last_word = lower_case(name.substr(name.find_last_of(" _.") + 1));
  return std::find(names.begin(), names.end(), last_word) != names.end();
}

Text sign_of_numeric_labels(const Edge& edge) {
  const CellLine& cells = edge.cells;
  if (edge.others.empty() || cells.empty() || !all_whole(cells)) return {};
  if (all(cells, is_year) && share_of(edge.others, is_year) < 0.25 &&
      (cells.size() > 1 || edge.others.size() > 1))
    return "has numbers that look like years";
  if (cells.size() < 2) return {};
  if (share_of({cells}, is_padded) > 0 && share_of(edge.others, is_padded) == 0)
    return "has whole numbers with leading zeros";
  const bool rises = are_ordered(cells) && cells[0].value < cells[1].value;
  if ((rises || could_be_identifiers(cells)) &&
      share_of(edge.others, [](const SampleCell& cell) { return cell.kind == Kind::fraction; }) > 0.7)
    return "has whole numbers where the rest has fractions";
  if (alone_steps_evenly(edge, count_up(cells) && cells[0].value == 0 ? 3 : 5)) return "counts in even steps";
  return tower_over_others(edge) ? "has whole numbers far above all the rest" : "";
}

bool looks_like_axis(const Edge& edge) {
  const CellLine& cells = edge.cells;
  // Labels are not written with an exponent, which is how numpy.savetxt writes entries.
  const bool are_plain = all(cells, [](const SampleCell& cell) {
    return cell.text.find_first_not_of("+-.,0123456789") == Text::npos;
  });
  if (edge.others.empty() || cells.size() < 2 || !are_finite(cells) || !are_plain || !are_ordered(cells))
    return false;
  const bool alone_is_ordered = cells.size() >= 7 && !start_alike(cells, edge.across) &&
                                std::none_of(edge.others.begin(), edge.others.end(), are_ordered);
  return alone_is_ordered || tower_over_others(edge) || alone_steps_evenly(edge, all_whole(cells) ? 5 : 4);
}

}  // namespace outcore
