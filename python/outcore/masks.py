"""NumPy's masked arrays. What lies under a mask is no entry, and must never be read as one."""

from collections.abc import Sequence

import numpy as np

from .errors import InputError, UsageError


def refuse_masked(value: object, name: str, triangle: object = None, corner: Sequence[int] = (0, 0)) -> None:
    """`value` is the block of `name` that starts at `corner`. If only one `triangle` is used, the other may
    be masked."""
    if isinstance(value, list | tuple):  # np.asarray drops the masks of a list's rows
        for index, row in enumerate(value):
            if isinstance(row, np.ma.MaskedArray) and row.ndim < 2:
                refuse_masked(np.reshape(row, (1, -1)), name, triangle, (corner[0] + index, corner[1]))
        return
    if not isinstance(value, np.ma.MaskedArray) or value.ndim not in (1, 2) or value.dtype.names:
        return
    mask = value.mask
    if not np.any(mask):
        return
    rows = np.reshape(mask, (len(value), -1))
    for index in np.flatnonzero(rows.any(axis=1)):
        row = corner[0] + index
        columns = corner[-1] * (value.ndim - 1) + np.flatnonzero(rows[index])
        if triangle is not None:
            columns = columns[columns <= row if triangle == "lower" else columns >= row]
        if columns.size:
            raise InputError(
                f"{name} has a masked entry at row {row}, column {columns[0]}. A matrix needs every entry: "
                "give the masked ones a value with filled(value), or remove their rows with "
                "numpy.ma.compress_rows"
            )


def refuse_hard_mask(out: object) -> None:
    if isinstance(out, np.ma.MaskedArray) and out.hardmask and np.any(out.mask):
        raise UsageError(
            "out has a hard mask, which would hide part of the result: call out.soften_mask() first"
        )


def unmask(out: object) -> None:
    """Shows the entries of a result, as assigning them would."""
    if isinstance(out, np.ma.MaskedArray) and np.any(out.mask):
        out.mask = False
