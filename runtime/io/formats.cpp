#include "io/formats.hpp"

#include <array>

#include "io/formats/bytes.hpp"
#include "io/formats/compression.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/foreign.hpp"
#include "io/generated.hpp"
#include "io/watched.hpp"

namespace outcore {
namespace {

enum class Contents : std::uint8_t {
  text,  ///< It may be compressed.
  one_array,
  items,  ///< The path may end in :NAME.
};

struct Format {
  std::string_view extension;
  Reader* open = nullptr;
  Writer* prepare = nullptr;
  Contents contents = Contents::one_array;
  /// The options for text and raw binary outrank the extension, if the file can be read as they say.
  bool yields_to_options = false;
};

// A file has the first format whose extension matches.
constexpr auto formats = std::to_array<Format>({
    {".npy", open_npy, prepare_npy},
    {".mtx", open_matrix_market, prepare_matrix_market, Contents::text},
    {".csv", open_text, prepare_text, Contents::text},
    {".tsv", open_text, prepare_text, Contents::text},
    {".txt", open_text, prepare_text, Contents::text},
    {".safetensors", open_safetensors, prepare_safetensors, Contents::items},
    {".index.json", open_safetensors_index, nullptr, Contents::items},
    {".h5", open_hdf5, prepare_hdf5, Contents::items},
    {".hdf5", open_hdf5, prepare_hdf5, Contents::items},
    {".mat", open_matlab, nullptr, Contents::items},
    {".npz", open_npz, nullptr, Contents::items},
    {".bed", open_bed, nullptr, Contents::one_array, true},
    {".grm.bin", open_grm, prepare_grm},
    {".grm.n.bin", open_grm},
    {".grm", open_grm_list, nullptr, Contents::text, true},
    {".rel.bin", open_rel_bin, prepare_raw, Contents::items, true},
    {".rel", open_rel, nullptr, Contents::text, true},
    {".bin", open_raw, prepare_raw, Contents::items},
    {".raw", open_raw, prepare_raw, Contents::items},
    {".dat", open_raw, nullptr, Contents::items},
});

Format format_by_extension(std::string_view file) {
  const std::string name = lower_case(file);
  const auto* const found =
      std::ranges::find_if(formats, [&](const Format& each) { return name.ends_with(each.extension); });
  return found == formats.end() ? Format{} : *found;
}

Format format_inside_compression(std::string_view file) {
  return format_by_extension(file.substr(0, file.size() - compression_suffix(file).size()));
}

Format format_of(std::string_view file) {
  if (file == standard_stream) return {file, open_any_text, prepare_text, Contents::text};
  const Format format = format_inside_compression(file);
  if (compression_suffix(file).empty()) return format;
  return format.contents == Contents::text
             ? Format{format.extension, format.open, format.prepare, Contents::text}
             : Format{};
}

/// HDF5 goes by many extensions, such as .nc and .h5ad, so its signature decides where the name does not.
bool is_hdf5_under_another_name(const std::string& file) {
  std::error_code error;
  return format_of(file).open == nullptr && std::filesystem::is_regular_file(file, error) &&
         is_hdf5(File::open_input(file));
}

Location locate(const std::string& name) {
  std::error_code error;
  if (std::filesystem::exists(name, error)) return {name, name};
  // A colon may also be part of a folder's name, or of an array's.
  for (std::size_t colon = name.find(':'); colon != std::string::npos; colon = name.find(':', colon + 1)) {
    const std::string file = name.substr(0, colon);
    if ((format_of(file).contents == Contents::items || is_hdf5_under_another_name(file)) &&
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
    if (std::filesystem::exists(file, error)) refuse_foreign_format(file);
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

/// Returns the reader that the options name, where the extension says little or nothing.
Reader* reader_by_options(const Format& format, const Location& location, const FileOptions& options) {
  if (!location.item.empty()) return format.open == open_rel_bin ? open_raw : nullptr;
  if (format.open != nullptr && format.open != open_raw && !format.yields_to_options) return nullptr;
  if (!options.raw_shape.empty()) return open_raw;
  return options.delimiter ? open_text : nullptr;
}

Reader* reader_for_unknown_extension(const Location& location) {
  if (is_hdf5_under_another_name(location.file)) return open_hdf5;
  if (std::error_code error; std::filesystem::exists(location.file, error))
    refuse_foreign_format(location.file);
  File::open_input(location.file);  // If the file is missing, that is the better message.
  if (!compression_suffix(location.file.native()).empty()) {
    const Format inside = format_inside_compression(location.file.native());
    if (inside.open != nullptr && inside.extension != ".dat") refuse_compressed_binary(location.file);
    return open_any_text;
  }
  fail(ErrorKind::input,
       "cannot read {}: its extension names no known format. Inputs are .npy, .npz, .mtx, .csv, .tsv, .txt, "
       ".safetensors, HDF5, .mat, .bed, .rel, .grm, .grm.bin or gen:KIND:N. For other text pass " OPTION(
           "delimiter") ", and for raw binary " OPTION("raw_shape"),
       location.name);
}

SourcePtr open_with(Reader* open, const Location& location, const FileOptions& options,
                    const PassContext& pass) {
  // Genotypes watch their file themselves, because a GPU's tiles do not pass through read().
  if (open == open_bed || location.file == standard_stream) return open({location, options, pass});
  return watch(location.file, pass, [&](const PassContext& noting) {
    return open({location, options, noting});
  });
}

/// Returns null if the options must be meant for another input, because they do not suit this one.
SourcePtr try_to_open_with(Reader* open, const Location& location, const FileOptions& options,
                           PassContext pass) try {
  pass.warn = [](const std::string& /*doubt*/) {};  // The source repeats its doubts in prepare().
  SourcePtr source = open_with(open, location, options, pass);
  if (open == open_text)
    source->prepare(pass);  // Only parsing shows that a triangle's rows differ in length.
  return source;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::input) throw;
  return nullptr;
}

}  // namespace

std::filesystem::path file_of(const std::string& name) { return locate(name).file; }

SourcePtr open_source(const std::string& name, const FileOptions& options, const PassContext& pass) {
  if (name.starts_with("gen:")) return open_generated(name);
  const Location location = locate(name);
  refuse_stray_item(location);
  const Format format = format_of(location.file.native());
  Reader* open = reader_by_options(format, location, options);
  if (open != nullptr && format.yields_to_options && location.item.empty()) {
    if (SourcePtr source = try_to_open_with(std::exchange(open, nullptr), location, options, pass))
      return source;
  }
  if (open == nullptr) open = format.open != nullptr ? format.open : reader_for_unknown_extension(location);
  return open_with(open, location, options, pass);
}

std::shared_ptr<Sink> prepare_sink(const std::filesystem::path& path, const SinkForm& form) {
  const Location location = locate(path);
  const Format format = format_of(location.file.native());
  if (format.prepare != nullptr) return format.prepare(location, form);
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
       "cannot write {}: {}. End the name with .npy, .mtx, .csv, .tsv, .txt, .safetensors, .h5, .hdf5, "
       ".grm.bin, .bin or .raw",
       location.name,
       format.open != nullptr ? "that format is only read" : "its extension names no known format");
}

}  // namespace outcore
