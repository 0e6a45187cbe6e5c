#include <array>
#include <cmath>

#include "io/formats/bytes.hpp"
#include "io/formats/chunks.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/hdf5_file.hpp"
#include "io/formats/sparse.hpp"
#include "io/formats/stored.hpp"
#include "io/limits.hpp"

// The library serves one thread at a time. So where it can, it only says where the entries are, and they are
// read and written like those of any binary file.

namespace outcore {
namespace {

constexpr Bytes largest_compressed_chunk = 256 * MiB;

/// Returns a dataset's shape with its fastest-running dimension first, as a BinaryArray has it.
template <class FileExtent>
Shape fastest_first(const FileExtent* extents, std::size_t dimensions) {
  return {static_cast<Index>(extents[dimensions - 1]), dimensions == 2 ? static_cast<Index>(extents[0]) : 1};
}

/// Returns the shape of a chunk, or that of the whole dataset if it has no chunks.
Shape check_chunks(const Hdf5File& file, hid_t dataset, const std::string& name, Bytes entry_bytes) {
  const Hdf5Id creation = file.lock().own(H5Dget_create_plist(dataset));
  std::array<hsize_t, 2> extents{};
  const int dimensions = H5Pget_chunk(creation, extents.size(), extents.data());
  if (dimensions < 1) return {longest_dimension, longest_dimension};
  const Shape chunk = fastest_first(extents.data(), dimensions);
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 40> label{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, label.size(), label.data(), nullptr);
    // For a filter that is not built in, the library would look for a plug-in and load it.
    if (filter > H5Z_FILTER_SCALEOFFSET) {
      fail(ErrorKind::input,
           "{} is compressed with filter {} ({}), which cannot be read. Save it with gzip or uncompressed, "
           "or open it with h5py and pass the dataset to Outcore in Python",
           name, filter, printable(label.data()));
    }
    if (chunk.rows > largest_compressed_chunk / entry_bytes / std::max<Index>(chunk.cols, 1)) {
      fail(ErrorKind::input,
           "{} has compressed chunks of more than {}, each of which would have to be in memory whole. Save "
           "it with smaller chunks, or convert it with `h5repack -l CONTI`",
           name, format_bytes(largest_compressed_chunk));
    }
  }
  return chunk;
}

/// The library opens the file again by its name, which may have passed from `opened` to another file.
void copy_to_scratch(const Location& location, const File& opened, const std::vector<Index>& extents,
                     StoredType type, const File& scratch, const PassContext& pass) {
  const Hdf5File file(location.file);
  const Hdf5Lock& lock = file.lock();
  if (std::error_code error; !std::filesystem::equivalent(location.file, opened.lasting_path(), error))
    fail(ErrorKind::input, "{} was replaced after it was opened. Run again", location.name);
  const Hdf5Id dataset = file.open_dataset(location.item);
  if (file.extents_of(dataset) != extents || file.type_of(dataset) != type)
    fail(ErrorKind::input, "{} changed while it was being read", location.name);
  const Shape whole = fastest_first(extents.data(), extents.size());
  if (whole.rows == 0 || whole.cols == 0) return;
  const Shape step = block_for(whole, check_chunks(file, dataset, location.name, type.size),
                               std::max(pass.memory / 2, 64 * KiB) / type.size,
                               H5Pget_nfilters(lock.own(H5Dget_create_plist(dataset))) == 0);
  const Hdf5Id as_stored = lock.own(H5Dget_type(dataset));
  const Hdf5Id selection = lock.own(H5Dget_space(dataset));
  const BinaryArray copy{0, whole.rows, type};
  std::vector<std::byte> buffer(step.rows * step.cols * type.size);
  const int dimensions = static_cast<int>(extents.size());

  for (Index col = 0; col < whole.cols; col += step.cols) {
    for (Index row = 0; row < whole.rows; row += step.rows) {
      pass.cancellation.check();
      const Shape shape{std::min(step.rows, whole.rows - row), std::min(step.cols, whole.cols - col)};
      const std::array start{static_cast<hsize_t>(col), static_cast<hsize_t>(row)};
      const std::array count{static_cast<hsize_t>(shape.cols), static_cast<hsize_t>(shape.rows)};
      const hsize_t* const counts = &count.at(2 - dimensions);
      lock.check(H5Sselect_hyperslab(selection, H5S_SELECT_SET, &start.at(2 - dimensions), nullptr, counts,
                                     nullptr));
      // The library may leave the buffer untouched for chunks that were never written.
      std::fill(buffer.begin(), buffer.end(), std::byte{});
      lock.check(H5Dread(dataset, as_stored, lock.own(H5Screate_simple(dimensions, counts, nullptr)),
                         selection, H5P_DEFAULT, buffer.data()));
      const Index runs = shape.rows == whole.rows ? 1 : shape.cols;
      const Bytes run_bytes = shape.rows * shape.cols / runs * type.size;
      for (Index run = 0; run < runs; ++run)
        scratch.write(copy.position(row, col + run), &buffer[run * run_bytes], run_bytes);
      const Index done = col * whole.rows + (row + shape.rows) * shape.cols;
      pass.progress(static_cast<double>(done) / static_cast<double>(whole.rows * whole.cols));
    }
  }
}

/// Makes `file` an HDF5 file with one contiguous dataset, and says where its entries go.
Bytes write_structure(const File& file, const std::string& path, const SinkForm& form, Bytes bytes) {
  // The library cannot recover from a full disk, so find that out first.
  file.allocate(bytes + 8 * KiB);
  const Hdf5Lock lock(ErrorKind::resources, "cannot write " + file.label());
  // The file has no name yet, and the default driver would try to resolve this link to one.
  const std::string link = file.lasting_path();
  const Hdf5Id access = lock.own(H5Pcreate(H5P_FILE_ACCESS));
  lock.check(H5Pset_fapl_stdio(access));
  lock.check(H5Pset_file_locking(access, false, true));
  const Hdf5Id output = lock.own(H5Fcreate(link.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));

  const Hdf5Id linking = lock.own(H5Pcreate(H5P_LINK_CREATE));
  lock.check(H5Pset_create_intermediate_group(linking, 1));
  const Hdf5Id creation = lock.own(H5Pcreate(H5P_DATASET_CREATE));
  lock.check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  lock.check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  lock.check(H5Pset_obj_track_times(creation, false));
  const std::vector<Index> extents = form.extents();
  const std::vector<hsize_t> sizes(extents.begin(), extents.end());
  const Hdf5Id dataset =
      lock.own(H5Dcreate2(output, path.c_str(), lock.own(create_hdf5_type(lock, form.dtype)),
                          lock.own(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr)),
                          linking, creation, H5P_DEFAULT));
  lock.check(H5Fflush(output, H5F_SCOPE_LOCAL));
  return bytes == 0 ? 0 : lock.check(static_cast<Bytes>(H5Dget_offset(dataset)));
}

