#include "io/formats/bytes.hpp"
#include "io/formats/container.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/npz_archive.hpp"
#include "io/formats/stored.hpp"

namespace outcore {
namespace {

void examine(const NpzArchive& archive, const ZipEntry& entry, Member& member) try {
  if (entry.name.ends_with(".npy")) member.extents = archive.header_of(entry).shape;
} catch (const NotNumbers&) {
  // A pickled member is usually a list of labels, but may be a sparse matrix, whose module is named first.
  member.may_be_matrix = first_bytes_of(*archive.file, entry, 512).find("scipy.sparse") != std::string::npos;
}

std::string without_extension(const std::string& name) {
  return name.ends_with(".npy") ? name.substr(0, name.size() - 4) : name;
}

ZipEntry choose_entry(const NpzArchive& archive, Location location, const PassContext& pass) {
  location.item = without_extension(location.item);
  std::vector<Member> members;
  for (const ZipEntry& entry : archive.entries) {
    members.push_back({without_extension(entry.name)});
    if (location.item.empty()) examine(archive, entry, members.back());
  }
  return archive.entries[choose_member(location, members, pass)];
}

}  // namespace

NpzArchive::NpzArchive(const std::filesystem::path& path)
    : file(std::make_shared<const File>(File::open_input(path))), entries(list_zip(*file)) {}

const ZipEntry* NpzArchive::find(std::string_view name) const {
  const auto found =
      std::ranges::find(entries, name, [](const ZipEntry& entry) { return without_extension(entry.name); });
  return found == entries.end() ? nullptr : &*found;
}

NpyHeader NpzArchive::header_of(const ZipEntry& entry) const {
  return read_npy_header(fmt::format("'{}' in {}", printable(entry.name), file->label()),
                         [&](Bytes count) { return first_bytes_of(*file, entry, count); });
}

SourcePtr NpzArchive::source_of(const ZipEntry& entry, const NpyHeader& header, SourceInfo info) const {
  if (entry.size - header.data_offset < info.bytes) {
    fail(ErrorKind::input, "{} is truncated: '{}' needs {} bytes, and has {}. Save it again", info.name,
         printable(entry.name), header.data_offset + info.bytes, entry.size);
  }
  if (!entry.deflated) {
    const Bytes offset = zip_data_offset(*file, entry) + header.data_offset;
    return source_in_place(duplicate_of(file->descriptor(), file->label()), info,
                           Storage::full(info, header.type, offset));
  }

  info.scratch = entry.size;
  const auto stage = [zip = file, entry](const File& scratch, const PassContext& pass) {
    Bytes done = 0;
    inflate_entry(*zip, entry, std::clamp(pass.memory / 2, 4 * KiB, MiB), [&](std::string_view piece) {
      pass.cancellation.check();
      write_string(scratch, done, piece);
      done += std::ssize(piece);
      pass.progress(static_cast<double>(done) / static_cast<double>(entry.size));
      return true;
    });
  };
  return source_through_scratch(info, Storage::full(info, header.type, header.data_offset), stage);
}

SourcePtr open_npz(const OpenRequest& opening) {
  const NpzArchive archive(opening.location.file);
  if (SourcePtr sparse = opening.location.item.empty() ? open_scipy_sparse(archive, opening.pass) : nullptr)
    return sparse;
  const ZipEntry entry = choose_entry(archive, opening.location, opening.pass);
  const NpyHeader header = archive.header_of(entry);
  return archive.source_of(
      entry, header,
      describe_array(opening.location.name,
                     fmt::format("npz, {}{}", printable(entry.name), entry.deflated ? ", deflated" : ""),
                     header.shape, header.type, !header.fortran_order));
}

}  // namespace outcore
