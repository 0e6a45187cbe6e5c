"""Matrices that are computed from others, tile by tile, by the function that reads them."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable
from numbers import Number
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np

from . import _core
from .calls import Options, call_for_one
from .errors import InputError, UsageError
from .files import open as open_file
from .matrix import Matrix
from .operands import Input, is_number, warn_of_gradients

if TYPE_CHECKING:
    from typing_extensions import Unpack

Kind: TypeAlias = Literal["rbf", "matern12", "matern32", "matern52"]


def asmatrix(a: object, name: str = "array") -> Matrix:
    """Returns any input as a `Matrix`, which has lazy arithmetic and slices.

    Nothing is copied, so a later change to an array shows in the results.

    Parameters:
        a: An array, a tensor, a path, or anything else that Outcore takes as an input.
        name: What error messages call the input, unless it is a path or a `Matrix` already.
    """
    if isinstance(a, Matrix):
        return a
    if isinstance(a, str | os.PathLike):
        return open_file(a)
    warn_of_gradients({name: a})
    given = Input(a, name)
    return Matrix._of(given.opened({}), given.stores)


def _operand(value: Any) -> Matrix:
    """A number never decides the precision."""
    if not is_number(value):
        return asmatrix(value)
    warn_of_gradients({"a number": value})
    number: Any = value if isinstance(value, Number) else value.item()
    return Matrix._of(_core.filled(complex(number), 1, 0))


def apply(step: Callable[..., _core.Matrix], *values: object) -> Matrix:
    operands = [_operand(value) for value in values]
    native = step(*(operand._open() for operand in operands))
    return Matrix._of(native, (store for operand in operands for store in operand._stores))


def diag(a: object) -> Matrix:
    """Returns the diagonal matrix of a vector, or the diagonal of a matrix, as a lazy `Matrix`.

    Parameters:
        a: The vector or the matrix.
    """
    return apply(_core.diag, asmatrix(a))


def _indices(key: Any, extent: int, axis: int) -> tuple[int, int, int]:
    """The first index, their number and the step between them."""
    if isinstance(key, slice):
        picked = range(extent)[key]
        return picked.start, len(picked), picked.step if len(picked) > 1 else 1
    if isinstance(key, bool) or np.ndim(key) != 0 or not hasattr(key, "__index__"):
        raise UsageError(f"a Matrix takes whole numbers and slices as indices, not {type(key).__name__}")
    if not -extent <= (position := operator.index(key)) < extent:
        raise IndexError(f"index {position} is out of bounds for axis {axis} with size {extent}")
    return position % extent, 1, 1


def index(a: Matrix, key: object) -> Any:
    """a[key], which is lazy unless it is one entry."""
    keys = list(key) if isinstance(key, tuple) else [key]
    ellipses = [at for at, part in enumerate(keys) if part is ...]
    named = sum(part is not None and part is not ... for part in keys)
    if named > a.ndim or len(ellipses) > 1:
        raise IndexError(f"too many indices for a Matrix of shape {a.shape}")
    at = ellipses[0] if ellipses else len(keys)
    keys[at : at + 1] = [slice(None)] * (a.ndim - named)

    picks = [part for part in keys if part is not None]
    rows, columns, *_ = [*(_indices(*axis) for axis in zip(picks, a.shape, (0, 1), strict=False)), (0, 1, 1)]
    part = apply(lambda whole: _core.slice(whole, rows, columns), a)
    kept = [part for part in keys if part is None or isinstance(part, slice)]
    if len(kept) > 2:
        raise InputError(f"that index would give {len(kept)} dimensions, and a matrix has 2 (a vector 1)")
    if not kept:
        return np.asarray(part).flat[0]
    if all(isinstance(pick, slice) for pick in picks) and a.ndim == 2:
        return part
    line = apply(lambda whole: _core.column_of(whole, 0), part if isinstance(picks[0], slice) else part.T)
    if len(kept) == 1:
        return line
    column = apply(_core.as_column, line)
    return column if kept[1] is None else column.T


def kernel(
    x: object,
    y: object = None,
    *,
    kind: Kind = "rbf",
    lengthscale: object = 1.0,
    derivative: bool = False,
    out: object = None,
    **options: Unpack[Options],
) -> Any:
    """Returns the kernel matrix of a set of points, or of two sets, by scikit-learn's formulas.

    Without `out` the result is a lazy `Matrix`, whose entries are computed by the function that reads it.

    Parameters:
        x: The points, one in each row. They give the rows of the result.
        y: The points that give the columns of the result. The default is x.
        kind: The function of the distance: "rbf", "matern12", "matern32" or "matern52".
        lengthscale: A number, or a vector with one length scale for each coordinate.
        derivative: Gives the derivative with respect to the logarithm of the length scale instead.
        out: An array, a tensor, a path or an empty `Matrix` in which to store the result now.
        **options: Those of `outcore.Options`. They are allowed only with `out`.
    """
    if out is not None:
        settings = {"kind": kind, "lengthscale": lengthscale, "derivative": derivative}
        return call_for_one("kernel", [x] if y is None else [x, y], out, options, **settings)
    if options:
        raise UsageError(
            f"a lazy kernel matrix computes nothing yet: pass {min(options)} to the function that reads it"
        )
    if kind not in get_args(Kind):
        raise UsageError(f"kind takes one of {', '.join(get_args(Kind))}, not {kind!r}")
    is_one_length = is_number(lengthscale)
    if is_one_length:
        warn_of_gradients({"lengthscale": lengthscale})
    named = {"x": x, "y": None if y is x else y, "lengthscale": None if is_one_length else lengthscale}
    parts = {name: asmatrix(value, name) for name, value in named.items() if value is not None}
    natives = {name: part._open() for name, part in parts.items()}
    length: Any = lengthscale if is_one_length else 1
    native = _core.kernel(
        natives["x"],
        natives.get("y"),
        get_args(Kind).index(kind),
        float(length),
        natives.get("lengthscale"),
        derivative,
    )
    return Matrix._of(native, (store for part in parts.values() for store in part._stores))
