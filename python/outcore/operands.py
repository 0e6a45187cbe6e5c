"""The inputs and the results of one call, as the library takes them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from . import _core
from .buffers import DTYPES, Buffer, Store, buffer_of, drops_gradient, of_array, of_tensor
from .errors import GradientWarning, UsageError, warn
from .files import open_by_package
from .masks import refuse_hard_mask, refuse_masked
from .matrix import Matrix
from .overlap import same_file, share_entries
from .sliced import can_slice, from_slices

DISCARD = object()


@dataclass
class NewTensor:
    """As `out`, has `make` supply a tensor once the result's shape and type are known."""

    make: Callable[[list[int], np.dtype[Any]], object]


def is_number(value: object) -> bool:
    return isinstance(value, Number) or (
        not isinstance(value, Matrix) and getattr(value, "shape", None) == ()
    )


def warn_of_gradients(values: Mapping[str, object]) -> None:
    for name, value in values.items():
        if drops_gradient(value):
            warn(
                f"{name} requires a gradient, but Outcore's result is no part of its graph, so none will "
                f"flow back. If that is meant, pass {name}.detach() or call under torch.no_grad()",
                GradientWarning,
            )


def _file_of(value: object) -> str | None:
    name = value.filename if isinstance(value, np.memmap) else value
    return os.fspath(name) if isinstance(name, str | os.PathLike) else None


class Input:
    """Where only one `triangle` is used, the other may be masked."""

    def __init__(self, value: Any, name: str, triangle: object = None, stream: int | None = None) -> None:
        self.name = name
        self.buffer: Buffer | None = None
        self.native: _core.Matrix | str
        if isinstance(value, str | os.PathLike) and (matrix := open_by_package(value)) is not None:
            value = matrix
        if isinstance(value, str | os.PathLike):
            self.native = os.fspath(value)
        elif isinstance(value, Matrix):
            self.native = value._open()
        else:
            refuse_masked(value, name, triangle)
            self.buffer = buffer_of(value, name, is_input=True, stream=stream)
            if self.buffer is None and can_slice(value):
                self.native = from_slices(value, name, triangle)._open()
            else:
                self.buffer = self.buffer or of_array(np.asarray(value), name)
                self.native = _core.Matrix.from_view(self.buffer.view, name)
        self.stores = value._stores if isinstance(value, Matrix) else (Store(self.buffer, _file_of(value)),)

    def opened(self, files: dict[str, str]) -> _core.Matrix:
        """A path is opened for this, and stays open for the run."""
        if isinstance(self.native, str):
            self.native = _core.Matrix.open(self.native, files)
        return self.native


class Output:
    """Without a destination it makes an array, or takes `spare` if that has the result's shape and type."""

    def __init__(self, value: Any, spare: object, stream: int | None) -> None:
        self.value = value
        self.spare: Any = spare
        self._stream = stream
        self._new_tensor = value if isinstance(value, NewTensor) else None
        refuse_hard_mask(spare if value is None else value)
        self.file = _file_of(value)
        self.buffer = buffer_of(value, "out", is_input=False, stream=stream)
        self.stores = (Store(self.buffer, self.file),)
        is_special = value is None or value is DISCARD or isinstance(value, Matrix | NewTensor)
        if not (self.buffer or self.file is not None or is_special):
            raise UsageError(f"out takes an array, a tensor, a path or a Matrix, not {type(value).__name__}")

    def native(self) -> Any:
        if self.buffer:
            return self.buffer.view
        if self.value is None or self._new_tensor:
            return self._allocate
        return self.file if self.file is not None else self.value is not DISCARD

    def _allocate(self, shape: list[int], dtype: int) -> _core.View:
        if self._new_tensor:
            self.value = self._new_tensor.make(shape, DTYPES[dtype])
            self.buffer = of_tensor(self.value, "out", is_input=False, stream=self._stream)
            return self.buffer.view
        spare = self.spare
        wanted = (tuple(shape), DTYPES[dtype], True)
        fits = isinstance(spare, np.ndarray) and (spare.shape, spare.dtype, spare.flags.writeable) == wanted
        self.value = spare if fits else np.empty(shape, DTYPES[dtype])
        return of_array(self.value, "out").view

    def touches(self, other: Input | Output) -> bool:
        return any(
            share_entries(a.buffer, b.buffer) if a.buffer and b.buffer else same_file(a.file, b.file)
            for a, b in itertools.product(self.stores, other.stores)
        )
