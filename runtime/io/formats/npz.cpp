#include "io/formats/bytes.hpp"
#include "io/formats/container.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/npy_header.hpp"
#include "io/formats/stored.hpp"
#include "io/formats/zip.hpp"

namespace outcore {
namespace {

NpyHeader header_of(const File& file, const ZipEntry& entry) {
  return read_npy_header(fmt::format("'{}' in {}", printable(entry.name), file.label()),
                         [&](Bytes count) { return first_bytes_of(file, entry, count); });
}

void examine(const File& file, const ZipEntry& entry, Member& member) try {
  if (entry.name.ends_with(".npy")) member.extents = header_of(file, entry).shape;
} catch (const NotNumbers&) {
  // A pickled member is usually a list of labels, but may be a sparse matrix, whose module is named first.
  member.may_be_matrix = first_bytes_of(file, entry, 512).find("scipy.sparse") != std::string::npos;
}

ZipEntry choose_entry(const File& file, Location location, const PassContext& pass) {
  const auto without_extension = [](const std::string& name) {
    return name.ends_with(".npy") ? name.substr(0, name.size() - 4) : name;
  };
  location.item = without_extension(location.item);
  const std::vector<ZipEntry> entries = list_zip(file);
  std::vector<Member> members;
  for (const ZipEntry& entry : entries) {
    members.push_back({without_extension(entry.name)});
    if (location.item.empty()) examine(file, entry, members.back());
  }
  return entries[choose_member(location, members, pass)];
}

}  // namespace

std::shared_ptr<const Source> open_npz(const OpenRequest& opening) {
  const auto file = std::make_shared<File>(File::open_input(opening.location.file));
  const ZipEntry entry = choose_entry(*file, opening.location, opening.pass);
  const NpyHeader header = header_of(*file, entry);
  SourceInfo info =
      describe_array(opening.location.name,
                     fmt::format("npz, {}{}", printable(entry.name), entry.deflated ? ", deflated" : ""),
                     header.shape, header.type, !header.fortran_order);
  if (entry.size - header.data_offset < info.bytes) {
    fail(ErrorKind::input, "{} is truncated: '{}' needs {} bytes, and has {}. Save it again", info.name,
         printable(entry.name), header.data_offset + info.bytes, entry.size);
  }
  if (!entry.deflated) {
    const Bytes offset = zip_data_offset(*file, entry) + header.data_offset;
    return source_in_place(std::move(*file), info, Storage::full(info, header.type, offset));
  }

  info.scratch = entry.size;
  const auto stage = [file, entry](const File& scratch, const PassContext& pass) {
    Bytes done = 0;
    inflate_entry(*file, entry, std::clamp(pass.memory / 2, 4 * KiB, MiB), [&](std::string_view piece) {
      pass.cancellation.check();
      write_string(scratch, done, piece);
      done += std::ssize(piece);
      pass.progress(static_cast<double>(done) / static_cast<double>(entry.size));
      return true;
    });
  };
  return source_through_scratch(info, Storage::full(info, header.type, header.data_offset), stage);
}

}  // namespace outcore
