#include "io/formats/bytes.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/npy_header.hpp"
#include "io/formats/stored.hpp"

namespace outcore {

std::shared_ptr<const Source> open_npy(const OpenRequest& opening) {
  const std::string& name = opening.location.name;
  File file = File::open_input(opening.location.file);
  const NpyHeader header = read_npy_header(name, [&](Bytes count) { return first_bytes_of(file, count); });
  const SourceInfo info = describe_array(name, fmt::format("npy {}.0", header.version), header.shape,
                                         header.type, !header.fortran_order);
  if (const Bytes extra = file.size() - header.data_offset - info.bytes; extra > 0) {
    opening.pass.warn(
        fmt::format("{} has {} bytes after its array of {} x {}, which are left out. If several arrays were "
                    "saved to it, join them or save each to a file of its own",
                    name, extra, info.shape.rows, info.shape.cols));
  }
  return source_in_place(std::move(file), info, Storage::full(info, header.type, header.data_offset));
}

std::shared_ptr<Sink> prepare_npy(const Location& location, const SinkForm& form) {
  const auto write_header = [form](const File& file) {
    const std::string header = format_npy_header(form.dtype, form.is_index, form.extents());
    write_string(file, 0, header);
    return std::ssize(header);
  };
  return sink_in_place(location, describe_sink(location, "npy 1.0", form),
                       {.write_header = write_header, .as_integers = form.is_index});
}

}  // namespace outcore
