"""Cholesky, inverses, solves, products and eigenproblems, under numpy.linalg's names where it has them.

An input is an array, a DLPack tensor, a path, a `Matrix`, or anything with `shape`, `dtype` and slicing. A
function returns a new array, unless `out` names an array, a tensor, a path or an empty `Matrix` for the
result. A keyword means what the command line's option of the same name does.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np

from .calls import CommonOptions, Method, Options, call, call_for_one, file_settings, parts_of
from .errors import UsageError
from .operands import DISCARD, Input
from .runtime import last_report
from .stacks import over_stacks

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .calls import Out

Triangle: TypeAlias = Literal["lower", "upper"]
Assume: TypeAlias = Literal["general", "spd", "cholesky", "lower", "upper", "lu"]
Op: TypeAlias = Literal["n", "t", "h"]
Math: TypeAlias = Literal["strict", "tf32", "bf16", "fp16", "emulated"]
Uplo: TypeAlias = Literal["L", "U", "l", "u"]


class EighResult(NamedTuple):
    """The result of `eigh`: the vector of `eigenvalues`, and the matching `eigenvectors` as columns."""

    eigenvalues: Any
    eigenvectors: Any


class SlogdetResult(NamedTuple):
    """The result of `slogdet`. The determinant is `sign` times the exponential of `logabsdet`."""

    sign: Any
    logabsdet: Any


@over_stacks("a", square=True)
def cholesky(
    a: object,
    /,
    *,
    upper: bool = False,
    jitter: object = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """Returns the lower triangular factor L with a = L Lᴴ.

    Parameters:
        a: The Hermitian positive definite matrix.
        upper: Returns the upper factor Lᴴ instead.
        jitter: A number or a vector to add to the diagonal of a, or "auto" for the least power of ten times
            the mean diagonal entry with which the Cholesky factorization succeeds.
        jitter_relative: Adds this multiple of the mean diagonal entry to the diagonal.
        triangle: "lower" or "upper" reads only that triangle of a. By default the two must agree.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    jitters = {"jitter": jitter, "jitter_relative": jitter_relative}
    return call_for_one("cholesky", [a], out, options, spare=a, upper=upper, triangle=triangle, **jitters)


