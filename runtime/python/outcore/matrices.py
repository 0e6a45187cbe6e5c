"""Matrices that are not arrays: files, functions, objects that slice, and results that stay in tiles."""

import ctypes
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from .buffers import DTYPES, check_dimensions, type_number
from .errors import InputError, UsageError

# The largest block that a function is asked for is this on a side, since its temporaries are outside the
# budget.
_SIDE = 512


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
    return matrix


def from_function(
    function: Callable[..., ArrayLike],
    shape: Sequence[int],
    dtype: DTypeLike = np.float64,
    *,
    hermitian: bool = False,
    name: str = "the function's matrix",
) -> Matrix:
    """A matrix that never exists whole: `function(rows, columns)` gives the block at two slices.

    Several threads call it, maybe more than once for an entry, and it must always give the same values. With
    `hermitian`, a function of Hermitian matrices asks for one triangle only.
    """
    check_dimensions(shape, name)
    given = np.dtype(dtype)
    type_number(f"{given.kind}{given.itemsize}", given, name)
    computed = np.promote_types(given, np.float32) if given.kind in "fc" else np.dtype(np.float64)

    def fill(address: int, first_row: int, first_col: int, rows: int, cols: int, ld: int) -> None:
        size = computed.itemsize
        memory: Any = (ctypes.c_char * (((cols - 1) * ld + rows) * size)).from_address(address)
        tile: Any = np.ndarray((rows, cols), computed, memory, strides=(size, ld * size))
        for i in range(0, rows, _SIDE):
            for j in range(0, cols, _SIDE):
                part = tile[i : i + _SIDE, j : j + _SIDE] if len(shape) == 2 else tile[i : i + _SIDE, 0]
                starts = (first_row + i, first_col + j)
                place = [
                    slice(start, start + extent) for start, extent in zip(starts, part.shape, strict=False)
                ]
                block = np.asarray(function(*place))
                if block.shape != part.shape or not np.can_cast(block.dtype, computed, "same_kind"):
                    raise InputError(
                        f"{name} gave {block.dtype} of shape {block.shape} for {place}, "
                        f"not {computed} of shape {part.shape}"
                    )
                part[...] = block

    matrix = Matrix()
    matrix._native = _core.Matrix.from_callback(DTYPES.index(computed), shape, hermitian, name, fill)
    return matrix


def from_slices(value: Any, name: str) -> Matrix:
    """An HDF5 dataset, a Zarr array or the like. It need not be thread-safe."""
    lock = threading.Lock()

    def block(*place: slice) -> Any:
        with lock:
            part = value[place if len(place) == 2 else place[0]]
        return part.toarray() if hasattr(part, "toarray") else part

    return from_function(block, value.shape, value.dtype, name=name)
