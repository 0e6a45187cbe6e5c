#include "io/formats/container.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "io/formats/bytes.hpp"

namespace outcore {
namespace {

std::string list(const std::vector<Member>& members) {
  constexpr std::size_t most_shown = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(members.size(), most_shown); ++i) {
    text += (i == 0 ? "" : ", ") + printable(members[i].name, 200);
    if (!members[i].extents.empty()) text += fmt::format(" ({})", fmt::join(members[i].extents, " x "));
  }
  if (members.size() > most_shown) text += fmt::format(" and {} more", members.size() - most_shown);
  return members.empty() ? "nothing" : text;
}

/// Returns the group that a member is in, with its separator. It is empty at the top of an archive.
std::string group_of(const std::string& name) { return name.substr(0, name.find_last_of("/.") + 1); }

/// Returns the groups whose arrays are the parts of a sparse matrix, as SciPy, AnnData and others name them.
std::set<std::string> sparse_groups(const std::vector<Member>& members) {
  std::map<std::string, std::size_t> dimensions;
  for (const Member& member : members) dimensions[member.name] = member.extents.size();
  std::set<std::string> groups;
  for (const Member& member : members) {
    const std::string group = group_of(member.name);
    const auto has = [&](const char* part) { return dimensions.contains(group + part); };
    const bool has_places = has("indices") || has("coords") || (has("row") && has("col"));
    const bool lists_entries = (member.name == group + "data" || member.name == group + "values") &&
                               member.extents.size() == 1 && has_places &&
                               (has("indptr") || has("shape") || has("size"));
    const bool names_format =
        member.name == group + "format" && has("data") && has("shape") && (has_places || has("offsets"));
    if (lists_entries || names_format) groups.insert(group);
  }
  return groups;
}

[[noreturn]] void refuse_choices(const std::string& file, const std::vector<Member>& choices) {
  fail(ErrorKind::input, "{0} holds several arrays: {1}. Choose one, as in {0}:{2}", file, list(choices),
       printable(choices.front().name, 200));
}

/// Returns the only sparse matrix that can be read, if there is one.
std::optional<std::size_t> choose_sparse(const std::string& file, const std::vector<Member>& members) {
  std::vector<Member> choices;
  std::ranges::copy_if(members, std::back_inserter(choices), &Member::is_sparse);
  if (choices.size() > 1) refuse_choices(file, choices);
  if (choices.empty()) return std::nullopt;
  return std::ranges::find_if(members, &Member::is_sparse) - members.begin();
}

std::size_t choose_unnamed(const std::string& file, const std::vector<Member>& members,
                           const PassContext& pass) {
  const std::set<std::string> sparse = sparse_groups(members);
  const auto is_sparse = [&](const Member& member) { return sparse.contains(group_of(member.name)); };
  const auto rival = std::find_if(members.begin(), members.end(), [&](const Member& member) {
    return member.may_be_matrix || member.extents.size() > 2 || is_sparse(member);
  });
  for (const std::size_t dimensions : {2, 1}) {
    std::vector<Member> choices;
    std::size_t last = 0;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i].extents.size() == dimensions && !is_sparse(members[i]))
        choices.push_back(members[last = i]);
    }
    if (choices.empty()) continue;
    if (choices.size() > 1) refuse_choices(file, choices);
    if (rival != members.end()) {
      pass.warn(
          fmt::format("{0} is read as its array {1}, but it also holds {2}, which {3}. Name the array that "
                      "you mean, as in {0}:{4}",
                      file, list(choices), list({*rival}),
                      rival->is_sparse
                          ? "is a sparse matrix"
                          : (is_sparse(*rival) ? "is part of a sparse matrix" : "cannot be read as a matrix"),
                      printable(choices.front().name, 200)));
    }
    return last;
  }
  if (const auto only = choose_sparse(file, members)) return *only;
  if (!sparse.empty()) {
    fail(ErrorKind::input,
         "{} holds the parts of a sparse matrix, but does not say how they fit together: {}. Make the matrix "
         "from them, and save it with scipy.sparse.save_npz",
         file, list(members));
  }
  if (rival != members.end()) return rival - members.begin();  // Its format says why it is no matrix.
  fail(ErrorKind::input, "{} has no matrix or vector of numbers. It holds {}", file, list(members));
}

}  // namespace

std::size_t choose_member(const Location& location, const std::vector<Member>& members,
                          const PassContext& pass) {
  const std::string file = location.file;
  if (!location.item.empty()) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i].name == location.item) return i;
    }
    // Messages show a letter outside ASCII as question marks, and the name that they suggest must work.
    const auto is_shown_so = [&](const Member& member) {
      return printable(member.name, 200) == location.item;
    };
    if (std::count_if(members.begin(), members.end(), is_shown_so) == 1)
      return std::find_if(members.begin(), members.end(), is_shown_so) - members.begin();
    fail(ErrorKind::input, "{} has no array named '{}'. It holds {}", file, location.item, list(members));
  }
  // A lone member is chosen even if it is no matrix, since its format can then say why.
  return members.size() == 1 ? 0 : choose_unnamed(file, members, pass);
}

void refuse_to_lose(const Location& location, const std::vector<Member>& held, const std::string& own) {
  std::vector<Member> others = held;
  std::erase_if(others, [&](const Member& member) { return member.name == own; });
  if (others.empty()) return;
  fail(ErrorKind::usage,
       "cannot write {}: an output replaces its whole file, and this one also holds {}. Choose another file, "
       "or remove this one first",
       location.name, list(others));
}

}  // namespace outcore
