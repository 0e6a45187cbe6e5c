"""Dense linear algebra on matrices larger than GPU memory, or than RAM."""

from ._core import version as __version__
from .calls import Options
from .errors import (
    Error,
    GradientWarning,
    IllConditionedWarning,
    InputError,
    InputWarning,
    InternalError,
    NumericalError,
    ResourceError,
    UsageError,
)
from .factorizations import LUResult, QRResult, SVDResult, lstsq, lu, pinv, qr, svd, svdvals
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
    "GradientWarning",
    "IllConditionedWarning",
    "InputError",
    "InputWarning",
    "InternalError",
    "LUResult",
    "Matrix",
    "NumericalError",
    "Options",
    "QRResult",
    "ResourceError",
    "Runtime",
    "SVDResult",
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
    "lstsq",
    "lu",
    "matmul",
    "pinv",
    "plan",
    "power",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
]
