#pragma once

#include <filesystem>
#include <memory>

#include "io/source.hpp"

namespace outcore {

std::shared_ptr<const Source> open_npy(const std::filesystem::path& path);

/// Format 1.0, C order, this machine's byte order.
std::shared_ptr<Sink> prepare_npy(const std::filesystem::path& path, Shape shape, bool is_vector,
                                  DType dtype);

}  // namespace outcore