/// netCDF may store integers that stand for other numbers, and marks missing entries with a number.
void check_netcdf_encoding(hid_t dataset, const std::string& name, const PassContext& pass) {
  const auto differs = [&](const char* attribute, double neutral) {
    return std::ranges::any_of(Hdf5File::numbers_in(dataset, attribute),
                               [&](double value) { return value != neutral; });
  };
  if (differs("scale_factor", 1) || differs("add_offset", 0)) {
    fail(ErrorKind::input,
         "{} is packed with netCDF's scale_factor and add_offset, which are not applied. Unpack it with "
         "`ncpdq -U IN.nc OUT.nc`, or open it with xarray and pass the array to Outcore in Python",
         name);
  }
  for (const char* const attribute : {"_FillValue", "missing_value"}) {
    for (const double mark : Hdf5File::numbers_in(dataset, attribute)) {
      if (std::isnan(mark)) continue;
      pass.warn(fmt::format("{} marks missing entries with {}, and any such entry is read as that number",
                            name, mark));
    }
  }
}

/// Reads one dataset. `is_part` says that the dataset is one of the arrays of a sparse matrix.
SourcePtr dataset_source(const Hdf5File& file, Location location, const File& opened_file,
                         bool is_part = false) {
  File plain = duplicate_of(opened_file.descriptor(), opened_file.label());
  const Hdf5Id dataset = file.open_dataset(location.item);
  const StoredType type = file.type_of(dataset).value();
  const std::vector<Index> extents = file.extents_of(dataset);
  const bool transposed = file.is_transposed(dataset);
  const bool is_long = is_part && extents.size() == 1 && extents.front() < Index{1} << 48U;
  const std::string format =
      fmt::format("{}, {}", transposed ? "MATLAB v7.3" : "HDF5", printable(location.item, 200));
  const std::vector<Index> shape = transposed ? std::vector(extents.rbegin(), extents.rend()) : extents;
  SourceInfo info = is_long ? describe_sparse_part(location.name, extents.front(), type)
                            : describe_array(location.name, format, shape, type, !transposed);

  // A dataset that has no space yet has no offset either, whatever the library makes of that.
  if (const auto offset = static_cast<Bytes>(H5Dget_offset(dataset));
      offset > 0 && offset <= plain.size() && H5Dget_storage_size(dataset) > 0)
    return source_in_place(std::move(plain), info, Storage::full(info, type, offset));
  check_chunks(file, dataset, location.name, type.size);
  info.scratch = info.bytes;
  location.file = std::filesystem::absolute(location.file);
  const auto opened = std::make_shared<const File>(std::move(plain));
  return source_through_scratch(
      info, Storage::full(info, type),
      [location, opened, extents, type](const File& scratch, const PassContext& pass) {
        copy_to_scratch(location, *opened, extents, type, scratch, pass);
      });
}

