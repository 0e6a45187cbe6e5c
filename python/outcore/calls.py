"""From a function's arguments to one run of the library, and back."""

from __future__ import annotations

import inspect
import itertools
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, cast

import numpy as np
from numpy.typing import DTypeLike

from . import _core, runtime
from .buffers import DTYPES, Array, Buffer, buffer_of, drops_gradient, of_array
from .errors import GradientWarning, IllConditionedWarning, InputWarning, UsageError, warn
from .masks import refuse_hard_mask, refuse_masked, unmask
from .matrices import Matrix, settings_of
from .overlap import mapping_of, same_file, share_entries, spans_meet
from .sliced import can_slice, from_slices

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Out = TypeVar("Out", default=Array)

_DTYPE_NAMES = ("f32", "f64", "c64", "c128")
DISCARD = object()


class FileOptions(TypedDict, total=False):
    """How the inputs that are paths are read. `outcore.open` takes these for one file."""

    delimiter: str
    decimal: str
    header: bool | str
    row_labels: bool | str
    comments: bool | str
    skip_empty: bool | str
    skip_lines: int
    raw_shape: str | int
    raw_type: str
    raw_order: str
    raw_endian: str
    raw_offset: int | str


class Options(FileOptions, total=False):
    """What every function takes."""

    dtype: DTypeLike
    verify: bool
    overwrite: bool
    checkpoint: str | os.PathLike[str]
    checkpoint_every: float
    progress: Callable[[float, str], object]
    runtime: runtime.Runtime


def file_settings(options: Mapping[str, object]) -> dict[str, str]:
    return settings_of({key: options.get(key) for key in FileOptions.__annotations__})


def _file_of(value: object) -> str | None:
    if isinstance(value, Matrix):
        return value._path
    name = value.filename if isinstance(value, np.memmap) else value
    return os.fspath(name) if isinstance(name, str | os.PathLike) else None


class _Input:
    """Where only one `triangle` is used, the other may be masked."""

    def __init__(self, value: Any, name: str, triangle: object) -> None:
        self.name = name
        self.file = _file_of(value)
        self.buffer: Buffer | None = None
        self.native: _core.Matrix | str
        if isinstance(value, str | os.PathLike):
            self.native = os.fspath(value)
        elif isinstance(value, Matrix):
            self.native = value._open()
        else:
            refuse_masked(value, name, triangle)
            self.buffer = buffer_of(value, name, is_input=True)
            if self.buffer is None and can_slice(value):
                self.native = from_slices(value, name, triangle)._open()
                return
            self.buffer = self.buffer or of_array(np.asarray(value), name)
            self.native = _core.Matrix.from_view(self.buffer.view, name)

    def dtype(self, files: dict[str, str]) -> np.dtype[Any]:
        """The default type to compute it in. A path is opened for that, and stays open for the run."""
        if isinstance(self.native, str):
            self.native = _core.Matrix.open(self.native, files)
        return DTYPES[self.native.dtype]


class _Output:
    """Without a destination it makes an array, or takes `spare` if that has the result's shape and type."""

    def __init__(self, value: Any, spare: object) -> None:
        self.value = value
        self.spare: Any = spare
        refuse_hard_mask(spare if value is None else value)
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
        if self.buffer is not None and other.buffer is not None:
            return share_entries(self.buffer, other.buffer)
        return same_file(self.file, other.file)


def _dtype_name(dtype: Any) -> str | None:
    if dtype is None or (isinstance(dtype, str) and dtype in _DTYPE_NAMES):
        return dtype
    return _DTYPE_NAMES[DTYPES.index(np.dtype(dtype))] if np.dtype(dtype) in DTYPES else str(np.dtype(dtype))


def _check_keywords(options: Mapping[str, object]) -> None:
    for key in sorted(options.keys() - Options.__annotations__.keys()):
        is_limit = key in inspect.signature(runtime.Runtime).parameters
        hint = f": pass runtime=outcore.Runtime({key}=...)" if is_limit else ""
        raise TypeError(f"unexpected keyword argument {key!r}{hint}")


def _check_overlaps(command: str, sources: list[_Input], results: list[_Output], overwrite: bool) -> None:
    if any(one.touches(other) for one, other in itertools.combinations(results, 2)):
        raise UsageError("two results cannot share an array or a file")
    for source, result in itertools.product(sources, results):
        if overwrite or not result.touches(source):
            continue
        # Unlike the others, convert never holds its result, so it cannot write it after reading the input.
        in_place = command == "convert" and result.buffer is not None
        way_out = "give the result memory of its own" if in_place else "pass overwrite=True to allow that"
        raise UsageError(f"out would change the input {source.name}: {way_out}")


