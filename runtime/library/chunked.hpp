#pragma once

#include <memory>

#include "io/source.hpp"

namespace outcore {

/// A column-major source that is costly to read except in whole chunks. Tiles cut across chunks and are read
/// several times, so prepare() copies it to scratch, reading each chunk once. If scratch has too little room
/// for that, tiles are read from the source itself.
std::shared_ptr<const Source> copy_by_chunks(std::shared_ptr<const Source> source, Shape chunk);

}  // namespace outcore
