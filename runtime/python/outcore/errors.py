"""What Outcore raises."""

import numpy as np


class Error(Exception):
    """The base of them all. The message gives the cause, the place and the way out."""


class InternalError(Error, RuntimeError):
    """A fault in Outcore or in a library under it."""


class UsageError(Error, ValueError):
    """The request makes no sense."""


class InputError(Error, ValueError):
    """Unreadable or invalid data: NaN, Inf, mismatched shapes, not Hermitian."""


class NumericalError(Error, np.linalg.LinAlgError):
    """Not positive definite, singular, an overflow or a failed check."""


class ResourceError(Error, MemoryError):
    """A budget, the disk or a GPU."""


class IllConditionedWarning(RuntimeWarning):
    """The matrix is singular to working precision, so the result may have no correct digit."""


# In the order of the library's ErrorKind.
BY_KIND = (InternalError, UsageError, InputError, NumericalError, ResourceError, KeyboardInterrupt)
