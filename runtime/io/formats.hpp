#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "io/formats/location.hpp"
#include "io/source.hpp"
#include "outcore/file_options.hpp"

// These functions pick a format by a file's name.

namespace outcore {

/// Finds the shape and the type, and writes nothing but the plain copy of a compressed text.
std::shared_ptr<const Source> open_source(const std::string& name, const FileOptions& options = {},
                                          const PassContext& pass = {});

/// The file that a name such as FILE:NAME refers to.
std::filesystem::path file_of(const std::string& name);

/// Touches no file before Sink::open().
std::shared_ptr<Sink> prepare_sink(const std::filesystem::path& path, const SinkForm& form);

}  // namespace outcore
