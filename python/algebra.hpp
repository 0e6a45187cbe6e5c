#pragma once

#include <nanobind/nanobind.h>

namespace outcore::python {

/// Adds the functions of <outcore/algebra.hpp> to the module.
void bind_algebra(nanobind::module_& module);

}  // namespace outcore::python
