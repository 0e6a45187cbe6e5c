// libFuzzer's entry point for the parsers that are ours. scripts/fuzz builds and runs it.

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "io/formats.hpp"
#include "io/formats/text_labels.hpp"

namespace {

/// Stages and reads the file. Anything but a clear refusal is a find.
void read_all(const std::string& path, const outcore::FileOptions& options) {
  using namespace outcore;
  const PassContext pass{.scratch = std::filesystem::path(path).parent_path(), .memory = 4 * KiB};
  try {
    const auto source = open_source(path, options, pass);
    const SourceInfo& info = source->info();
    if (std::max({info.shape.rows, info.shape.cols, info.shape.rows * info.shape.cols}) > 10'000) return;
    source->prepare(pass);
    std::vector<Scalar> entries(info.shape.rows * info.shape.cols);
    const Shape stored = info.row_major ? Shape{info.shape.cols, info.shape.rows} : info.shape;
    source->read(TileView::packed(entries.data(), DType::c128, stored));
    for (const auto& [labels, count] :
         {std::pair{info.row_labels, info.shape.rows}, {info.column_labels, info.shape.cols}}) {
      const auto next_cell = labels ? label_cells(labels, count) : nullptr;
      for (Index i = 0; next_cell && i < count; ++i) next_cell();
    }
  } catch (const Error& error) {
    // The two characters before the space mark the keys of options.
    const bool is_plain =
        std::ranges::all_of(std::string_view(error.what()), [](char c) { return c >= '\x1e' && c <= '~'; });
    if (error.kind() != ErrorKind::input || !is_plain) throw;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // Its extension picks the parser.
  static const char* const path = std::getenv("OUTCORE_FUZZ_FILE");
  if (path == nullptr) std::abort();
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(data), size);
  // A list of samples is read with its genotypes.
  read_all(std::string_view(path).ends_with(".fam")
               ? std::filesystem::path(path).replace_extension(".bed").string()
               : path,
           {});
  if (std::string_view(path).ends_with(".csv")) {
    // The length picks the options, so that a find is a plain file.
    read_all(path, {.delimiter = ",; \t:"[size % 5],
                    .decimal_mark = ".,"[size / 5 % 2],
                    .header = size / 10 % 2 == 0,
                    .row_labels = size / 20 % 2 == 0,
                    .skip_lines = size % 7 == 0 ? 1 : 0});
  }
  return 0;
}
