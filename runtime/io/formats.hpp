#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "io/source.hpp"

// Picks a format by name.

namespace outcore {

std::shared_ptr<const Source> open_source(const std::string& name);

/// Touches no file before Sink::open().
std::shared_ptr<Sink> prepare_sink(const std::filesystem::path& path, Shape shape, bool is_vector,
                                   DType dtype);

}  // namespace outcore