SourcePtr sparse_group_source(const Hdf5File& file, const Location& location, const File& plain,
                              SparseGroup group) {
  const auto part = [&](std::string_view name) {
    const std::string path = fmt::format("{}/{}", location.item, name);
    if (!file.has(path)) refuse_sparse(location.name, fmt::format("it lacks the array '{}'", name));
    return dataset_source(
        file, {fmt::format("{}:{}", plain.label(), printable(path, 200)), location.file, path}, plain, true);
  };
  const SourcePtr pointers = part(group.is_matlabs ? "jc" : "indptr");
  if (group.is_matlabs) group.extents.push_back(std::max<Index>(pointers->info().shape.rows - 1, 0));
  if (group.extents.size() != 2) refuse_sparse(location.name, "it does not give its shape");
  const auto describe = [&](StoredType type) {
    return describe_array(location.name,
                          fmt::format("{}, sparse, {}", group.is_matlabs ? "MATLAB v7.3" : "HDF5",
                                      printable(location.item, 200)),
                          group.extents, type, group.by_rows);
  };
  // MATLAB leaves out the arrays of a matrix that has no entries.
  if (group.is_matlabs && !file.has(location.item + "/data") && !file.has(location.item + "/ir"))
    return sparse_source(describe({}), [](const PassContext& /*pass*/, const AddEntry& /*add*/) {});
  const SourcePtr values = part("data");
  const StoredType type = file.type_of(file.open_dataset(location.item + "/data")).value();
  return compressed_source(describe(type), group.by_rows, pointers, part(group.is_matlabs ? "ir" : "indices"),
                           values);
}

}  // namespace

bool is_hdf5(const File& file) {
  // A block of the user's own, such as MATLAB's, may come first.
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  for (Bytes offset = 0; offset + std::ssize(signature) <= file.size();
       offset = std::max<Bytes>(512, 2 * offset)) {
    if (read_string(file, offset, std::ssize(signature)) == signature) return true;
  }
  return false;
}

SourcePtr open_hdf5(const OpenRequest& opening) {
  Location location = opening.location;
  const File plain = File::open_input(location.file);
  if (!is_hdf5(plain)) {
    fail(ErrorKind::input,
         "{} is not an HDF5 file: it lacks the signature. Give it the extension of its format",
         plain.label());
  }
  const Hdf5File file(location.file);
  location.item = file.choose(location, opening.pass);
  if (const auto group = file.sparse_group(location.item))
    return sparse_group_source(file, location, plain, *group);
  if (const std::string extension = lower_case(location.file.extension().native());
      extension.starts_with(".nc"))
    check_netcdf_encoding(file.open_dataset(location.item), location.name, opening.pass);
  return dataset_source(file, location, plain);
}

std::shared_ptr<Sink> prepare_hdf5(const Location& location, const SinkForm& form) {
  const std::filesystem::path path =
      ("/" / std::filesystem::path(location.item.empty() ? default_member : location.item))
          .lexically_normal();
  if (!path.has_filename())
    fail(ErrorKind::usage, "cannot write {}: that names a group. Add a dataset's name", location.name);
  const SourceInfo info = describe_sink(location, "HDF5", form);
  const auto write_header = [path, form, bytes = info.bytes](const File& file) {
    return write_structure(file, path, form, bytes);
  };
  const auto check_replaceable = [location, path] {
    if (std::error_code error;
        std::filesystem::exists(location.file, error) && is_hdf5(File::open_input(location.file)))
      refuse_to_lose(location, Hdf5File(location.file).members(), path);
  };
  return sink_in_place(location, info, {write_header, check_replaceable});
}

}  // namespace outcore
