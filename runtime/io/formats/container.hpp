#pragma once

#include "io/formats/location.hpp"
#include "io/source.hpp"

// The formats that hold several named arrays share this code.

namespace outcore {

inline constexpr Index most_members = 100'000;

/// The name of an array that is written without one.
inline constexpr std::string_view default_member = "matrix";

struct Member {
  std::string name;
  std::vector<Index> extents;  ///< This is empty unless the member is an array of numbers.
  bool may_be_matrix = false;  ///< It cannot be read, but could be the matrix that the user means.
  bool is_sparse = false;  ///< It is a group of arrays that is read as one matrix, if no dense one is there.
};

/// The member that `location` names. Without a name, the only matrix; or if there is none, the only vector.
/// That choice gets a warning if the user could well mean another member.
std::size_t choose_member(const Location& location, const std::vector<Member>& members,
                          const PassContext& pass);

/// An output replaces its whole file. So it is refused if the file's members, `held`, are more than `own`.
void refuse_to_lose(const Location& location, const std::vector<Member>& held, const std::string& own);

}  // namespace outcore
