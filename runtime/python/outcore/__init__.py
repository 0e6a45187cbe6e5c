"""Dense linear algebra on matrices larger than GPU memory, or than RAM."""

from ._core import version as __version__
from .calls import Options
from .errors import Error, InputError, InternalError, NumericalError, ResourceError, UsageError
from .linalg import (
    CholeskyFactor,
    EighResult,
    SlogdetResult,
    cholesky,
    convert,
    eigh,
    eigvalsh,
    gram,
    inv,
    matmul,
    power,
    slogdet,
    solve,
)
from .matrices import Matrix, from_function
from .matrices import open as open  # not in __all__, where it would hide the built-in
from .runtime import Runtime, last_report, plan

__all__ = [
    "CholeskyFactor",
    "EighResult",
    "Error",
    "InputError",
    "InternalError",
    "Matrix",
    "NumericalError",
    "Options",
    "ResourceError",
    "Runtime",
    "SlogdetResult",
    "UsageError",
    "__version__",
    "cholesky",
    "convert",
    "eigh",
    "eigvalsh",
    "from_function",
    "gram",
    "inv",
    "last_report",
    "matmul",
    "plan",
    "power",
    "slogdet",
    "solve",
]
