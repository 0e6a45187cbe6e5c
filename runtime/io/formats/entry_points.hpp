#pragma once

#include <memory>

#include "io/formats/location.hpp"
#include "io/source.hpp"
#include "outcore/file_options.hpp"

// Each format's reader and writer, which are in the file of the format's name.

namespace outcore {

/// The arguments of open_source().
struct OpenRequest {
  const Location& location;
  const FileOptions& options;
  const PassContext& pass;
};

using Reader = std::shared_ptr<const Source>(const OpenRequest& opening);
using Writer = std::shared_ptr<Sink>(const Location& location, const SinkForm& form);

Reader open_bed, open_hdf5, open_matlab, open_matrix_market, open_npy, open_npz, open_raw, open_text;
Reader open_grm, open_grm_list, open_rel, open_rel_bin;  // These are in relationship.cpp.
Reader open_safetensors, open_safetensors_index;
/// Reads Matrix Market if the text has its banner, and otherwise delimited text.
Reader open_any_text;
Writer prepare_grm, prepare_hdf5, prepare_matrix_market, prepare_npy, prepare_raw, prepare_safetensors,
    prepare_text;

class TextFile;
SourcePtr read_matrix_market(TextFile text, const Location& location);

bool is_hdf5(const File& file);

}  // namespace outcore
