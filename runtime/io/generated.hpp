#pragma once

#include <memory>
#include <string>

#include "io/source.hpp"

namespace outcore {

/// gen:KIND:N[xM][:SEED]. Each entry is a function of (seed, row, column) alone.
std::shared_ptr<const Source> open_generated(const std::string& name);

}  // namespace outcore
