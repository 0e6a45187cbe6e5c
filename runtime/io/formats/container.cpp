#include "io/formats/container.hpp"

#include <fmt/format.h>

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

}  // namespace

std::size_t choose_member(const Location& location, const std::vector<Member>& members) {
  const std::string file = location.file;
  if (!location.item.empty()) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i].name == location.item) return i;
    }
    fail(ErrorKind::input, "{} has no array named '{}'. It holds {}", file, location.item, list(members));
  }
  // If it is no matrix, its format can say why.
  if (members.size() == 1) return 0;
  for (const std::size_t dimensions : {2, 1}) {
    std::vector<Member> choices;
    std::size_t last = 0;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i].extents.size() == dimensions) choices.push_back(members[last = i]);
    }
    if (choices.size() == 1) return last;
    if (choices.empty()) continue;
    fail(ErrorKind::input, "{0} holds several arrays: {1}. Choose one, as in {0}:{2}", file, list(choices),
         printable(choices.front().name, 200));
  }
  fail(ErrorKind::input, "{} has no matrix or vector of numbers. It holds {}", file, list(members));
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
