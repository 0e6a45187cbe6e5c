"""Whether writing a result would change an input: in memory, or through two mappings of one file."""

from __future__ import annotations

import mmap
import os
from types import SimpleNamespace
from typing import Any

import numpy as np

from .buffers import Array, Buffer


def same_file(a: str | None, b: str | None) -> bool:
    return (
        a is not None and b is not None and os.path.exists(a) and os.path.exists(b) and os.path.samefile(a, b)
    )


def mapping_of(value: object) -> np.memmap[Any, Any] | None:
    """The memmap that an array is a view of. Only that one's `offset` is its own: a slice inherits it."""
    while isinstance(value, np.ndarray):
        if isinstance(value, np.memmap) and isinstance(value.base, mmap.mmap):
            return value
        value = value.base
    return None


def _outline(buffer: Buffer, shift: int) -> Array:
    """An array at the buffer's addresses plus `shift`, to compare with others. It must not be read."""
    interface = {
        "version": 3,
        "data": (buffer.address + shift, True),
        "typestr": f"|V{buffer.item_size}",
        "shape": tuple(buffer.shape),
        "strides": tuple(buffer.strides),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def spans_meet(a: Buffer, b: Buffer, shift: int = 0) -> bool:
    """Whether the ranges from each one's first byte to its last meet, with `b` moved by `shift`."""
    first, second = a.span(), b.span()
    return max(first.start, second.start + shift) < min(first.stop, second.stop + shift)


def _share_bytes(a: Buffer, b: Buffer, shift: int) -> bool:
    try:
        return spans_meet(a, b, shift) and bool(
            np.shares_memory(_outline(a, 0), _outline(b, shift), max_work=100_000)
        )
    except np.exceptions.TooHardError:
        return True


def share_entries(a: Buffer, b: Buffer) -> bool:
    first, second = mapping_of(a.owner), mapping_of(b.owner)
    if first is None or second is None or first is second or not same_file(first.filename, second.filename):
        return _share_bytes(a, b, 0)
    # Each mapping has the start of the file at another address.
    return _share_bytes(a, b, (first.ctypes.data - first.offset) - (second.ctypes.data - second.offset))
