#pragma once

#include <string_view>
#include <vector>

#include "io/stored_type.hpp"

// These functions read the words that describe a raw binary file.

namespace outcore {

/// Reads a shape such as 100x200 or 100, and gives no extents for anything else.
std::vector<Index> parse_raw_shape(std::string_view text);

/// Takes names such as f32 or float32, and i16 or int16.
StoredType raw_type_named(std::string_view name);

}  // namespace outcore
