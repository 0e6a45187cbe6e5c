"""From a function's arguments to one run of the library, and back."""

from __future__ import annotations

import inspect
import itertools
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, cast

import numpy as np
from numpy.typing import DTypeLike

from . import runtime
from .buffers import DTYPES, Array
from .errors import IllConditionedWarning, InputWarning, UsageError, warn
from .masks import unmask
from .matrices import settings_of
from .matrix import Matrix
from .operands import Input, Output, is_number, warn_of_gradients
from .overlap import mapping_of, spans_meet
from .sliced import from_slices

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Out = TypeVar("Out", default=Array)

Method = Literal["auto", "direct", "krylov"]

_DTYPE_NAMES = ("f32", "f64", "c64", "c128")
# These settings take a vector as well as a number, and these further inputs are vectors.
_VECTORS = ("jitter", "lengthscale", "permutation")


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


class CommonOptions(FileOptions, total=False):
    """What every function takes."""

    dtype: DTypeLike
    verify: bool
    labels: bool
    overwrite: bool
    checkpoint: str | os.PathLike[str]
    checkpoint_every: float
    progress: Callable[[float, str], object]
    runtime: runtime.Runtime
    stream: int


class Options(CommonOptions, total=False):
    """The keyword arguments that the functions share. Each may be left out.

    Parameters:
        dtype: The type to compute in. By default it follows from the inputs.
        verify: Whether to check the result against the input.
        labels: Whether each line of a text output starts with the input's label for that row.
        overwrite: Whether the result may take the memory of an input.
        checkpoint: A folder in which the call saves its progress, and from which the same call continues.
        checkpoint_every: The seconds between two saves.
        progress: A function that is called with the fraction done and the name of the stage.
        runtime: The `Runtime` whose budgets apply, if not the current one.
        stream: The CUDA stream whose work on the tensors must end before the call starts.
        math: "emulated" lets large products run on a GPU's integer tensor cores, at full accuracy. The
            products `matmul` and `gram` have further choices.

    For inputs that are paths, the options of `outcore.open` are accepted too.
    """

    math: Literal["strict", "emulated"]


def file_settings(options: Mapping[str, object]) -> dict[str, str]:
    return settings_of({key: options.get(key) for key in FileOptions.__annotations__})


def _dtype_name(dtype: Any) -> str | None:
    if dtype is None or (isinstance(dtype, str) and dtype in _DTYPE_NAMES):
        return dtype
    return _DTYPE_NAMES[DTYPES.index(np.dtype(dtype))] if np.dtype(dtype) in DTYPES else str(np.dtype(dtype))


def _check_keywords(options: Mapping[str, object]) -> None:
    for key in sorted(options.keys() - Options.__annotations__.keys()):
        is_limit = key in inspect.signature(runtime.Runtime).parameters
        hint = f": pass runtime=outcore.Runtime({key}=...)" if is_limit else ""
        raise TypeError(f"unexpected keyword argument {key!r}{hint}")


def _check_overlaps(command: str, sources: list[Input], results: list[Output], overwrite: bool) -> None:
    if any(one.touches(other) for one, other in itertools.combinations(results, 2)):
        raise UsageError("two results cannot share an array or a file")
    for source, result in itertools.product(sources, results):
        if overwrite or not result.touches(source):
            continue
        # Unlike the others, convert never holds its result, so it cannot write it after reading the input.
        in_place = command in ("convert", "kernel") and result.buffer is not None
        way_out = "give the result memory of its own" if in_place else "pass overwrite=True to allow that"
        raise UsageError(f"out would change the input {source.name}: {way_out}")


def _hide_interleaving(source: Input, result: Output) -> None:
    """The library sees only where an array starts and ends, and would refuse to convert the left half of one
    into the right half. So it gets that input through slices."""
    a, b = source.buffer, result.buffer
    if a and b and isinstance(a.owner, np.ndarray) and spans_meet(a, b) and not result.touches(source):
        source.native = from_slices(a.owner, source.name)._open()


def _epsilon(sources: list[Input], dtype: str | None, files: dict[str, str]) -> float:
    """The rounding unit of the type that the call computes in."""
    if dtype in _DTYPE_NAMES:
        return float(np.finfo(DTYPES[_DTYPE_NAMES.index(dtype)]).eps)
    return min(float(np.finfo(DTYPES[source.opened(files).dtype]).eps) for source in sources)


def call(
    command: str,
    inputs: Sequence[object],
    outputs: Mapping[str, object],
    options: CommonOptions,
    *,
    further: Mapping[str, object] | None = None,
    spare: object = None,
    spare_for: str = "output",
    **settings: object,
) -> list[Any]:
    """Returns a value for each of `outputs`. With `overwrite`, `spare_for` may take the memory of
    `spare`."""
    _check_keywords(options)
    if command not in ("convert", "kernel"):
        settings.setdefault("math", options.get("math"))
    overwrite = options.get("overwrite", False)
    triangle = settings.get("triangle")
    stream = options.get("stream")
    further = dict(further or {})
    for key in _VECTORS:
        if not ((value := settings.get(key)) is None or isinstance(value, str) or is_number(value)):
            further[key] = settings.pop(key)
    by_name = dict(zip("xy" if command == "kernel" else "ab", inputs, strict=False))
    given = [
        Input(value, name, triangle if name == "a" and command != "gram" else None, stream)
        for name, value in by_name.items()
    ]
    named = {
        key: Input(value, key, None if key in _VECTORS else triangle, stream)
        for key, value in further.items()
        if value is not None
    }
    results = {
        key: Output(value, spare if overwrite and key == spare_for else None, stream)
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
        settings["rcond"] = _epsilon(given, dtype, files)
    if not runtime.planning.get():
        for values in (by_name, further, *({"out": value} for value in outputs.values())):
            warn_of_gradients(values)

    common = {key: options.get(key) for key in ("verify", "labels", "checkpoint", "checkpoint_every")}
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
            result.value._native, result.value._stores = matrix, ()
        unmask(result.value)
    for warning in matrices[0].warnings:
        warn(warning, InputWarning if warning in doubts else IllConditionedWarning)
    return [result.value for result in results.values()]


def call_for_one(
    command: str, inputs: list[object], out: Out | None, options: CommonOptions, **settings: Any
) -> Out:
    return cast("Out", call(command, inputs, {"output": out}, options, **settings)[0])


def parts_of(out: object, count: int) -> tuple[Any, ...]:
    if not isinstance(out, tuple) or len(out) != count:
        raise UsageError(f"out takes a tuple of {count}, one for each result; any of them may be None")
    return out
