#include "io/formats/zip.hpp"

#include <zlib.h>

#include <memory>

#include "io/formats/bytes.hpp"
#include "io/formats/container.hpp"

namespace outcore {
namespace {

constexpr Bytes longest_directory = 16 * MiB;
constexpr Index in_zip64 = 0xffffffff;  ///< This value refers to a 64-bit field.

[[noreturn]] void damaged(const File& file, std::string_view cause) {
  fail(ErrorKind::input, "{} is damaged, or is no .npz archive: {}. Copy or save it again", file.label(),
       cause);
}

/// Takes fields off the front of a record.
class Fields {
 public:
  Fields(const File& file, std::string_view record) : file_(file), rest_(record) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  std::string_view text(Bytes bytes) {
    if (bytes > std::ssize(rest_)) damaged(file_, "a record is cut short");
    const std::string_view field = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return field;
  }

  Index number(Bytes bytes) { return little_endian(text(bytes)); }

  Fields& skip(Bytes bytes) {
    text(bytes);
    return *this;
  }

  Fields& expect(std::string_view signature) {
    if (text(std::ssize(signature)) != signature) damaged(file_, "a record is not where it should be");
    return *this;
  }

 private:
  const File& file_;
  std::string_view rest_;
};

std::string read_directory(const File& file) {
  // The last record may be followed by a comment of 64 KiB, and follows zip64's pointer.
  constexpr Bytes pointer_bytes = 20;
  const Bytes tail_bytes = std::min(file.size(), 65 * KiB);
  const std::string tail = read_string(file, file.size() - tail_bytes, tail_bytes);
  const std::size_t last = tail.rfind("PK\5\6");
  if (last == std::string::npos) damaged(file, "it does not end with a list of its members");
  Fields end(file, std::string_view(tail).substr(last));
  Bytes size = end.skip(12).number(4);
  Bytes offset = end.number(4);
  if (last >= pointer_bytes && tail.compare(last - pointer_bytes, 4, "PK\6\7") == 0) {
    const std::string record = read_string(file, little_endian(tail.substr(last - 12, 8)), 56);
    Fields end64(file, record);
    size = end64.expect("PK\6\6").skip(36).number(8);
    offset = end64.number(8);
  }
  if (size > longest_directory) {
    fail(ErrorKind::input, "{} declares a list of members of {} bytes, and the limit is {}", file.label(),
         size, longest_directory);
  }
  return read_string(file, offset, size);
}

ZipEntry take_entry(const File& file, Fields& directory) {
  const bool encrypted = directory.expect("PK\1\2").skip(4).number(2) % 2 == 1;
  const Index method = directory.number(2);
  ZipEntry entry{.deflated = method == Z_DEFLATED, .checksum = directory.skip(4).number(4)};
  entry.packed_size = directory.number(4);
  entry.size = directory.number(4);
  const Bytes name_bytes = directory.number(2);
  const Bytes extra_bytes = directory.number(2);
  const Bytes comment_bytes = directory.number(2);
  entry.header_offset = directory.skip(8).number(4);
  entry.name = directory.text(name_bytes);
  for (Fields extras(file, directory.text(extra_bytes)); !extras.empty();) {
    const bool is_zip64 = extras.number(2) == 1;
    Fields extra(file, extras.text(extras.number(2)));
    for (Bytes* const field : {&entry.size, &entry.packed_size, &entry.header_offset}) {
      if (is_zip64 && *field == in_zip64) *field = extra.number(8);
    }
  }
  directory.skip(comment_bytes);
  if (encrypted || (method != 0 && !entry.deflated)) {
    fail(ErrorKind::input, "{} has '{}' {}. Save it with numpy.savez or numpy.savez_compressed", file.label(),
         printable(entry.name), encrypted ? "encrypted" : "packed by another method than deflate");
  }
  return entry;
}

}  // namespace

std::vector<ZipEntry> list_zip(const File& file) {
  const std::string records = read_directory(file);
  std::vector<ZipEntry> entries;
  for (Fields directory(file, records); !directory.empty();) {
    if (std::ssize(entries) == most_members)
      fail(ErrorKind::input, "{} has more members than the limit of {}", file.label(), most_members);
    entries.push_back(take_entry(file, directory));
  }
  return entries;
}

Bytes zip_data_offset(const File& file, const ZipEntry& entry) {
  const std::string record = read_string(file, entry.header_offset, 30);
  Fields header(file, record);
  const Bytes name_bytes = header.expect("PK\3\4").skip(22).number(2);
  const Bytes offset = entry.header_offset + std::ssize(record) + name_bytes + header.number(2);
  // Deflate cannot pack tighter than this.
  const Bytes expansion = entry.deflated ? 1032 : 1;
  if (offset + entry.packed_size > file.size() || entry.size / expansion > entry.packed_size)
    damaged(file, fmt::format("'{}' is larger than the file can hold", printable(entry.name)));
  return offset;
}

void inflate_entry(const File& file, const ZipEntry& entry, Bytes buffer_bytes,
                   const std::function<bool(std::string_view)>& take) {
  Bytes position = zip_data_offset(file, entry);
  const Bytes end = position + entry.packed_size;
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  std::vector<Bytef> packed(buffer_bytes);
  std::vector<Bytef> plain(buffer_bytes);
  uLong checksum = 0;
  int status = Z_OK;
  while (status == Z_OK && static_cast<Bytes>(stream.total_out) <= entry.size) {
    if (stream.avail_in == 0) {
      stream.next_in = packed.data();
      stream.avail_in = std::min(buffer_bytes, end - position);
      file.read(position, reinterpret_cast<std::byte*>(packed.data()), stream.avail_in);
      position += stream.avail_in;
    }
    stream.next_out = plain.data();
    stream.avail_out = buffer_bytes;
    status = inflate(&stream, Z_NO_FLUSH);
    const uInt count = buffer_bytes - stream.avail_out;
    checksum = crc32(checksum, plain.data(), count);
    if (!take({reinterpret_cast<const char*>(plain.data()), count})) return;
  }
  if (status != Z_STREAM_END || static_cast<Bytes>(stream.total_out) != entry.size ||
      static_cast<Index>(checksum) != entry.checksum)
    damaged(file, fmt::format("'{}' does not unpack to its size and checksum", printable(entry.name)));
}

std::string first_bytes_of(const File& file, const ZipEntry& entry, Bytes count) {
  if (!entry.deflated) return read_string(file, zip_data_offset(file, entry), std::min(count, entry.size));
  std::string start;
  inflate_entry(file, entry, KiB, [&](std::string_view piece) {
    start += piece.substr(0, count - start.size());
    return std::ssize(start) < count;
  });
  return start;
}

}  // namespace outcore
