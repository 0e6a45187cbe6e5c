#include "dlpack.hpp"

#include <nanobind/stl/vector.h>

#include <cstdint>
#include <vector>

#include "outcore/error.hpp"

// The structures are those of the DLPack standard. nanobind's own reader hides the flags of version 1.

namespace nb = nanobind;

namespace outcore::python {
namespace {

struct Tensor {
  std::byte* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t dimensions;
  std::uint8_t kind;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;  // They count elements; null means C order.
  std::uint64_t byte_offset;
};

struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  Tensor tensor;
};

constexpr std::uint64_t read_only_flag = 1;
constexpr std::uint64_t copied_flag = 2;

nb::dict describe(const Tensor& tensor, std::uint64_t flags) {
  const std::vector<std::int64_t> shape(tensor.shape, tensor.shape + tensor.dimensions);
  std::vector<std::int64_t> strides(shape.size());
  std::int64_t packed = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; packed *= shape[axis])
    strides[axis] = (tensor.strides == nullptr ? packed : tensor.strides[axis]) * (tensor.bits / 8);
  nb::dict fields;
  fields["address"] = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
  fields["kind"] = tensor.kind;
  fields["bits"] = tensor.bits;
  fields["lanes"] = tensor.lanes;
  fields["shape"] = shape;
  fields["strides"] = strides;
  fields["device"] = tensor.device_type;
  fields["gpu"] = tensor.device_id;
  // What is written to a copy would never reach the caller.
  fields["read_only"] = (flags & (read_only_flag | copied_flag)) != 0;
  return fields;
}

}  // namespace

nb::dict describe_tensor(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0)
    return describe(*static_cast<const Tensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor")), 0);
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") == 0)
    throw InputError("__dlpack__ gave no DLPack capsule, or one that was already used");
  const auto* versioned =
      static_cast<const VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
  if (versioned->major != 1) {
    throw InputError("__dlpack__ gave version " + std::to_string(versioned->major) +
                     " of DLPack, though version 1 was asked for: convert the tensor to a NumPy array");
  }
  return describe(versioned->tensor, versioned->flags);
}

}  // namespace outcore::python
