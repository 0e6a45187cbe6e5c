#include "io/formats/growing_copy.hpp"

namespace outcore {

GrowingCopy::GrowingCopy(std::string name, const PassContext& pass)
    : name_(std::move(name)),
      pass_(pass),
      file_(File::create_unnamed(pass.scratch,
                                 fmt::format("the plain copy of {} in {} (see " OPTION("scratch") ")", name_,
                                             pass.scratch.string()))) {
  file_.keep_checksum();
}

void GrowingCopy::append(std::string_view bytes, double share) {
  pass_.cancellation.check();
  if (size_ >= next_check_) check_room(share);
  write_string(file_, size_, bytes);
  size_ += std::ssize(bytes);
}

void GrowingCopy::check_room(double share) {
  constexpr Bytes step = 4 * MiB;
  next_check_ = size_ + step;
  pass_.progress(share);
  std::error_code unknown;
  const auto disk = std::filesystem::space(pass_.scratch, unknown);
  if (unknown || disk.capacity == 0 || size_ == 0) return;
  const Bytes room = size_ + static_cast<Bytes>(disk.available);
  // The start of a matrix may compress better than the rest, so only a large sample and a wide margin
  // decide.
  const double expected = size_ >= 256 * MiB && share > 0 ? static_cast<double>(size_) / share : 0;
  const bool is_hopeless = expected > 2 * static_cast<double>(room);
  if (!is_hopeless && room - size_ > step) return;
  fail(ErrorKind::resources,
       "no space to unpack {}: it expands to {} {}, and {} has room for {}. Name a folder on a larger disk "
       "with " OPTION("scratch") ", or unpack the file yourself",
       name_, is_hopeless ? "about" : "more than",
       format_bytes(is_hopeless ? static_cast<Bytes>(std::min(expected, 0x1p62)) : size_),
       pass_.scratch.string(), format_bytes(room));
}

}  // namespace outcore