def _hide_interleaving(source: _Input, result: _Output) -> None:
    """The library sees only where an array starts and ends, and would refuse to convert the left half of one
    into the right half. So it gets that input through slices."""
    a, b = source.buffer, result.buffer
    if a and b and isinstance(a.owner, np.ndarray) and spans_meet(a, b) and not result.touches(source):
        source.native = from_slices(a.owner, source.name)._open()


def _epsilon(sources: list[_Input], dtype: str | None, files: dict[str, str]) -> float:
    """The rounding unit of the type that the call computes in."""
    if dtype in _DTYPE_NAMES:
        return float(np.finfo(DTYPES[_DTYPE_NAMES.index(dtype)]).eps)
    return min(float(np.finfo(source.dtype(files)).eps) for source in sources)


def _warn_of_gradients(values: Mapping[str, object]) -> None:
    for name, value in values.items():
        if drops_gradient(value):
            warn(
                f"{name} requires a gradient, but Outcore's result is no part of its graph, so none will "
                f"flow back. If that is meant, pass {name}.detach() or call under torch.no_grad()",
                GradientWarning,
            )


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
    _check_keywords(options)
    overwrite = options.get("overwrite", False)
    triangle = settings.get("triangle")
    by_name = dict(zip("ab", inputs, strict=False))
    given = [_Input(value, name, triangle if name == "a" else None) for name, value in by_name.items()]
    named = {key: _Input(value, key, triangle) for key, value in (further or {}).items() if value is not None}
    results = {
        key: _Output(value, spare if overwrite and key == spare_for else None)
        for key, value in outputs.items()
    }

    sources = [*given, *named.values()]
    _check_overlaps(command, sources, list(results.values()), overwrite)
    if command == "convert":
        _hide_interleaving(given[0], results["output"])
    # A new file replaces an old one at the end; a mapped one is written in place.
    is_mapped = any(
        mapping_of(result.spare if result.value is None else result.value) is not None
        for result in results.values()
    )
    files = file_settings(options)
    if files and not any(isinstance(source.native, str) for source in sources):
        raise UsageError(f"{min(files)} is for inputs that are paths. For a Matrix, pass it to outcore.open")
    dtype = _dtype_name(options.get("dtype"))
    rcond: Any = settings.get("rcond")
    if np.asarray(rcond).dtype.kind in "if" and rcond < 0:  # as in LAPACK
        settings["rcond"] = _epsilon(sources, dtype, files)
    if not runtime.planning.get():
        for values in (by_name, further or {}, *({"out": value} for value in outputs.values())):
            _warn_of_gradients(values)

    common = {key: options.get(key) for key in ("verify", "checkpoint", "checkpoint_every")}
    native = (options.get("runtime") or runtime.current())._native
    matrices = (native.plan() if runtime.planning.get() else native).run(
        command,
        [source.native for source in given],
        settings_of({**settings, **common, **files, "dtype": dtype}),
        {key: source.native for key, source in named.items()},
        {key: result.native() for key, result in results.items()},
        overwrite and is_mapped,
        threading.current_thread() is threading.main_thread(),
        options.get("progress"),
    )
    runtime.latest.report, runtime.latest.notes = matrices[0].report, matrices[0].notes
    doubts = matrices[0].input_warnings
    if runtime.planning.get():
        for doubt in doubts:
            warn(doubt, InputWarning)
        raise runtime.Planned
    for result, matrix in zip(results.values(), matrices, strict=False):
        if isinstance(result.value, Matrix):
            result.value._native, result.value._path = matrix, None
        unmask(result.value)
    for warning in matrices[0].warnings:
        warn(warning, InputWarning if warning in doubts else IllConditionedWarning)
    return [result.value for result in results.values()]


def call_for_one(
    command: str, inputs: list[object], out: Out | None, options: Options, **settings: Any
) -> Out:
    return cast("Out", call(command, inputs, {"output": out}, options, **settings)[0])


def parts_of(out: object, count: int) -> tuple[Any, ...]:
    if not isinstance(out, tuple) or len(out) != count:
        raise UsageError(f"out takes a tuple of {count}, one for each result; any of them may be None")
    return out
