"""NumPy arrays and DLPack tensors as addresses and strides. Nothing is copied."""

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

    def shares_memory(self, other: "Buffer") -> bool:
        mine, theirs = self.span(), other.span()
        if max(mine.start, theirs.start) >= min(mine.stop, theirs.stop):
            return False
        if not (isinstance(self.owner, np.ndarray) and isinstance(other.owner, np.ndarray)):
            return True
        try:
            return bool(np.shares_memory(self.owner, other.owner, max_work=100_000))
        except np.exceptions.TooHardError:
            return True


def of_array(array: Array, name: str) -> Buffer:
    check_dimensions(array.shape, name)
    dtype = array.dtype
    number = type_number(f"{dtype.kind}{dtype.itemsize}", dtype, name)
    address, read_only = array.__array_interface__["data"]
    view = _core.View(address, number, array.shape, array.strides, read_only, not dtype.isnative, _HOST)
    return Buffer(view, array, address, array.shape, array.strides, dtype.itemsize)


def of_tensor(value: Any, name: str, *, is_input: bool) -> Buffer:
    if hasattr(value, "detach"):  # PyTorch exports neither gradients nor a pending conjugation
        value = value.detach().resolve_conj().resolve_neg() if is_input else value.detach()
    tensor = _core.Tensor(value.__dlpack__())
    address, kind, bits, shape, strides, device, gpu = tensor.describe()
    check_dimensions(shape, name)
    if device not in _DLPACK_HOST + _DLPACK_CUDA:
        raise InputError(f"{name} is neither in RAM nor on a CUDA GPU: copy it to one of them")
    number = type_number(f"{_DLPACK_KINDS.get(kind)}{bits // 8}", getattr(value, "dtype", kind), name)
    view = _core.View(address, number, shape, strides, False, False, gpu if device in _DLPACK_CUDA else _HOST)
    return Buffer(view, tensor, address, shape, strides, bits // 8)


def buffer_of(value: object, name: str, *, is_input: bool) -> Buffer | None:
    if isinstance(value, np.ndarray):
        return of_array(value, name)
    return of_tensor(value, name, is_input=is_input) if hasattr(value, "__dlpack__") else None
