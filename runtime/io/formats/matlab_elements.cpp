#include "io/formats/matlab_elements.hpp"

#include <zlib.h>

#include "io/formats/bytes.hpp"
#include "io/formats/container.hpp"
#include "io/formats/growing_copy.hpp"

namespace outcore {

constexpr Bytes header_bytes = 128;

// After the header, each variable starts with its type and its length.
std::vector<MatElement> list_mat_elements(const File& file) {
  constexpr Index compressed_type = 15;
  const bool is_big_endian = read_string(file, 126, 1) == "M";
  const auto number_at = [&](Bytes offset) {
    std::string field = read_string(file, offset, 4);
    if (is_big_endian) std::ranges::reverse(field);
    return little_endian(field);
  };
  std::vector<MatElement> elements;
  for (Bytes at = header_bytes, size = file.size(); at < size; at = elements.back().bytes.end) {
    if (std::ssize(elements) == most_members)
      fail(ErrorKind::input, "{} is damaged, or has more variables than the limit of {}", file.label(),
           most_members);
    const Bytes end = at + 8 + number_at(at + 4);
    if (end > size) {
      fail(ErrorKind::input, "{} is truncated: it has {} bytes of at least {}. Copy or save it again",
           file.label(), size, end);
    }
    elements.push_back({{at + 8, end}, number_at(at) == compressed_type});
  }
  return elements;
}

File unpack_mat_element(const File& file, MatElement element, const PassContext& pass) {
  GrowingCopy copy(file.label(), pass);
  copy.append(read_string(file, 0, header_bytes), 0);
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  std::string packed;
  std::string plain(32 * KiB, '\0');
  int status = Z_OK;
  for (Bytes at = element.bytes.first; status == Z_OK;) {
    if (stream.avail_in == 0) {
      packed = read_string(file, at, std::min(32 * KiB, element.bytes.end - at));
      at += std::ssize(packed);
      stream.next_in = reinterpret_cast<Bytef*>(packed.data());
      stream.avail_in = packed.size();
    }
    stream.next_out = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_out = plain.size();
    status = inflate(&stream, Z_NO_FLUSH);
    copy.append({plain.data(), plain.size() - stream.avail_out},
                static_cast<double>(stream.total_in) / static_cast<double>(element.bytes.size()));
  }
  if (status != Z_STREAM_END)
    fail(ErrorKind::input, "{} is damaged: a variable does not match its checksum. Copy or save it again",
         file.label());
  return std::move(copy).finish();
}

}  // namespace outcore
