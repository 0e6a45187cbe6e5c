"""What Outcore raises."""

import inspect
import warnings

import numpy as np


class Error(Exception):
    """The base of them all. The message gives the cause, the place and the way out."""


class InternalError(Error, RuntimeError):
    """A fault in Outcore or in a library under it."""


class UsageError(Error, ValueError):
    """The request makes no sense."""


class InputError(Error, ValueError):
    """Unreadable or invalid data: NaN, Inf, mismatched shapes, not Hermitian."""


class ShapeError(InputError, np.linalg.LinAlgError):
    """An array is not square, for which NumPy raises LinAlgError."""


class NumericalError(Error, np.linalg.LinAlgError):
    """Not positive definite, singular, an overflow or a failed check."""


class ResourceError(Error, MemoryError):
    """A budget, the disk or a GPU."""


class IllConditionedWarning(RuntimeWarning):
    """The result may be inaccurate: the matrix is nearly singular, its entries grew, or data underflows."""


class InputWarning(UserWarning):
    """A file could also be read in another way. The message names the option that settles it."""


class GradientWarning(UserWarning):
    """A tensor requires a gradient, and none will flow through the result."""


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the line that called Outcore, however deep in the package this is."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


# In the order of the library's ErrorKind.
BY_KIND = (InternalError, UsageError, InputError, NumericalError, ResourceError, KeyboardInterrupt)
