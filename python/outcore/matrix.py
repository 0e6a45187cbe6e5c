"""`Matrix`, a value that need not fit in memory. The modules that do its work import it, so it imports them
only when a method is called."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from .buffers import DTYPES, Array, Store
from .errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .calls import Options

_Step = Callable[..., _core.Matrix]
_LAZY_UFUNCS: dict[object, _Step] = {
    np.add: _core.add,
    np.subtract: _core.subtract,
    np.multiply: _core.multiply,
    np.divide: _core.divide,
}


def _lazily(step: _Step, *operands: object) -> Matrix:
    from .lazy import apply

    return apply(step, *operands)


def _product(a: object, b: object) -> Any:
    from .reductions import product

    return product(a, b)


class Matrix:
    """A matrix or a vector that need not fit in memory. Every function of Outcore takes one as an input.

    Arithmetic and slices follow NumPy's rules, and are lazy: they return a formula, whose entries are
    computed block by block by the function that reads it. `@`, `sum`, `mean`, `diagonal` and `trace` compute
    at once. `numpy.asarray` copies any `Matrix` into an array.

    `asmatrix`, `open`, `from_function` and `kernel` each make one. `Matrix()` makes an empty one, to pass as
    `out`: it receives the result, which then stays in RAM or on disk within the runtime's budgets.
    """

    def __init__(self) -> None:
        self._native: _core.Matrix | None = None
        # These keep the caller's memory alive, and show what it overlaps.
        self._stores: tuple[Store, ...] = ()

    @classmethod
    def _of(cls, native: _core.Matrix, stores: Iterable[Store] = ()) -> Matrix:
        matrix = cls()
        matrix._native, matrix._stores = native, tuple(dict.fromkeys(stores))
        return matrix

    def _open(self) -> _core.Matrix:
        if self._native is None:
            raise UsageError("this Matrix is empty: it has not been the out of any call")
        return self._native

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and columns, or the length of a vector, as a tuple."""
        return tuple(self._open().shape)

    @property
    def ndim(self) -> int:
        """The number of dimensions: 2 for a matrix, and 1 for a vector."""
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type in which it is computed by default: float32, float64, complex64 or complex128."""
        return DTYPES[self._open().dtype]

    @property
    def is_hermitian(self) -> bool:
        """Whether it is Hermitian by construction. A function then reads one triangle, and does not compare
        it with the other."""
        return self._open().is_hermitian

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return "Matrix()" if self._native is None else f"<outcore.Matrix {self.shape} {self.dtype}>"

    @property
    def T(self) -> Matrix:
        """The transpose, as a lazy `Matrix`."""
        return _lazily(_core.transpose, self)

    @property
    def H(self) -> Matrix:
        """The conjugate transpose, as a lazy `Matrix`."""
        return self.conj().T

    def conj(self) -> Matrix:
        """Returns the complex conjugate, as a lazy `Matrix`."""
        return _lazily(_core.conjugated, self)

    def __getitem__(self, key: object) -> Any:
        from .lazy import index

        return index(self, key)

    def __abs__(self) -> Matrix:
        return _lazily(_core.absolute, self)

    def __neg__(self) -> Matrix:
        return -1 * self

    def __pos__(self) -> Matrix:
        return self

    def __add__(self, other: object) -> Matrix:
        return _lazily(_core.add, self, other)

    def __radd__(self, other: object) -> Matrix:
        return _lazily(_core.add, other, self)

    def __sub__(self, other: object) -> Matrix:
        return _lazily(_core.subtract, self, other)

    def __rsub__(self, other: object) -> Matrix:
        return _lazily(_core.subtract, other, self)

    def __mul__(self, other: object) -> Matrix:
        return _lazily(_core.multiply, self, other)

    def __rmul__(self, other: object) -> Matrix:
        return _lazily(_core.multiply, other, self)

    def __truediv__(self, other: object) -> Matrix:
        return _lazily(_core.divide, self, other)

    def __rtruediv__(self, other: object) -> Matrix:
        return _lazily(_core.divide, other, self)

    def __matmul__(self, other: object) -> Any:
        return _product(self, other)

    def __rmatmul__(self, other: object) -> Any:
        return _product(other, self)

    def diagonal(self, offset: int = 0, **options: Unpack[Options]) -> Array:
        """Returns a diagonal, as a NumPy array.

        Parameters:
            offset: 0 is the main diagonal. A positive offset is above it, and a negative one below.
            **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
        """
        from .lazy import diag
        from .linalg import convert

        return convert(diag(self[max(-offset, 0) :, max(offset, 0) :]), **options)

    def trace(self, offset: int = 0, **options: Unpack[Options]) -> Any:
        """Returns the sum of a diagonal, added up in double precision.

        Parameters:
            offset: 0 is the main diagonal. A positive offset is above it, and a negative one below.
            **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
        """
        diagonal = self.diagonal(offset, **options)
        return diagonal.dtype.type(diagonal.sum(dtype=np.promote_types(diagonal.dtype, np.float64)))

    def sum(
        self, axis: int | None = None, *, keepdims: bool = False, out: None = None, **options: Unpack[Options]
    ) -> Any:
        """Returns sums of the entries, added up in double precision, as a NumPy array or number.

        Parameters:
            axis: 0 gives the sum of each column, 1 that of each row, and None that of all entries.
            keepdims: Keeps the reduced axes, with length 1.
            out: Must be None. It is there because `numpy.sum` passes it.
            **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
        """
        from .reductions import sums

        return sums(self, axis, keepdims, out, options, is_mean=False)

    def mean(
        self, axis: int | None = None, *, keepdims: bool = False, out: None = None, **options: Unpack[Options]
    ) -> Any:
        """Returns means of the entries, added up in double precision, as a NumPy array or number.

        Parameters:
            axis: 0 gives the mean of each column, 1 that of each row, and None that of all entries.
            keepdims: Keeps the reduced axes, with length 1.
            out: Must be None. It is there because `numpy.mean` passes it.
            **options: Those of `outcore.Options`, such as `dtype`, `verify` and `runtime`.
        """
        from .reductions import sums

        return sums(self, axis, keepdims, out, options, is_mean=True)

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> Array:
        from .linalg import convert

        if copy is False:
            raise ValueError("a Matrix cannot become an array without a copy")
        return np.asarray(convert(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: object, **keywords: Any) -> Any:
        """Arithmetic with an array on the left stays lazy. Any other function of NumPy gets an array."""
        is_plain = method == "__call__" and not keywords
        if is_plain and ufunc in _LAZY_UFUNCS:
            return _lazily(_LAZY_UFUNCS[ufunc], *operands)
        if is_plain and ufunc is np.matmul:
            return _product(*operands)
        if any(isinstance(result, Matrix) for result in keywords.get("out", ())):
            return NotImplemented
        arrays = (np.asarray(value) if isinstance(value, Matrix) else value for value in operands)
        return getattr(ufunc, method)(*arrays, **keywords)
