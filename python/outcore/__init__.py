"""Dense linear algebra on matrices larger than GPU memory, or than RAM."""

from ._core import version as __version__
from .calls import Options
from .cuda_search import add_package_folders as _add_package_folders
from .errors import (
    Error,
    GradientWarning,
    IllConditionedWarning,
    InputError,
    InputWarning,
    InternalError,
    NumericalError,
    ResourceError,
    ShapeError,
    UsageError,
)
from .factorizations import LUResult, QRResult, SVDResult, lstsq, lu, pinv, qr, svd, svdvals
from .factors import CholeskyFactor, LUFactor
from .files import open as open  # not in __all__, where it would hide the built-in
from .lazy import asmatrix, diag, kernel
from .linalg import (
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
    solve_triangular,
)
from .matrices import from_function
from .matrix import Matrix
from .reductions import norm, vdot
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
    "LUFactor",
    "LUResult",
    "Matrix",
    "NumericalError",
    "Options",
    "QRResult",
    "ResourceError",
    "Runtime",
    "SVDResult",
    "ShapeError",
    "SlogdetResult",
    "UsageError",
    "__version__",
    "asmatrix",
    "cholesky",
    "convert",
    "diag",
    "eigh",
    "eigvalsh",
    "from_function",
    "gram",
    "inv",
    "kernel",
    "last_report",
    "lstsq",
    "lu",
    "matmul",
    "norm",
    "pinv",
    "plan",
    "power",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "vdot",
]

_add_package_folders()
