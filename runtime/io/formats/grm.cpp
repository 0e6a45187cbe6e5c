#include <cmath>

#include "io/formats/bytes.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/lines.hpp"
#include "io/formats/stored.hpp"

namespace outcore {
namespace {

/// A triangle that lacks its last rows is still a triangle, so only the list of samples shows the loss.
void check_against_ids(const Location& location, Index order) {
  const std::string file = location.file;
  const std::string path = file.substr(0, lower_case(file).rfind(".grm.")) + ".grm.id";
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return;
  const TextFile ids(path, false);
  Index samples = 0;
  for (LineReader reader(ids, {}, ids.size()); reader.next();) {
    const bool is_header =
        samples == 0 && (reader.line().starts_with("#FID") || reader.line().starts_with("#IID"));
    samples += is_header || ids.is_ignored(reader.line()) ? 0 : 1;
  }
  if (samples == order) return;
  fail(ErrorKind::input,
       "{} has the triangle of {} samples, but {} lists {}. {}. If that list belongs to another matrix, "
       "rename it",
       location.name, order, path, samples,
       order < samples
           ? "The matrix is truncated, or lacks a part: copy it again, or join all its parts in order"
           : "The list is truncated, or the matrix is not a float32 triangle: make both again");
}

}  // namespace

std::shared_ptr<const Source> open_grm(const OpenRequest& opening) {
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
  check_against_ids(opening.location, order);
  SourceInfo info = describe_array(name, "GRM, one triangle", {order, order}, type, false);
  info.bytes = size;
  info.is_hermitian = true;
  // The lower triangle by rows is the upper by columns.
  return source_in_place(std::move(file), info, {{.type = type, .growth = 1}, Symmetry::symmetric});
}

}  // namespace outcore
