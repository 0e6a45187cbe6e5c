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
    """a + jitter I = L Lᴴ. `matrix` is L, and `logdet` is the logarithm of the determinant."""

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
        """Takes a factor that exists already, such as a file, and reads only its diagonal now. The other
        triangle must be zero, unless `triangle` names the one to use."""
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
        options.setdefault("runtime", self._runtime)
        return solve(self.matrix, b, assume="cholesky", triangle=self._triangle, out=out, **options)

    def inv(self, *, diagonal: bool = False, out: Out | None = None, **options: Unpack[Options]) -> Out:
        options.setdefault("runtime", self._runtime)
        return inv(
            self.matrix, assume="cholesky", triangle=self._triangle, diagonal=diagonal, out=out, **options
        )


class LUFactor:
    """a[permutation] = L U. `matrix` holds both factors, as LAPACK packs them."""

    def __init__(self, a: object, **options: Unpack[Options]) -> None:
        self._runtime = options.setdefault("runtime", current())
        self.matrix, self.permutation = lu(a, out=Matrix(), **options)

    def solve(
        self, b: object, trans: int | str = 0, *, out: Out | None = None, **options: Unpack[Options]
    ) -> Out:
        """`trans` is SciPy's: "T" solves with the transpose, and "C" with the adjoint."""
        options.setdefault("runtime", self._runtime)
        return solve(
            self.matrix, b, assume="lu", permutation=self.permutation, op_a=op_of(trans), out=out, **options
        )

    def inv(self, *, out: Out | None = None, **options: Unpack[Options]) -> Out:
        options.setdefault("runtime", self._runtime)
        return inv(self.matrix, assume="lu", permutation=self.permutation, out=out, **options)
