"""Products, sums and norms of a `Matrix`. A sum is a product with a vector of ones, in double precision."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.linalg import norm as norm_in_memory

from . import _core
from .buffers import Array
from .calls import Options
from .errors import InputError, NumericalError, UsageError
from .factorizations import svdvals
from .lazy import asmatrix
from .linalg import convert, matmul
from .matrix import Matrix
from .stacks import as_stack

if TYPE_CHECKING:
    from typing_extensions import Unpack

_STRIP_ENTRIES = 1 << 22


def product(a: object, b: object) -> Any:
    """a @ b. A matrix stays in tiles, and a vector or a number does not."""
    a, b = asmatrix(a, "a"), asmatrix(b, "b")
    return matmul(a, b, Matrix()) if a.ndim == b.ndim == 2 else matmul(a, b)


def _wide_sums(a: Matrix, axis: int, options: Options, weight: float = 1) -> Array:
    ones = Matrix._of(_core.filled(weight, a.shape[axis], 1))
    wide: Options = {**options, "dtype": np.promote_types(a.dtype, np.float64)}
    return matmul(a if a.ndim == 2 else a[:, None], ones, op_a="t" if axis == 0 else "n", **wide)


def _longer_axis(a: Matrix) -> int:
    return int(a.shape[-1] >= a.shape[0]) * (a.ndim - 1)


def _checked_axis(axis: int, dimensions: int) -> int:
    if not -dimensions <= axis < dimensions:
        raise np.exceptions.AxisError(axis, dimensions)
    return axis % dimensions


def _result_type(a: Matrix, options: Options) -> np.dtype[Any]:
    names = {"f32": np.float32, "f64": np.float64, "c64": np.complex64, "c128": np.complex128}
    asked: Any = options.get("dtype")
    return a.dtype if asked is None else np.dtype(names.get(asked, asked))


def sums(a: Matrix, axis: int | None, keepdims: bool, out: None, options: Options, *, is_mean: bool) -> Any:
    if out is not None:
        raise UsageError("the sums of a Matrix take no out: assign their result")
    along = _longer_axis(a) if axis is None else _checked_axis(axis, a.ndim)
    is_total = axis is None or a.ndim == 1
    count = np.prod(a.shape, dtype=float) if is_total else a.shape[along]
    if is_mean and count == 0:
        raise InputError("there is no mean of no entries")
    found = _wide_sums(a, along, options, 1 / float(count) if is_mean else 1)
    found = (found.sum() if is_total else found).astype(_result_type(a, options))
    return np.expand_dims(found, tuple(range(a.ndim)) if is_total else along) if keepdims else found


def vdot(a: object, b: object, /, **options: Unpack[Options]) -> Any:
    """Returns the sum of conj(a[i, j]) b[i, j]. For a Hermitian a, that is the trace of a @ b.

    Parameters:
        a, b: Two matrices or two vectors of the same shape.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    left, right = asmatrix(a, "a"), asmatrix(b, "b")
    if left.shape != right.shape:
        raise InputError(f"the shapes do not match for vdot: a is {left.shape}, and b is {right.shape}")
    return (left.conj() * right).sum(**options)


def _frobenius(a: Matrix, options: Options) -> float:
    def with_scale(scale: float) -> float:
        sizes = abs(a if scale == 1 else a * scale)
        with np.errstate(over="ignore"):
            return float(np.sqrt(_wide_sums(sizes * sizes, _longer_axis(a), options).sum())) / scale

    # Squares of doubles may leave the range at either end. A second pass then scales the entries.
    with contextlib.suppress(InputError, NumericalError):
        if 2.0**-400 < (plain := with_scale(1)) < np.inf:
            return plain
        return with_scale(2.0**-600 if plain > 1 else 2.0**600)
    return with_scale(2.0**-600)


def _matrix_norm(a: Matrix, order: Any, options: Options) -> float:
    if order in (None, "fro", "f"):
        return _frobenius(a, options)
    if order in (2, -2, "nuc"):
        values = svdvals(a, **options)
    elif order in (1, -1, np.inf, -np.inf):
        values = _wide_sums(abs(a), 0 if abs(order) == 1 else 1, options)
    else:
        raise UsageError(f"a matrix has the norms 'fro', 'nuc', ±1, ±2 and ±inf, and not {order!r}")
    return float(values.sum() if order == "nuc" else values.max(initial=0) if order > 0 else values.min())


def _norms_of_lines(a: Matrix, order: Any, axis: int, options: Options) -> Array:
    """Any power of the entries may be asked for, so strips of whole rows or columns go to NumPy."""
    lines = a if axis == 1 else a.T
    step = max(_STRIP_ENTRIES // max(lines.shape[1], 1), 1)
    strips = (convert(lines[first : first + step], **options) for first in range(0, max(len(lines), 1), step))
    return np.concatenate([norm_in_memory(strip, order, axis=1) for strip in strips])


def norm(
    x: object,
    ord: float | Literal["fro", "nuc"] | None = None,
    axis: Any = None,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Any:
    """Returns a norm of a matrix or a vector, as numpy.linalg.norm does.

    A NumPy array is handed to NumPy itself, unless the norm is that of one whole matrix.

    Parameters:
        x: The matrix or vector.
        ord: The order. A matrix has "fro" (the default), "nuc", ±1, ±2 and ±inf. A vector has those of NumPy,
            and by default 2.
        axis: 0 gives the vector norm of each column, 1 that of each row, and None the norm of the whole.
        keepdims: Keeps the reduced axes, with length 1.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    if isinstance(x, list | tuple) or np.isscalar(x) or as_stack(x) is not None:
        x = np.asarray(x)
    if type(x) is np.ndarray and (x.ndim != 2 or axis is not None or x.dtype.char in "OgG"):
        return norm_in_memory(x, ord, axis, keepdims)
    a = asmatrix(x, "x")
    if a.ndim == 1:
        return norm_in_memory(convert(a, **options), ord, axis, keepdims)
    axes = (0, 1) if axis is None else tuple(_checked_axis(each, 2) for each in np.atleast_1d(axis).tolist())
    if len(axes) == 1:
        found: Any = _norms_of_lines(a, ord, axes[0], options)
    elif axes in ((0, 1), (1, 0)):
        found = np.finfo(_result_type(a, options)).dtype.type(
            _matrix_norm(a if axes == (0, 1) else a.T, ord, options)
        )
    else:
        raise UsageError(f"axis takes one axis or both, not {axis!r}")
    return np.expand_dims(found, axes) if keepdims else found
