"""What Outcore raises."""

import inspect
import warnings

import numpy as np


class Error(Exception):
    """The base class of Outcore's exceptions. The message says what failed, where, and what to do."""


class InternalError(Error, RuntimeError):
    """Outcore, or a library that it calls, is at fault."""


class UsageError(Error, ValueError):
    """An option has an invalid value, or cannot be combined with another."""


class InputError(Error, ValueError):
    """An input is unreadable or invalid: it has NaN, Inf or the wrong shape, or is not Hermitian."""


class ShapeError(InputError, np.linalg.LinAlgError):
    """A matrix must be square, and is not. This is also a LinAlgError, which NumPy raises in that case."""


class NumericalError(Error, np.linalg.LinAlgError):
    """The matrix is singular or not positive definite, the result overflows, or `verify` has failed."""


class ResourceError(Error, MemoryError):
    """A memory budget or the disk is too small, or a GPU that was demanded cannot be used."""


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
