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
    """The result of `lu`, with a[permutation] = L U.

    `lu` holds U on and above its diagonal, and L below it. The diagonal of L is all ones, and is not stored.
    `permutation` is an array of row numbers, counted from 0.
    """

    lu: Any
    permutation: Any


class QRResult(NamedTuple):
    """The result of `qr`: `Q` with orthonormal columns, and the upper triangular `R`."""

    Q: Any
    R: Any


class SVDResult(NamedTuple):
    """The result of `svd`, with a = U diag(S) Vh.

    `S` holds the singular values in descending order. The columns of `U` are the left singular vectors, and
    the rows of `Vh` are the conjugates of the right ones.
    """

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
    """Returns the LU factorization with partial pivoting, a[permutation] = L U, as an `LUResult`.

    Parameters:
        a: The square matrix.
        allow_singular: Goes on past a pivot that is exactly zero, instead of raising `NumericalError`.
        jitter: A number or a vector to add to the diagonal of a.
        jitter_relative: Adds this multiple of the mean diagonal entry to the diagonal.
        out: An array, a tensor, a path or an empty `Matrix` for the packed factors. The default is a new
            array, which the permutation always is.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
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
    """Returns the factorization a = Q R, as a `QRResult`. The diagonal of R is real and not negative.

    Parameters:
        a: The matrix, of any shape.
        mode: "reduced" gives the thin factors, "complete" a square Q, and "r" returns R alone.
        out: A pair of destinations, for Q and R, or with mode="r" a single one. Each is an array, a tensor, a
            path, an empty `Matrix`, or None for a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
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
    """Returns the singular values of a matrix, in descending order.

    Parameters:
        a: The matrix, of any shape.
        largest: Finds only this many of the largest singular values.
        method: "direct" reduces the whole matrix, "krylov" finds a few values from products with it, and
            "auto" chooses between them.
        tolerance: The residual at which the Krylov method stops, relative to the norm of a. The default is as
            small as rounding allows.
        center: Subtracts the mean of each column first.
        standardize: Centers each column, and divides it by its standard deviation, or for genotypes
            by sqrt(2p(1 - p)).
        hermitian: Says that a is Hermitian, so that only its lower triangle is read.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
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
    """Returns the singular value decomposition a = U diag(S) Vh, as an `SVDResult`.

    Parameters:
        a: The matrix, of any shape.
        full_matrices: Makes U and Vh square. Unlike in NumPy it is off by default, and it has no effect with
            `largest`.
        compute_uv: If false, only S is computed and returned.
        hermitian: Says that a is Hermitian, so that only its lower triangle is read.
        largest: Finds only this many of the largest singular values.
        method: "direct" reduces the whole matrix, "krylov" finds a few values from products with it, and
            "auto" chooses between them.
        tolerance: The residual at which the Krylov method stops, relative to the norm of a. The default is as
            small as rounding allows.
        center: Subtracts the mean of each column first.
        standardize: Centers each column, and divides it by its standard deviation, or for genotypes
            by sqrt(2p(1 - p)).
        out: Three destinations, for U, S and Vh, or without `compute_uv` a single one. Each is an array, a
            tensor, a path, an empty `Matrix`, or None for a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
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
    """Finds the x of least norm among those that minimize |a x - b|² + ridge |x|².

    Returns x, the squared norm of each column of a x - b, the rank of a and its singular values. As in NumPy,
    the squared norms are an empty array unless a is tall and of full rank, or there is a ridge.

    Parameters:
        a: The matrix, of any shape.
        b: The right-hand sides, as a vector or as the columns of a matrix.
        rcond: Singular values up to this multiple of the largest count as zero. The default is a multiple of
            the machine epsilon that grows with the size of a, and a negative value stands for the epsilon
            itself.
        ridge: The weight of the penalty on |x|², by default 0.
        center: Subtracts the mean of each column of a and of b, which amounts to fitting an intercept.
        standardize: Centers as above, and divides each column of a by its standard deviation.
        singular_values: If false, None takes their place in the result. That saves the SVD when a is
            well-conditioned.
        out: An array, a tensor, a path or an empty `Matrix` for x. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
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
    """Returns the Moore-Penrose pseudo-inverse of a matrix.

    Parameters:
        a: The matrix, of any shape.
        rcond: Singular values up to this multiple of the largest count as zero. The default is a multiple of
            the machine epsilon that grows with the size of a, and a negative value stands for the epsilon
            itself.
        hermitian: Says that a is Hermitian, so that only its lower triangle is read.
        rtol: Another name for `rcond`. Pass only one of the two.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    if rcond is not None and rtol is not None:
        raise UsageError("pass only one of rcond and rtol")
    return call_for_one(
        "pinv", [a], out, options, spare=a, rcond=rtol if rcond is None else rcond, hermitian=hermitian
    )
