#pragma once

#include <memory>
#include <string>

#include "io/source.hpp"
#include "outcore/view.hpp"

namespace outcore {

std::shared_ptr<const Source> buffer_source(const View& view, std::string name);

/// Throws unless the view can take the result.
std::shared_ptr<Sink> buffer_sink(const View& view, const MatrixSpec& spec);

}  // namespace outcore
