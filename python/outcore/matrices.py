"""Matrices that are not arrays: files, functions, and results that stay in tiles."""

import ctypes
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from .buffers import DTYPES, Array, check_dimensions, type_number
from .errors import InputError, InputWarning, UsageError, warn
from .masks import refuse_masked

# The largest block that a function is asked for is this on a side, since its temporaries are outside the
# budget.
_SIDE = 512
# Copying this many rows at a time keeps a transposition in the cache.
_STRIP = 256


class Matrix:
    """A matrix for any function of Outcore. An empty `Matrix()`, passed as `out`, receives the result,
    which then stays in tiles within the runtime's budgets. `convert` makes an array of it."""

    def __init__(self) -> None:
        self._native: _core.Matrix | None = None
        self._path: str | None = None

    def _open(self) -> _core.Matrix:
        if self._native is None:
            raise UsageError("this Matrix is empty: it has not been the out of any call")
        return self._native

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._open().shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self._open().dtype]

    def __repr__(self) -> str:
        return "Matrix()" if self._native is None else f"<outcore.Matrix {self.shape} {self.dtype}>"


def settings_of(options: Mapping[str, object]) -> dict[str, str]:
    """The library takes options as text. None leaves one at its default."""

    def text(value: object) -> str:
        if isinstance(value, bool | np.bool_):
            return "true" if value else "false"
        if isinstance(value, np.generic):
            value = value.item()
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)

    return {key: text(value) for key, value in options.items() if value is not None}


def open(name: str | os.PathLike[str], **options: object) -> Matrix:
    """A file, read only when a function needs it. The options are the command line's for files, with _ for
    -."""
    matrix = Matrix()
    matrix._native = _core.Matrix.open(name, settings_of(options))
    matrix._path = os.fspath(name)
    for doubt in matrix._native.warnings:
        warn(doubt, InputWarning)
    return matrix


def from_function(
    function: Callable[..., ArrayLike],
    shape: Sequence[int],
    dtype: DTypeLike = np.float64,
    *,
    hermitian: bool = False,
    chunks: Sequence[int] | None = None,
    name: str = "the function's matrix",
) -> Matrix:
    """A matrix that never exists whole: `function(rows, columns)` gives the block at two slices.

    Several threads call it, maybe more than once for an entry, and it must always give the same values. With
    `hermitian`, a function of Hermitian matrices asks for one triangle only. With `chunks`, the shape of the
    blocks in which the entries are stored, it is asked once for each, and the matrix is copied to scratch.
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

    matrix = Matrix()
    matrix._native = _core.Matrix.from_callback(DTYPES.index(computed), shape, hermitian, chunks, name, fill)
    return matrix
