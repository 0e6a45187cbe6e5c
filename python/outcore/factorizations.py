"""LU, QR, the SVD and least squares. `linalg` describes the inputs and `out`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack, overload

import numpy as np

from .calls import Options, call, call_for_one, parts_of
from .errors import UsageError
from .linalg import shape_of
from .runtime import last_report

if TYPE_CHECKING:
    from .calls import Out


class LUResult(NamedTuple):
    lu: Any
    permutation: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


def lu(
    a: object, *, allow_singular: bool = False, out: object = None, **options: Unpack[Options]
) -> LUResult:
    """LAPACK's packed factors, with a[permutation] = L U."""
    outputs = {"output": out, "permutation": None}
    factors, permutation = call(
        "lu", [a], outputs, options, spare=a, spare_for="output", allow_singular=allow_singular
    )
    return LUResult(factors, permutation.astype(np.intp))


@overload
def qr(
    a: object, mode: Literal["reduced"] = ..., *, out: object = ..., **options: Unpack[Options]
) -> QRResult: ...
@overload
def qr(a: object, mode: Literal["r"], *, out: object = ..., **options: Unpack[Options]) -> Any: ...
def qr(a: object, mode: str = "reduced", *, out: object = None, **options: Unpack[Options]) -> Any:
    """The thin factors, or R alone. R's diagonal is real and not negative."""
    if mode == "r":
        return call_for_one("qr", [a], out, options)
    if mode != "reduced":
        raise UsageError(f"mode takes 'reduced' or 'r', not {mode!r}: the factors are thin")
    q, r = parts_of((None, None) if out is None else out, 2)
    r, q = call("qr", [a], {"output": r, "q": q}, options, spare=a, spare_for="q")
    return QRResult(q, r)


def svdvals(
    a: object, /, *, largest: int | None = None, out: Out | None = None, **options: Unpack[Options]
) -> Out:
    """The singular values, descending."""
    return call_for_one("svd", [a], out, options, largest=largest)


def svd(
    a: object,
    full_matrices: bool = False,
    compute_uv: bool = True,
    *,
    largest: int | None = None,
    out: object = None,
    **options: Unpack[Options],
) -> Any:
    """The thin a = U diag(S) Vh as an `SVDResult`, or without `compute_uv` S alone."""
    if not compute_uv:
        return svdvals(a, largest=largest, out=out, **options)
    if full_matrices and len(set(shape_of(a, options))) > 1:
        raise UsageError("the vectors of a matrix that is not square are thin: pass full_matrices=False")
    u, s, vh = parts_of((None, None, None) if out is None else out, 3)
    s, u, vh = call(
        "svd", [a], {"output": s, "u": u, "vh": vh}, options, spare=a, spare_for="u", largest=largest
    )
    return SVDResult(u, s, vh)


def lstsq(
    a: object, b: object, rcond: float | None = None, *, out: object = None, **options: Unpack[Options]
) -> tuple[Any, Any, int, Any]:
    """The x of least norm among those that minimize |a x - b|, the squared residuals, the rank and a's
    singular values. As in NumPy, the residuals are empty unless a is tall and of full rank, and a negative
    rcond is the ε of the type that is computed in."""
    x, residuals, s = call(
        "lstsq", [a, b], {"output": out, "residuals": None, "singular_values": None}, options, rcond=rcond
    )
    report = last_report()
    rank, (rows, columns) = report["result"]["rank"], report["shape"]
    return x, residuals if rank == columns < rows else residuals[:0], rank, s


def pinv(
    a: object,
    rcond: float | None = None,
    *,
    rtol: float | None = None,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """The pseudo-inverse. `rtol` is another name for `rcond`."""
    if rcond is not None and rtol is not None:
        raise UsageError("pass only one of rcond and rtol")
    return call_for_one("pinv", [a], out, options, spare=a, rcond=rtol if rcond is None else rcond)
