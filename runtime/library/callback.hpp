#pragma once

#include <memory>

#include "io/source.hpp"
#include "outcore/matrix.hpp"

namespace outcore {

std::shared_ptr<const Source> callback_source(DType dtype, Recipe recipe,
                                              std::function<void(const Region<>&)> fill);

}  // namespace outcore
