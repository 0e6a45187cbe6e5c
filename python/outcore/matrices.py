"""Matrices that a function computes, and options in the form that the library takes."""

import ctypes
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from .buffers import DTYPES, Array, check_dimensions, type_number
from .errors import InputError, UsageError
from .masks import refuse_masked
from .matrix import Matrix

# The largest block that a function is asked for is this on a side, since its temporaries are outside the
# budget.
_SIDE = 512
# Copying this many rows at a time keeps a transposition in the cache.
_STRIP = 256


def settings_of(options: Mapping[str, object]) -> dict[str, str]:
    """The library takes options as text. None leaves one at its default."""

    def text(value: object) -> str:
        if isinstance(value, bool | np.bool_):
            return "true" if value else "false"
        if getattr(value, "shape", None) == () and hasattr(value, "item"):
            value = value.item()
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)

    return {key: text(value) for key, value in options.items() if value is not None}


def from_function(
    function: Callable[..., ArrayLike],
    shape: Sequence[int],
    dtype: DTypeLike = np.float64,
    *,
    hermitian: bool = False,
    chunks: Sequence[int] | None = None,
    name: str = "the function's matrix",
) -> Matrix:
    """Returns a matrix that never exists whole, because a function supplies each block when it is needed.

    Parameters:
        function: `function(rows, columns)` returns the block at two slices, or `function(rows)` a part of a
            vector. Several threads call it, maybe more than once for an entry, and it must always give the
            same values.
        shape: The rows and columns of the matrix, or the length of a vector.
        dtype: The type of the entries that the function returns.
        hermitian: Whether the matrix is Hermitian, so that Outcore may ask for one triangle only.
        chunks: The shape of the blocks in which the entries are stored, if a part of a block costs as much as
            all of it. Each block is then asked for once, and the matrix is copied to scratch.
        name: What error messages call the matrix.
    """
    check_dimensions(shape, name)
    if chunks is not None and len(chunks) != len(shape):
        raise UsageError(f"chunks takes a length for each of the {len(shape)} dimensions, not {chunks}")
    given = np.dtype(dtype)
    type_number(f"{given.kind}{given.itemsize}", given, name)
    computed = np.promote_types(given, np.float32) if given.kind in "fc" else np.dtype(np.float64)

    def fill_part(part: Array, corner: tuple[int, int]) -> None:
        place = [slice(start, start + extent) for start, extent in zip(corner, part.shape, strict=False)]
        result = function(*place)
        refuse_masked(result, name, "lower" if hermitian else None, corner)
        block = np.asarray(result)
        if block.shape != part.shape or not np.can_cast(block.dtype, computed, "same_kind"):
            raise InputError(
                f"{name} gave {block.dtype} of shape {block.shape} for {place}, "
                f"not {computed} of shape {part.shape}"
            )
        strip = max(_STRIP, _STRIP**2 * len(part) // part.size)
        for i in range(0, len(part), strip):
            part[i : i + strip] = block[i : i + strip]

    def fill(address: int, first_row: int, first_col: int, rows: int, cols: int, ld: int) -> None:
        size = computed.itemsize
        memory: Any = (ctypes.c_char * (((cols - 1) * ld + rows) * size)).from_address(address)
        tile: Any = np.ndarray((rows, cols), computed, memory, strides=(size, ld * size))
        side = _SIDE if chunks is None else max(rows, cols)  # the library fits whole chunks to the budget
        for i in range(0, rows, side):
            for j in range(0, cols, side):
                part = tile[i : i + side, j : j + side] if len(shape) == 2 else tile[i : i + side, 0]
                fill_part(part, (first_row + i, first_col + j))

    return Matrix._of(
        _core.Matrix.from_callback(DTYPES.index(computed), shape, hermitian, chunks, name, fill)
    )
