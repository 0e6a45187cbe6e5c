#pragma once

#include <string_view>
#include <vector>

#include "io/stored_type.hpp"

// The words that describe a raw binary file.

namespace outcore {

/// 100x200 or 100; empty for anything else.
std::vector<Index> parse_raw_shape(std::string_view text);

/// f32 or float32, i16 or int16, and so on.
StoredType raw_type_named(std::string_view name);

}  // namespace outcore
