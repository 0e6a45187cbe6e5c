#pragma once

#include <nanobind/nanobind.h>

namespace outcore::python {

/// The fields of the tensor in a DLPack capsule of either kind, as buffers.py takes them. The capsule still
/// owns the tensor, and so must outlive every use of its memory.
nanobind::dict describe_tensor(nanobind::handle capsule);

}  // namespace outcore::python
