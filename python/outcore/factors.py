"""Factorizations that stay in tiles, to solve again and again under the runtime that made them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .calls import Options
from .errors import InputError, NumericalError
from .factorizations import lu
from .lazy import asmatrix
from .linalg import Triangle, cholesky, inv, op_of, solve
from .matrix import Matrix
from .runtime import current, last_report

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from .calls import Out


class CholeskyFactor:
    """Factors a positive definite matrix as L Lᴴ, and keeps L to solve many systems with it.

    The attribute `matrix` is L, as a `Matrix` that stays within the runtime's budgets. `jitter` is the number
    that was added to the diagonal, and `logdet` is the logarithm of the determinant of L Lᴴ. By default the
    methods run under the runtime that made the factor.

    Parameters:
        a: The Hermitian positive definite matrix.
        jitter: A number or a vector to add to the diagonal of a, or "auto" for the least power of ten times
            the mean diagonal entry with which the Cholesky factorization succeeds.
        jitter_relative: Adds this multiple of the mean diagonal entry to the diagonal.
        triangle: "lower" or "upper" reads only that triangle of a. By default the two must agree.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """

    _triangle: Triangle | None = None

    def __init__(
        self,
        a: object,
        *,
        jitter: object = None,
        jitter_relative: float | None = None,
        triangle: Triangle | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._runtime = options.setdefault("runtime", current())
        self.matrix = cholesky(
            a, jitter=jitter, jitter_relative=jitter_relative, triangle=triangle, out=Matrix(), **options
        )
        result = last_report()["result"]
        self.logdet: float = result["logdet"]
        self.jitter: float = result["jitter"]

    @classmethod
    def from_factor(
        cls,
        factor: object,
        *,
        upper: bool = False,
        triangle: Triangle | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Returns a `CholeskyFactor` for a factor that exists already. Only its diagonal is read now.

        Parameters:
            factor: The triangular factor, such as a file that `cholesky` wrote.
            upper: Says that the factor is the upper one, Lᴴ.
            triangle: "lower" or "upper" takes the factor from that triangle, and ignores the other. By
                default the other triangle must be zero.
            **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
        """
        self = cls.__new__(cls)
        self._runtime = options.setdefault("runtime", current())
        given = asmatrix(factor, "the factor")
        if given.ndim != 2 or given.shape[0] != given.shape[1]:
            raise InputError(f"a Cholesky factor is square, and this one has the shape {given.shape}")
        self.matrix = given.H if upper or triangle == "upper" else given
        self._triangle = None if triangle is None else "lower"
        pivots = np.abs(given.diagonal(**options)).astype(np.float64)
        for row in np.flatnonzero(~np.isfinite(pivots) | (pivots == 0))[:1]:
            kind = NumericalError if pivots[row] == 0 else InputError
            raise kind(f"that is no Cholesky factor: its diagonal has {pivots[row]} at row {row}")
        self.logdet, self.jitter = 2 * float(np.log(pivots).sum()), 0.0
        return self

    def solve(self, b: object, *, out: Out | None = None, **options: Unpack[Options]) -> Out:
        """Returns the solution x of L Lᴴ x = b.

        Parameters:
            b: The right-hand sides, as a vector or as the columns of a matrix.
            out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new
                array.
            **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
        """
        options.setdefault("runtime", self._runtime)
        return solve(self.matrix, b, assume="cholesky", triangle=self._triangle, out=out, **options)

    def inv(self, *, diagonal: bool = False, out: Out | None = None, **options: Unpack[Options]) -> Out:
        """Returns the inverse of L Lᴴ.

        Parameters:
            diagonal: Returns only the diagonal of the inverse, as a vector.
            out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new
                array.
            **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
        """
        options.setdefault("runtime", self._runtime)
        return inv(
            self.matrix, assume="cholesky", triangle=self._triangle, diagonal=diagonal, out=out, **options
        )


class LUFactor:
    """Factors a square matrix as a[permutation] = L U, and keeps the factors to solve many systems.

    The attribute `matrix` holds both factors, packed as in an `LUResult`, and stays within the runtime's
    budgets. `permutation` is an array of row numbers. By default the methods run under the runtime that made
    the factors.

    Parameters:
        a: The square matrix.
        **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
    """

    def __init__(self, a: object, **options: Unpack[Options]) -> None:
        self._runtime = options.setdefault("runtime", current())
        self.matrix, self.permutation = lu(a, out=Matrix(), **options)

    def solve(
        self, b: object, trans: int | str = 0, *, out: Out | None = None, **options: Unpack[Options]
    ) -> Out:
        """Returns the solution x of a x = b, where a is the matrix that was factored.

        Parameters:
            b: The right-hand sides, as a vector or as the columns of a matrix.
            trans: 0 or "N" solves with a, 1 or "T" with its transpose, and 2 or "C" with its conjugate
                transpose.
            out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new
                array.
            **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
        """
        options.setdefault("runtime", self._runtime)
        return solve(
            self.matrix, b, assume="lu", permutation=self.permutation, op_a=op_of(trans), out=out, **options
        )

    def inv(self, *, out: Out | None = None, **options: Unpack[Options]) -> Out:
        """Returns the inverse of the matrix that was factored.

        Parameters:
            out: An array, a tensor, a path or an empty `Matrix` to fill and return. The default is a new
                array.
            **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
        """
        options.setdefault("runtime", self._runtime)
        return inv(self.matrix, assume="lu", permutation=self.permutation, out=out, **options)
