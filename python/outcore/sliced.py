"""Objects that give their entries by slicing: HDF5 datasets, Zarr and Dask arrays, and sparse matrices."""

import threading
from numbers import Integral
from typing import Any

import numpy as np

from .buffers import check_dimensions
from .errors import InputError
from .masks import refuse_masked
from .matrices import from_function
from .matrix import Matrix


def is_sparse(value: object) -> bool:
    return hasattr(value, "tocsr")


def can_slice(value: object) -> bool:
    return all(hasattr(value, part) for part in ("shape", "dtype")) and (
        hasattr(value, "__getitem__") or is_sparse(value)
    )


def _chunks_of(value: Any) -> list[int] | None:
    """Zarr and h5py give a length for each axis, and Dask gives those of all its chunks along it."""
    chunks = getattr(value, "chunks", None)
    if not isinstance(chunks, tuple | list) or len(chunks) != len(value.shape):
        return None
    lengths = [max(axis, default=1) if isinstance(axis, tuple | list) else axis for axis in chunks]
    return (
        [max(int(length), 1) for length in lengths]
        if all(isinstance(length, Integral) for length in lengths)
        else None
    )


def _compressed(value: Any) -> Any:
    """Only two sparse formats slice quickly, and some not at all. The copy holds just the stored entries."""
    if len(value.shape) == 1:
        value = value.tocoo().reshape((value.shape[0], 1))
    return value if getattr(value, "format", None) in ("csr", "csc") else value.tocsr()


def from_slices(value: Any, name: str, triangle: object = None) -> Matrix:
    """`value` need not be thread-safe. Outside `triangle`, if there is one, its entries may be masked."""
    check_dimensions(value.shape, name)
    if any(extent != extent for extent in value.shape):
        raise InputError(f"{name} does not know its shape yet: call compute_chunk_sizes() on it first")
    source = _compressed(value) if is_sparse(value) else value
    lock = threading.Lock()

    def block(*place: slice) -> Any:
        with lock:
            part = source[place if len(place) == 2 else place[0]]
            if hasattr(part, "compute"):  # np.asarray would compute it too, but drop its mask
                part = part.compute()
        if hasattr(part, "toarray"):
            return part.toarray().reshape([axis.stop - axis.start for axis in place])
        if hasattr(part, "todense"):
            return part.todense()
        refuse_masked(part, name, triangle, [axis.start for axis in place])
        return part.data if isinstance(part, np.ma.MaskedArray) else part

    return from_function(block, value.shape, value.dtype, chunks=_chunks_of(value), name=name)
