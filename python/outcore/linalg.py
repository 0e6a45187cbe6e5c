"""The operations, under numpy.linalg's names where it has them.

An input is an array, a DLPack tensor, a path, a `Matrix`, or anything with `shape`, `dtype` and slicing. A
function returns a new array, or else `out`: an array, a tensor, a path or an empty `Matrix`. Options mean
what the command line's of the same names do. A `jitter` is a number, a vector or "auto".
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np

from . import _core
from .calls import CommonOptions, Method, Options, call, call_for_one, file_settings, parts_of
from .errors import UsageError
from .operands import DISCARD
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
    eigenvalues: Any
    eigenvectors: Any


class SlogdetResult(NamedTuple):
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
    """L with a = L Lᴴ, or with `upper` its adjoint."""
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
    """The inverse, or with `diagonal` only its diagonal."""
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
    """x with op(a) x = b."""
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
    """As in SciPy, the other triangle is ignored. The entries are checked whatever `check_finite` says."""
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
    """The determinant's sign, and the logarithm of its magnitude."""
    settings = {"jitter": jitter, "jitter_relative": jitter_relative, "triangle": triangle}
    if assume == "spd":
        call_for_one("cholesky", [a], DISCARD, options, **settings)
    elif assume == "general":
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
    return tuple(_core.Matrix.open(a, file_settings(options)).shape if is_path else np.shape(a))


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
    """alpha op(a) op(b) + beta add."""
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
    """alpha xᴴ x + beta add, or with `rows` the same of x xᴴ. `triangle` is that of `add`."""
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
    """Eigenvalues, ascending by default, and eigenvectors as columns. Without `UPLO` or `triangle`, the two
    triangles must agree."""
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
    """The eigenvalues of `eigh` alone."""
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
    """A real power of a Hermitian matrix, such as -0.5."""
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
    """A copy: of a file or a `Matrix` as an array, or of anything as a file."""
    return call_for_one("convert", [a], out, options)
