"""LU, QR, the SVD and least squares. `linalg` describes the inputs and `out`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import numpy as np

from .calls import Method, Options, call, call_for_one, parts_of
from .errors import UsageError
from .runtime import last_report
from .stacks import over_stacks

if TYPE_CHECKING:
    from typing_extensions import Unpack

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


@over_stacks("a", square=True)
def lu(
    a: object,
    *,
    allow_singular: bool = False,
    jitter: object = None,
    jitter_relative: float | None = None,
    out: object = None,
    **options: Unpack[Options],
) -> LUResult:
    """LAPACK's packed factors, with a[permutation] = L U."""
    outputs = {"output": out, "permutation": None}
    factors, permutation = call(
        "lu",
        [a],
        outputs,
        options,
        spare=a,
        allow_singular=allow_singular,
        jitter=jitter,
        jitter_relative=jitter_relative,
    )
    return LUResult(factors, permutation.astype(np.intp))


@overload
def qr(
    a: object, mode: Literal["reduced", "complete"] = ..., *, out: object = ..., **options: Unpack[Options]
) -> QRResult: ...
@overload
def qr(a: object, mode: Literal["r"], *, out: object = ..., **options: Unpack[Options]) -> Any: ...
@over_stacks("a")
def qr(a: object, mode: str = "reduced", *, out: object = None, **options: Unpack[Options]) -> Any:
    """The thin factors, the complete ones, or R alone. R's diagonal is real and not negative."""
    if mode == "r":
        return call_for_one("qr", [a], out, options)
    if mode not in ("reduced", "complete"):
        raise UsageError(f"mode takes 'reduced', 'complete' or 'r', not {mode!r}")
    q, r = parts_of((None, None) if out is None else out, 2)
    r, q = call(
        "qr", [a], {"output": r, "q": q}, options, spare=a, spare_for="q", complete=mode == "complete"
    )
    return QRResult(q, r)


@over_stacks("a")
def svdvals(
    a: object,
    /,
    *,
    largest: int | None = None,
    method: Method = "auto",
    tolerance: float | None = None,
    center: bool = False,
    standardize: bool = False,
    hermitian: bool = False,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """The singular values, descending."""
    return call_for_one(
        "svd",
        [a],
        out,
        options,
        largest=largest,
        method=method,
        tolerance=tolerance,
        center=center,
        standardize=standardize,
        hermitian=hermitian,
    )


@over_stacks("a")
def svd(
    a: object,
    full_matrices: bool = False,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    largest: int | None = None,
    method: Method = "auto",
    tolerance: float | None = None,
    center: bool = False,
    standardize: bool = False,
    out: object = None,
    **options: Unpack[Options],
) -> Any:
    """a = U diag(S) Vh as an `SVDResult`, or without `compute_uv` S alone. Unlike NumPy's, the vectors are
    thin by default."""
    settings: dict[str, Any] = {
        "largest": largest,
        "method": method,
        "tolerance": tolerance,
        "center": center,
        "standardize": standardize,
        "hermitian": hermitian,
    }
    if not compute_uv:
        return call_for_one("svd", [a], out, options, **settings)
    # The largest few values have only their own vectors.
    settings["full_matrices"] = full_matrices and largest is None
    u, s, vh = parts_of((None, None, None) if out is None else out, 3)
    s, u, vh = call("svd", [a], {"output": s, "u": u, "vh": vh}, options, spare=a, spare_for="u", **settings)
    return SVDResult(u, s, vh)


def lstsq(
    a: object,
    b: object,
    rcond: float | None = None,
    *,
    ridge: float | None = None,
    center: bool = False,
    standardize: bool = False,
    singular_values: bool = True,
    out: object = None,
    **options: Unpack[Options],
) -> tuple[Any, Any, int, Any]:
    """The x of least norm among those that minimize |a x - b|² + ridge |x|², the squared residuals, the rank
    and a's singular values. As in NumPy, the residuals are empty unless a is tall and of full rank, or there
    is a ridge, and a negative rcond is the ε of the type that is computed in. Without `singular_values` those
    are None, and a well-conditioned a is solved several times as fast."""
    outputs = {"output": out, "residuals": None} | ({"singular_values": None} if singular_values else {})
    x, residuals, *s = call(
        "lstsq", [a, b], outputs, options, rcond=rcond, ridge=ridge, center=center, standardize=standardize
    )
    report = last_report()
    rank, (rows, columns) = report["result"]["rank"], report["shape"]
    return x, residuals if ridge or rank == columns < rows else residuals[:0], rank, s[0] if s else None


@over_stacks("a")
def pinv(
    a: object,
    rcond: float | None = None,
    hermitian: bool = False,
    *,
    rtol: float | None = None,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """The pseudo-inverse. `rtol` is another name for `rcond`."""
    if rcond is not None and rtol is not None:
        raise UsageError("pass only one of rcond and rtol")
    return call_for_one(
        "pinv", [a], out, options, spare=a, rcond=rtol if rcond is None else rcond, hermitian=hermitian
    )
