"""The operations, under numpy.linalg's names where it has them.

An input is an array, a DLPack tensor, a path, a `Matrix`, or anything with `shape`, `dtype` and slicing. A
function returns a new array, or else `out`: an array, a tensor, a path or an empty `Matrix`. Options mean
what the command line's of the same names do.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, Unpack, cast

import numpy as np

from . import _core
from .calls import DISCARD, Options, call, call_for_one, file_settings, parts_of
from .errors import UsageError
from .matrices import Matrix
from .runtime import current, last_report

if TYPE_CHECKING:
    from .calls import Out

Triangle: TypeAlias = Literal["lower", "upper"]
Assume: TypeAlias = Literal["general", "spd", "cholesky"]
Op: TypeAlias = Literal["n", "t", "h"]
Math: TypeAlias = Literal["strict", "tf32", "bf16", "fp16"]
Uplo: TypeAlias = Literal["L", "U", "l", "u"]


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def cholesky(
    a: object,
    /,
    *,
    upper: bool = False,
    jitter: float | None = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """L with a = L Lᴴ, or with `upper` its adjoint."""
    jitters = {"jitter": jitter, "jitter_relative": jitter_relative}
    return call_for_one("cholesky", [a], out, options, spare=a, upper=upper, triangle=triangle, **jitters)


def inv(
    a: object,
    *,
    assume: Assume = "general",
    diagonal: bool = False,
    jitter: float | None = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """The inverse, or with `diagonal` only its diagonal."""
    jitters = {"jitter": jitter, "jitter_relative": jitter_relative}
    return call_for_one(
        "inverse", [a], out, options, spare=a, assume=assume, diagonal=diagonal, triangle=triangle, **jitters
    )


def solve(
    a: object,
    b: object,
    *,
    assume: Assume = "general",
    jitter: float | None = None,
    jitter_relative: float | None = None,
    triangle: Triangle | None = None,
    refine: bool = False,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """x with a x = b."""
    settings = {"jitter": jitter, "jitter_relative": jitter_relative, "triangle": triangle, "refine": refine}
    return call_for_one("solve", [a, b], out, options, spare=b, assume=assume, **settings)


def slogdet(
    a: object,
    *,
    assume: Literal["general", "spd"] = "general",
    triangle: Triangle | None = None,
    **options: Unpack[Options],
) -> SlogdetResult:
    """The determinant's sign, and the logarithm of its magnitude."""
    if assume == "spd":
        call_for_one("cholesky", [a], DISCARD, options, triangle=triangle)
    elif assume == "general":
        call_for_one("lu", [a], DISCARD, options, allow_singular=True, triangle=triangle)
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


def shape_of(a: Any, options: Options) -> tuple[int, ...]:
    is_path = isinstance(a, str | os.PathLike)
    return tuple(_core.Matrix.open(a, file_settings(options)).shape if is_path else np.shape(a))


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
    **options: Unpack[Options],
) -> Out:
    """alpha op(a) op(b) + beta add."""
    settings = {"op_a": op_a, "op_b": op_b, "alpha": alpha, "beta": beta, "math": math}
    product: Any = call_for_one("gemm", [a, b], out, options, further={"add": add}, spare=add, **settings)
    is_dot = out is None and product.shape == (1,) and all(len(shape_of(x, options)) == 1 for x in (a, b))
    return cast("Out", product[0] if is_dot else product)


def gram(
    x: object,
    *,
    rows: bool = False,
    math: Math = "strict",
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """xᴴ x, or with `rows` x xᴴ."""
    return call_for_one("gram", [x], out, options, rows=rows, math=math)


def _spectrum(
    uplo: Uplo | None,
    triangle: Triangle | None,
    largest: int | None,
    smallest: int | None,
    index: tuple[int, int] | None,
) -> dict[str, Any]:
    if uplo not in (None, "L", "U", "l", "u"):
        raise UsageError(f"UPLO takes 'L' or 'U', not {uplo!r}")
    if uplo is not None and triangle is not None:
        raise UsageError("pass only one of UPLO and triangle")
    return {
        "triangle": triangle if uplo is None else ("lower" if uplo in "Ll" else "upper"),
        "largest": largest,
        "smallest": smallest,
        "index": None if index is None else ":".join(map(str, index)),
    }


def eigh(
    a: object,
    UPLO: Uplo | None = None,
    *,
    largest: int | None = None,
    smallest: int | None = None,
    index: tuple[int, int] | None = None,
    metric: object = None,
    triangle: Triangle | None = None,
    out: tuple[object, object] = (None, None),
    **options: Unpack[Options],
) -> EighResult:
    """Eigenvalues, ascending, and eigenvectors as columns. Without `UPLO` or `triangle`, the two triangles
    must agree."""
    values, vectors = parts_of(out, 2)
    outputs = {"output": values, "vectors": vectors}
    settings = _spectrum(UPLO, triangle, largest, smallest, index)
    return EighResult(
        *call(
            "eigh",
            [a],
            outputs,
            options,
            further={"metric": metric},
            spare=a,
            spare_for="vectors",
            **settings,
        )
    )


def eigvalsh(
    a: object,
    UPLO: Uplo | None = None,
    *,
    largest: int | None = None,
    smallest: int | None = None,
    index: tuple[int, int] | None = None,
    metric: object = None,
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
        **_spectrum(UPLO, triangle, largest, smallest, index),
    )


def power(
    a: object,
    exponent: float,
    *,
    rcond: float | None = None,
    triangle: Triangle | None = None,
    out: Out | None = None,
    **options: Unpack[Options],
) -> Out:
    """A real power of a Hermitian matrix, such as -0.5."""
    return call_for_one(
        "power", [a], out, options, spare=a, exponent=exponent, rcond=rcond, triangle=triangle
    )


def convert(a: object, out: Out | None = None, **options: Unpack[Options]) -> Out:
    """A copy: of a file or a `Matrix` as an array, or of anything as a file."""
    return call_for_one("convert", [a], out, options)


class CholeskyFactor:
    """a = L Lᴴ, kept in tiles to solve again and again, under the runtime that made it."""

    def __init__(
        self,
        a: object,
        *,
        jitter: float | None = None,
        jitter_relative: float | None = None,
        triangle: Triangle | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._runtime = options.setdefault("runtime", current())
        self.matrix = cholesky(
            a, jitter=jitter, jitter_relative=jitter_relative, triangle=triangle, out=Matrix(), **options
        )
        self.logdet: float = last_report()["result"]["logdet"]

    def solve(self, b: object, *, out: Out | None = None, **options: Unpack[Options]) -> Out:
        options.setdefault("runtime", self._runtime)
        return solve(self.matrix, b, assume="cholesky", out=out, **options)

    def inv(self, *, diagonal: bool = False, out: Out | None = None, **options: Unpack[Options]) -> Out:
        options.setdefault("runtime", self._runtime)
        return inv(self.matrix, assume="cholesky", diagonal=diagonal, out=out, **options)