@over_stacks("a", square=True)
def inv(
    a: object,
    *,
    assume: Assume = "general",
    diagonal: bool = False,
    permutation: object = None,
    unit_diagonal: bool = False,
    jitter: object = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """Returns the inverse of a square matrix.

    Parameters:
        a: The matrix, or its factors.
        assume: What a is: any matrix ("general"), Hermitian positive definite ("spd"), triangular ("lower" or
            "upper"), or the factors of the matrix that is meant, from `cholesky` ("cholesky") or from `lu`
            ("lu").
        diagonal: Returns only the diagonal of the inverse, as a vector.
        permutation: With assume="lu", the permutation that `lu` returned.
        unit_diagonal: Takes the diagonal of a triangular a as ones, whatever is stored there.
        jitter: A number or a vector to add to the diagonal of a. With assume="spd" it may be "auto", as in
            `cholesky`.
        jitter_relative: Adds this multiple of the mean diagonal entry to the diagonal.
        triangle: "lower" or "upper" reads only that triangle of a Hermitian or triangular a.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    form = {
        "assume": assume,
        "permutation": permutation,
        "unit_diagonal": unit_diagonal,
        "triangle": triangle,
    }
    jitters = {"jitter": jitter, "jitter_relative": jitter_relative}
    return call_for_one("inverse", [a], out, options, spare=a, diagonal=diagonal, **form, **jitters)


@over_stacks("a", "b", square=True)
def solve(
    a: object,
    b: object,
    *,
    assume: Assume = "general",
    jitter: object = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    refine: bool = False,
    op_a: Op = "n",
    permutation: object = None,
    unit_diagonal: bool = False,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """Returns the solution x of the linear system a x = b.

    Parameters:
        a: The square matrix, or its factors.
        b: The right-hand sides, as a vector or as the columns of a matrix.
        assume: What a is: any matrix ("general"), Hermitian positive definite ("spd"), triangular ("lower" or
            "upper"), or the factors of the matrix that is meant, from `cholesky` ("cholesky") or from `lu`
            ("lu").
        jitter: A number or a vector to add to the diagonal of a. With assume="spd" it may be "auto", as in
            `cholesky`.
        jitter_relative: Adds this multiple of the mean diagonal entry to the diagonal.
        triangle: "lower" or "upper" reads only that triangle of a Hermitian or triangular a.
        refine: Factors a general or positive definite a in lower precision, and refines x to full accuracy.
        op_a: "n" solves with a, "t" with its transpose, and "h" with its conjugate transpose.
        permutation: With assume="lu", the permutation that `lu` returned.
        unit_diagonal: Takes the diagonal of a triangular a as ones, whatever is stored there.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    form = {
        "assume": assume,
        "permutation": permutation,
        "unit_diagonal": unit_diagonal,
        "triangle": triangle,
    }
    settings = {"jitter": jitter, "jitter_relative": jitter_relative, "refine": refine, "op_a": op_a}
    return call_for_one("solve", [a, b], out, options, spare=b, **form, **settings)


def op_of(trans: int | str) -> Op:
    """Takes SciPy's names as well as Outcore's."""
    names: dict[int | str, Op] = {0: "n", 1: "t", 2: "h", "N": "n", "T": "t", "C": "h", "H": "h"}
    if (op := names.get(trans.upper() if isinstance(trans, str) else trans)) is None:
        raise UsageError(f"trans takes 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return op


def solve_triangular(
    a: object,
    b: object,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """Returns the solution x of a x = b for a triangular a, as SciPy's function of this name does.

    Parameters:
        a: The triangular matrix. Its other triangle is ignored.
        b: The right-hand sides, as a vector or as the columns of a matrix.
        trans: 0 or "N" solves with a, 1 or "T" with its transpose, and 2 or "C" with its conjugate transpose.
        lower: Uses the lower triangle of a instead of the upper.
        unit_diagonal: Takes the diagonal of a triangular a as ones, whatever is stored there.
        overwrite_b: Allows the result to take the memory of b.
        check_finite: Has no effect. The entries are always checked.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    side: Triangle = "lower" if lower else "upper"
    options.setdefault("overwrite", overwrite_b)
    return solve(
        a, b, assume=side, triangle=side, op_a=op_of(trans), unit_diagonal=unit_diagonal, out=out, **options
    )


@over_stacks("a", square=True)
def slogdet(
    a: object,
    *,
    assume: Literal["general", "spd"] = "general",
    jitter: object = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    **options: Unpack[Options],
) -> SlogdetResult:
    """Returns the sign of the determinant and the logarithm of its magnitude, as a `SlogdetResult`.

    A general matrix with a pivot that is exactly zero gives 0 and -inf.

    Parameters:
        a: The square matrix.
        assume: "general" factors a by LU. "spd" says that a is positive definite, and uses Cholesky.
        jitter: A number or a vector to add to the diagonal of a. With assume="spd" it may be "auto", as in
            `cholesky`.
        jitter_relative: Adds this multiple of the mean diagonal entry to the diagonal.
        triangle: With assume="spd", "lower" or "upper" reads only that triangle of a.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    settings = {"jitter": jitter, "jitter_relative": jitter_relative, "triangle": triangle}
    if assume == "spd":
        call_for_one("cholesky", [a], DISCARD, options, **settings)
    elif assume == "general":
        if triangle is not None:
            raise UsageError("triangle is for a Hermitian matrix: pass assume=spd too")
        call_for_one("lu", [a], DISCARD, options, allow_singular=True, **settings)
    else:
        raise UsageError(f"assume takes general or spd, not {assume!r}")
    report = last_report()
    scalar: Any = {"f32": np.float32, "f64": np.float64, "c64": np.complex64, "c128": np.complex128}[
        report["dtype"]
    ]
    sign, logdet = report["result"]["sign"], report["result"]["logdet"]
    return SlogdetResult(
        scalar(complex(*sign) if isinstance(sign, list) else sign),
        scalar(-np.inf if logdet is None else logdet).real,
    )


def shape_of(a: Any, options: CommonOptions) -> tuple[int, ...]:
    is_path = isinstance(a, str | os.PathLike)
    return tuple(Input(a, "a").opened(file_settings(options)).shape if is_path else np.shape(a))


@over_stacks("a", "b")
def matmul(
    a: object,
    b: object,
    /,
    out: Out | None = None,
    *,
    op_a: Op = "n",
    op_b: Op = "n",
    alpha: complex | None = None,
    add: object = None,
    beta: complex | None = None,
    math: Math = "strict",
    **options: Unpack[CommonOptions],
) -> Out:
    """Returns the matrix product a b, or in general alpha op(a) op(b) + beta add.

    Parameters:
        a, b: The matrices or vectors to multiply. Two vectors give a number, as in NumPy.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        op_a, op_b: "n" takes that operand as it is, "t" transposes it, and "h" also conjugates it.
        alpha: The coefficient of the product, by default 1.
        add: A matrix to add to the product.
        beta: The coefficient of `add`, by default 1.
        math: "strict" is IEEE arithmetic. "tf32", "bf16" and "fp16" round the operands to that type and add
            up in float32. "emulated" keeps full accuracy on the integer tensor cores of a GPU.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    settings = {"op_a": op_a, "op_b": op_b, "alpha": alpha, "beta": beta, "math": math}
    product: Any = call_for_one("gemm", [a, b], out, options, further={"add": add}, spare=add, **settings)
    is_dot = out is None and product.shape == (1,) and all(len(shape_of(x, options)) == 1 for x in (a, b))
    return cast("Out", product[0] if is_dot else product)


@over_stacks("x")
def gram(
    x: object,
    *,
    rows: bool = False,
    center: bool = False,
    standardize: bool = False,
    alpha: float | None = None,
    add: object = None,
    beta: float | None = None,
    triangle: Triangle | None = None,
    math: Math = "strict",
    out: Out | None = None,
    **options: Unpack[CommonOptions],
) -> Out:
    """Returns the Gram matrix xᴴ x, or in general alpha xᴴ x + beta add.

    Parameters:
        x: The matrix.
        rows: Uses x xᴴ instead. `center` and `standardize` still act on the columns of x.
        center: Subtracts the mean of each column first.
        standardize: Centers each column, and divides it by its standard deviation, or for genotypes
            by sqrt(2p(1 - p)).
        alpha: The real coefficient of the product, by default 1.
        add: A Hermitian matrix to add to the product.
        beta: The real coefficient of `add`, by default 1.
        triangle: "lower" or "upper" reads only that triangle of `add`.
        math: "strict" is IEEE arithmetic. "tf32", "bf16" and "fp16" round the operands to that type and add
            up in float32. "emulated" keeps full accuracy on the integer tensor cores of a GPU.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    columns = {"center": center, "standardize": standardize}
    settings = {"rows": rows, "alpha": alpha, "beta": beta, "triangle": triangle, "math": math}
    return call_for_one("gram", [x], out, options, further={"add": add}, spare=add, **columns, **settings)


def _triangle(uplo: Uplo | None, triangle: Triangle | None) -> Triangle | None:
    if uplo not in (None, "L", "U", "l", "u"):
        raise UsageError(f"UPLO takes 'L' or 'U', not {uplo!r}")
    if uplo is not None and triangle is not None:
        raise UsageError("pass only one of UPLO and triangle")
    return triangle if uplo is None else ("lower" if uplo in "Ll" else "upper")


def _ends(key: str, pair: tuple[float | None, float | None] | None) -> str | None:
    if pair is not None and np.asarray(pair).shape != (2,):
        raise UsageError(f"{key} takes a pair (low, high), not {pair!r}")
    return None if pair is None else ":".join("" if end is None else str(end) for end in pair)


@over_stacks("a", square=True)
def eigh(
    a: object,
    UPLO: Uplo | None = None,
    *,
    largest: int | None = None,
    smallest: int | None = None,
    index: tuple[int, int] | None = None,
    interval: tuple[float | None, float | None] | None = None,
    descending: bool = False,
    method: Method = "auto",
    tolerance: float | None = None,
    certify: bool = False,
    metric: object = None,
    rcond: float | None = None,
    jitter: object = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    out: tuple[object, object] = (None, None),
    **options: Unpack[Options],
) -> EighResult:
    """Returns the eigenvalues and eigenvectors of a Hermitian matrix, as an `EighResult`.

    The eigenvalues ascend by default, and the eigenvectors are the columns of a matrix.

    Parameters:
        a: The Hermitian matrix.
        UPLO, triangle: Either of these names the only triangle to read: "L" or "U" for UPLO, and "lower" or
            "upper" for triangle. By default the two triangles must agree.
        largest, smallest: Finds only this many of the largest or smallest eigenvalues, by signed value.
        index: A pair (low, high) selects the ascending eigenvalues as the slice [low:high] would.
        interval: A pair (low, high) selects those with low < w <= high. None leaves an end open.
        descending: Puts the largest eigenvalue first.
        method: "direct" reduces the whole matrix, "krylov" finds a few values from products with it, and
            "auto" chooses between them.
        tolerance: The residual at which the Krylov method stops, relative to the norm of a. The default is as
            small as rounding allows.
        certify: Proves that the Krylov method missed no eigenvalue, by a Cholesky factorization.
        metric: A positive definite matrix B, for the generalized problem a v = w B v.
        rcond: Leaves out the directions in which the eigenvalues of the metric are at most this multiple of
            its largest, so that the metric may be singular.
        jitter: A number or a vector to add to the diagonal of a.
        jitter_relative: Adds this multiple of the mean diagonal entry to the diagonal.
        out: A pair of destinations, for the values and the vectors. Each is an array, a tensor, a path, an
            empty `Matrix`, or None for a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    values, vectors = parts_of(out, 2)
    found = call(
        "eigh",
        [a],
        {"output": values, "vectors": vectors},
        options,
        spare=a if interval is None and rcond is None else None,
        spare_for="vectors",
        further={"metric": metric},
        largest=largest,
        smallest=smallest,
        index=_ends("index", index),
        interval=_ends("interval", interval),
        descending=descending,
        method=method,
        tolerance=tolerance,
        certify=certify,
        rcond=rcond,
        jitter=jitter,
        jitter_relative=jitter_relative,
        triangle=_triangle(UPLO, triangle),
    )
    return EighResult(*found)


@over_stacks("a", square=True)
def eigvalsh(
    a: object,
    UPLO: Uplo | None = None,
    *,
    largest: int | None = None,
    smallest: int | None = None,
    index: tuple[int, int] | None = None,
    interval: tuple[float | None, float | None] | None = None,
    descending: bool = False,
    method: Method = "auto",
    tolerance: float | None = None,
    certify: bool = False,
    metric: object = None,
    rcond: float | None = None,
    jitter: object = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """Returns the eigenvalues of a Hermitian matrix, ascending by default.

    Parameters:
        a: The Hermitian matrix.
        UPLO, triangle: Either of these names the only triangle to read: "L" or "U" for UPLO, and "lower" or
            "upper" for triangle. By default the two triangles must agree.
        largest, smallest: Finds only this many of the largest or smallest eigenvalues, by signed value.
        index: A pair (low, high) selects the ascending eigenvalues as the slice [low:high] would.
        interval: A pair (low, high) selects those with low < w <= high. None leaves an end open.
        descending: Puts the largest eigenvalue first.
        method: "direct" reduces the whole matrix, "krylov" finds a few values from products with it, and
            "auto" chooses between them.
        tolerance: The residual at which the Krylov method stops, relative to the norm of a. The default is as
            small as rounding allows.
        certify: Proves that the Krylov method missed no eigenvalue, by a Cholesky factorization.
        metric: A positive definite matrix B, for the generalized problem a v = w B v.
        rcond: Leaves out the directions in which the eigenvalues of the metric are at most this multiple of
            its largest, so that the metric may be singular.
        jitter: A number or a vector to add to the diagonal of a.
        jitter_relative: Adds this multiple of the mean diagonal entry to the diagonal.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    return call_for_one(
        "eigh",
        [a],
        out,
        options,
        further={"metric": metric},
        largest=largest,
        smallest=smallest,
        index=_ends("index", index),
        interval=_ends("interval", interval),
        descending=descending,
        method=method,
        tolerance=tolerance,
        certify=certify,
        rcond=rcond,
        jitter=jitter,
        jitter_relative=jitter_relative,
        triangle=_triangle(UPLO, triangle),
    )


@over_stacks("a", square=True)
def power(
    a: object,
    exponent: float,
    *,
    rcond: float | None = None,
    jitter: object = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """Returns a real power of a Hermitian matrix, computed from its eigenvalues and eigenvectors.

    Parameters:
        a: The Hermitian matrix. It must be positive semidefinite unless the exponent is a whole number.
        exponent: Any real number, such as -0.5 for the inverse square root.
        rcond: Leaves out the eigenvalues whose magnitude is at most this multiple of the largest. Without it,
            a negative exponent refuses a singular matrix.
        jitter: A number or a vector to add to the diagonal of a.
        jitter_relative: Adds this multiple of the mean diagonal entry to the diagonal.
        triangle: "lower" or "upper" reads only that triangle of a. By default the two must agree.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """
    return call_for_one(
        "power",
        [a],
        out,
        options,
        spare=a,
        exponent=exponent,
        rcond=rcond,
        triangle=triangle,
        jitter=jitter,
        jitter_relative=jitter_relative,
    )


def convert(a: object, out: Out | None = None, **options: Unpack[Options]) -> Out:
    """Copies a matrix to an array, a file or a `Matrix`, and returns the copy. NaN and Inf pass through.

    Parameters:
        a: The matrix or vector to copy, such as a path or a lazy `Matrix`.
        out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new array.
        **options: Those of `outcore.Options`. `dtype` sets the type of the copy.
    """
    return call_for_one("convert", [a], out, options)
