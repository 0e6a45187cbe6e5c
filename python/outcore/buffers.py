"""NumPy arrays and DLPack tensors as addresses and strides. Nothing is copied."""

import contextlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _core
from .errors import InputError

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

# The library's ElementType and DType, in their order.
_TYPES = ("f4", "f8", "c8", "c16", "f2", "B2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1")
DTYPES = tuple(np.dtype(code) for code in _TYPES[:4])

_HOST = -1
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 4: "B", 5: "c", 6: "b"}
_DLPACK_HOST = (1, 3)  # plain and pinned
_DLPACK_CUDA = (2, 13)  # plain and managed


def check_dimensions(shape: Sequence[int], name: str) -> None:
    if len(shape) not in (1, 2):
        raise InputError(f"{name} has {len(shape)} dimensions, and a matrix has 2 (a vector 1)")


def type_number(code: str, description: object, name: str) -> int:
    if code not in _TYPES:
        raise InputError(
            f"{name} has the type {description}: convert it to float32, float64, complex64 or complex128"
        )
    return _TYPES.index(code)


@dataclass(slots=True)
class Buffer:
    view: _core.View
    owner: object  # keeps the memory alive
    address: int
    shape: Sequence[int]
    strides: Sequence[int]
    item_size: int

    def span(self) -> range:
        if 0 in self.shape:
            return range(0)
        reach = [(extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True)]
        lowest = self.address + sum(step for step in reach if step < 0)
        return range(lowest, lowest + sum(map(abs, reach)) + self.item_size)


@dataclass(slots=True, eq=False)
class Store:
    """A place in which some entries of an input or a result lie. A memmap has both a buffer and a file."""

    buffer: Buffer | None = None
    file: str | None = None


def of_array(array: Array, name: str) -> Buffer:
    check_dimensions(array.shape, name)
    dtype = array.dtype
    number = type_number(f"{dtype.kind}{dtype.itemsize}", dtype, name)
    address, read_only = array.__array_interface__["data"]
    view = _core.View(address, number, array.shape, array.strides, read_only, not dtype.isnative, _HOST)
    return Buffer(view, array, address, array.shape, array.strides, dtype.itemsize)


def drops_gradient(value: object) -> bool:
    """Whether PyTorch would have recorded an operation on `value`."""
    if not getattr(value, "requires_grad", False):
        return False
    return bool(getattr(sys.modules.get("torch"), "is_grad_enabled", lambda: True)())


def _on_its_gpu(value: Any) -> contextlib.AbstractContextManager[object]:
    """PyTorch exports a tensor only while its GPU is the current one."""
    torch = sys.modules.get("torch")
    is_on_gpu = (
        getattr(value, "is_cuda", False) or getattr(getattr(value, "device", None), "type", None) == "cuda"
    )
    return torch.cuda.device(value.device) if torch and is_on_gpu else contextlib.nullcontext()


def _export(value: Any) -> object:
    """Only version 1 of DLPack can mark memory as read-only, so a producer refuses such memory without it."""
    with _on_its_gpu(value):
        try:
            return value.__dlpack__(max_version=(1, 0))
        except TypeError:  # an older producer lacks the keyword
            return value.__dlpack__()


def of_tensor(value: Any, name: str, *, is_input: bool, stream: int | None = None) -> Buffer:
    if hasattr(value, "detach"):  # PyTorch exports neither gradients nor a pending conjugation
        value = value.detach().resolve_conj().resolve_neg() if is_input else value.detach()
    capsule = _export(value)
    tensor = _core.describe_tensor(capsule)
    address, shape, strides, size = tensor["address"], tensor["shape"], tensor["strides"], tensor["bits"] // 8
    check_dimensions(shape, name)
    if tensor["device"] not in _DLPACK_HOST + _DLPACK_CUDA:
        raise InputError(f"{name} is neither in RAM nor on a CUDA GPU: copy it to one of them")
    kind = _DLPACK_KINDS.get(tensor["kind"]) if tensor["lanes"] == 1 else None
    number = type_number(f"{kind}{size}", getattr(value, "dtype", tensor["kind"]), name)
    gpu = tensor["gpu"] if tensor["device"] in _DLPACK_CUDA else _HOST
    view = _core.View(address, number, shape, strides, tensor["read_only"], False, gpu, stream)
    return Buffer(view, capsule, address, shape, strides, size)


def buffer_of(value: object, name: str, *, is_input: bool, stream: int | None = None) -> Buffer | None:
    if isinstance(value, np.ndarray):
        return of_array(value, name)
    return of_tensor(value, name, is_input=is_input, stream=stream) if hasattr(value, "__dlpack__") else None
