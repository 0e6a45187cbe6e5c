"""From a function's arguments to one run of the library, and back."""

from __future__ import annotations

import itertools
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, cast

import numpy as np
from numpy.typing import DTypeLike

from . import _core, runtime
from .buffers import DTYPES, Array, Buffer, buffer_of, of_array
from .errors import IllConditionedWarning, UsageError
from .matrices import Matrix, from_slices, settings_of

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Out = TypeVar("Out", default=Array)

_DTYPE_NAMES = ("f32", "f64", "c64", "c128")
DISCARD = object()


class Options(TypedDict, total=False):
    """What every function takes."""

    dtype: DTypeLike
    verify: bool
    overwrite: bool
    checkpoint: str | os.PathLike[str]
    checkpoint_every: float
    progress: Callable[[float, str], object]
    runtime: runtime.Runtime


def _file_of(value: object) -> str | None:
    if isinstance(value, Matrix):
        return value._path
    name = value.filename if isinstance(value, np.memmap) else value
    return os.fspath(name) if isinstance(name, str | os.PathLike) else None


def _same_file(a: str | None, b: str | None) -> bool:
    return (
        a is not None and b is not None and os.path.exists(a) and os.path.exists(b) and os.path.samefile(a, b)
    )


class _Input:
    def __init__(self, value: Any, name: str) -> None:
        self.name = name
        self.file = _file_of(value)
        self.buffer: Buffer | None = None
        self.native: _core.Matrix | str
        if isinstance(value, str | os.PathLike):
            self.native = os.fspath(value)
        elif isinstance(value, Matrix):
            self.native = value._open()
        else:
            self.buffer = buffer_of(value, name, is_input=True)
            if self.buffer is None and all(
                hasattr(value, part) for part in ("shape", "dtype", "__getitem__")
            ):
                self.native = from_slices(value, name)._open()
                return
            self.buffer = self.buffer or of_array(np.asarray(value), name)
            self.native = _core.Matrix.from_view(self.buffer.view, name)


class _Output:
    """Without a destination it makes an array, or takes `spare` if that has the result's shape and type."""

    def __init__(self, value: Any, spare: object) -> None:
        self.value = value
        self.spare: Any = spare
        self.file = None if isinstance(value, Matrix) else _file_of(value)
        self.buffer = buffer_of(value, "out", is_input=False)
        if not (
            self.buffer
            or self.file is not None
            or value is None
            or value is DISCARD
            or isinstance(value, Matrix)
        ):
            raise UsageError(f"out takes an array, a tensor, a path or a Matrix, not {type(value).__name__}")

    def native(self) -> Any:
        if self.buffer:
            return self.buffer.view
        if self.value is None:
            return self._allocate
        return self.file if self.file is not None else self.value is not DISCARD

    def _allocate(self, shape: list[int], dtype: int) -> _core.View:
        spare = self.spare
        wanted = (tuple(shape), DTYPES[dtype], True)
        fits = isinstance(spare, np.ndarray) and (spare.shape, spare.dtype, spare.flags.writeable) == wanted
        self.value = spare if fits else np.empty(shape, DTYPES[dtype])
        return of_array(self.value, "out").view

    def touches(self, other: _Input | _Output) -> bool:
        shared = (
            self.buffer is not None and other.buffer is not None and self.buffer.shares_memory(other.buffer)
        )
        return shared or _same_file(self.file, other.file)


def _dtype_name(dtype: Any) -> str | None:
    if dtype is None or (isinstance(dtype, str) and dtype in _DTYPE_NAMES):
        return dtype
    return _DTYPE_NAMES[DTYPES.index(np.dtype(dtype))] if np.dtype(dtype) in DTYPES else str(np.dtype(dtype))


def call(
    command: str,
    inputs: Sequence[object],
    outputs: Mapping[str, object],
    options: Options,
    *,
    further: Mapping[str, object] | None = None,
    spare: object = None,
    spare_for: str = "output",
    **settings: object,
) -> list[Any]:
    """Returns a value for each of `outputs`. With `overwrite`, `spare_for` may take the memory of
    `spare`."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    overwrite = options.get("overwrite", False)
    given = [_Input(value, name) for value, name in zip(inputs, "ab", strict=False)]
    named = {key: _Input(value, key) for key, value in (further or {}).items() if value is not None}
    results = {
        key: _Output(value, spare if overwrite and key == spare_for else None)
        for key, value in outputs.items()
    }

    if any(one.touches(other) for one, other in itertools.combinations(results.values(), 2)):
        raise UsageError("two results cannot share an array or a file")
    touched = [
        source
        for source in (*given, *named.values())
        for result in results.values()
        if result.touches(source)
    ]
    if touched and not overwrite:
        raise UsageError(f"out would change the input {touched[0].name}: pass overwrite=True to allow that")
    # A new file replaces an old one at the end; a mapped one is written in place.
    is_mapped = any(
        isinstance(result.spare if result.value is None else result.value, np.memmap)
        for result in results.values()
    )

    common = {key: options.get(key) for key in ("verify", "checkpoint", "checkpoint_every")}
    native = (options.get("runtime") or runtime.current())._native
    matrices = (native.plan() if runtime.planning.get() else native).run(
        command,
        [source.native for source in given],
        settings_of({**settings, **common, "dtype": _dtype_name(options.get("dtype"))}),
        {key: source.native for key, source in named.items()},
        {key: result.native() for key, result in results.items()},
        overwrite and is_mapped,
        threading.current_thread() is threading.main_thread(),
        options.get("progress"),
    )
    runtime.latest.report, runtime.latest.notes = matrices[0].report, matrices[0].notes
    if runtime.planning.get():
        raise runtime.Planned
    for result, matrix in zip(results.values(), matrices, strict=False):
        if isinstance(result.value, Matrix):
            result.value._native, result.value._path = matrix, None
    for warning in matrices[0].warnings:
        warnings.warn(warning, IllConditionedWarning, stacklevel=4 if len(outputs) == 1 else 3)
    return [result.value for result in results.values()]


def call_for_one(
    command: str, inputs: list[object], out: Out | None, options: Options, **settings: Any
) -> Out:
    return cast("Out", call(command, inputs, {"output": out}, options, **settings)[0])


def parts_of(out: object, count: int) -> tuple[Any, ...]:
    if not isinstance(out, tuple) or len(out) != count:
        raise UsageError(f"out takes a tuple of {count}, one for each result; any of them may be None")
    return out
