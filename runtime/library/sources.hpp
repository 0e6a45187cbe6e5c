#pragma once

#include <memory>
#include <string>

#include "io/source.hpp"
#include "outcore/matrix.hpp"
#include "outcore/view.hpp"

namespace outcore {

std::shared_ptr<const Source> buffer_source(const View& view, std::string name);

/// Throws unless the view can take the result.
std::shared_ptr<Sink> buffer_sink(const View& view, const MatrixSpec& spec);

std::shared_ptr<const Source> callback_source(DType dtype, Recipe recipe,
                                              std::function<void(const Region<>&)> fill);

/// A column-major source that is costly to read except in whole chunks. Tiles cut across chunks and are read
/// several times, so prepare() copies it to scratch, reading each chunk once. If scratch has too little room
/// for that, tiles are read from the source itself.
std::shared_ptr<const Source> copy_by_chunks(std::shared_ptr<const Source> source, Shape chunk);

}  // namespace outcore
