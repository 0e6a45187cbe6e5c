#include "io/formats.hpp"

#include <array>

#include "io/formats/bytes.hpp"
#include "io/formats/entry_points.hpp"
#include "io/generated.hpp"
#include "io/watched.hpp"

namespace outcore {
namespace {

struct Format {
  std::string_view extension;
  Reader* open = nullptr;
  Writer* prepare = nullptr;
  bool takes_item = false;  ///< The path may end in :NAME.
};

// A file has the first format whose extension matches.
constexpr std::array<Format, 15> formats{{
    {".npy", open_npy, prepare_npy},
    {".mtx", open_matrix_market, prepare_matrix_market},
    {".csv", open_text, prepare_text},
    {".tsv", open_text, prepare_text},
    {".txt", open_text, prepare_text},
    {".safetensors", open_safetensors, prepare_safetensors, true},
    {".h5", open_hdf5, prepare_hdf5, true},
    {".hdf5", open_hdf5, prepare_hdf5, true},
    {".mat", open_hdf5, nullptr, true},
    {".npz", open_npz, nullptr, true},
    {".grm.bin", open_grm},
    {".grm.n.bin", open_grm},
    {".bin", open_raw, prepare_raw, true},
    {".raw", open_raw, prepare_raw, true},
    {".dat", open_raw, nullptr, true},
}};

Format format_of(std::string_view file) {
  const std::string name = lower_case(file);
  for (const Format& format : formats) {
    if (name.ends_with(format.extension)) return format;
  }
  return {};
}

Location locate(const std::string& name) {
  std::error_code error;
  if (std::filesystem::exists(name, error)) return {name, name};
  // A colon may also be part of a folder's name, or of an array's.
  for (std::size_t colon = name.find(':'); colon != std::string::npos; colon = name.find(':', colon + 1)) {
    const std::string file = name.substr(0, colon);
    if (format_of(file).takes_item &&
        !std::filesystem::is_directory(name.substr(0, name.find('/', colon)), error))
      return {name, file, name.substr(colon + 1)};
  }
  return {name, name};
}

/// Refuses a :NAME after an existing file whose format takes none, since that file is not missing.
void refuse_stray_item(const Location& location) {
  std::error_code error;
  if (std::filesystem::exists(location.file, error)) return;
  const std::string& name = location.name;
  for (std::size_t colon = name.find(':'); colon != std::string::npos; colon = name.find(':', colon + 1)) {
    const std::string file = name.substr(0, colon);
    if (!std::filesystem::is_regular_file(file, error)) continue;
    fail(ErrorKind::input, "cannot read {}: {} {}, so it takes no '{}'. {}", name, file,
         format_of(file).open != nullptr ? "holds a single matrix" : "has an extension of no known format",
         name.substr(colon),
         format_of(file).open != nullptr
             ? fmt::format("Pass {} alone", file)
             : "Names follow .npz, .safetensors, .h5, .hdf5 and .mat: give the file the extension of its "
               "format. For raw binary, pass the file alone with " OPTION("raw_shape") " and " OPTION(
                   "raw_type"));
  }
}

}  // namespace

std::filesystem::path file_of(const std::string& name) { return locate(name).file; }

std::shared_ptr<const Source> open_source(const std::string& name, const FileOptions& options,
                                          const PassContext& pass) {
  if (name.starts_with("gen:")) return open_generated(name);
  const Location location = locate(name);
  refuse_stray_item(location);
  Reader* open = format_of(location.file.native()).open;
  // Where the extension says little or nothing, the options decide.
  if ((open == nullptr || open == open_raw) && location.item.empty()) {
    if (options.delimiter) open = open_text;
    if (!options.raw_shape.empty()) open = open_raw;
  }
  if (open != nullptr)
    return watch(location.file, pass, [&](const PassContext& noting) {
      return open({location, options, noting});
    });
  File::open_input(location.file);  // If the file is missing, that is the better message.
  fail(ErrorKind::input,
       "cannot read {}: its extension names no known format. Inputs are .npy, .npz, .mtx, .csv, .tsv, .txt, "
       ".safetensors, .h5, .hdf5, .mat, .grm.bin or gen:KIND:N. For other text pass " OPTION(
           "delimiter") ", and for raw binary " OPTION("raw_shape"),
       name);
}

std::shared_ptr<Sink> prepare_sink(const std::filesystem::path& path, Shape shape, bool is_vector,
                                   DType dtype, bool is_index) {
  const Location location = locate(path);
  const Format format = format_of(location.file.native());
  if (format.prepare != nullptr) return format.prepare(location, {shape, is_vector, dtype, is_index});
  if (const std::size_t colon = location.name.rfind(':');
      format.open == nullptr && colon != std::string::npos) {
    const std::string file = location.name.substr(0, colon);
    if (format_of(file).prepare != nullptr) {
      fail(ErrorKind::usage,
           "cannot write {0}: {1} would hold a single matrix, so it takes no '{2}'. Pass {1} alone",
           location.name, file, location.name.substr(colon));
    }
  }
  fail(ErrorKind::usage,
       "cannot write {}: {}. End the name with .npy, .mtx, .csv, .tsv, .txt, .safetensors, .h5, .hdf5, .bin "
       "or .raw",
       location.name,
       format.open != nullptr ? "that format is only read" : "its extension names no known format");
}

}  // namespace outcore
