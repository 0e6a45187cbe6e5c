#include <cmath>

#include "io/formats/entry_points.hpp"
#include "io/formats/stored.hpp"

namespace outcore {

std::shared_ptr<const Source> open_grm(const Opening& opening) {
  const std::string& name = opening.location.name;
  File file = File::open_input(opening.location.file);
  const StoredType type = StoredType::of(DType::f32);
  const Bytes size = file.size();
  const auto order = static_cast<Index>(std::sqrt(static_cast<double>(size) / 2));
  if (order == 0 || order * (order + 1) / 2 * type.size != size) {
    fail(ErrorKind::input,
         "{} is truncated, or is no relationship matrix: its {} bytes are not the 4 n (n + 1) / 2 of a "
         "float32 triangle. Copy or save it again",
         name, size);
  }
  SourceInfo info = describe_array(name, "GRM, one triangle", {order, order}, type, false);
  info.bytes = size;
  info.is_hermitian = true;
  // The lower triangle by rows is the upper by columns.
  return source_in_place(std::move(file), info, {{.type = type, .growth = 1}, Symmetry::symmetric});
}

}  // namespace outcore
