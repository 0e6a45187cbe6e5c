"""Inputs that are paths. The library reads most formats, and Zarr and PyTorch read their own."""

import importlib
import json
import os
import pickle
import zipfile
from pathlib import Path
from typing import Any

from . import _core
from .buffers import Store, of_tensor
from .errors import InputError, InputWarning, warn
from .matrices import settings_of
from .matrix import Matrix
from .sliced import from_slices

_ZARR_DESCRIPTIONS = ("zarr.json", ".zarray", ".zgroup")
_MOST_SHOWN = 20


def open(name: str | os.PathLike[str], **options: object) -> Matrix:
    """Returns the matrix in a file, whose entries are read only when a function needs them.

    Parameters:
        name: A path, which may end in `:NAME` if the file holds several arrays.
        **options: The command line's options for text and raw binary files, with _ for -, such as `header`.
    """
    if (matrix := open_by_package(name)) is not None:
        return matrix
    matrix = Matrix._of(_core.Matrix.open(name, settings_of(options)), [Store(file=os.fspath(name))])
    for doubt in matrix._open().warnings:
        warn(doubt, InputWarning)
    return matrix


def open_by_package(path: str | os.PathLike[str]) -> Matrix | None:
    """Returns None unless the path leads to a Zarr store or to a file of PyTorch's."""
    name = os.fspath(path)
    # The whole name comes first, since a colon may also be part of a file's or a folder's name.
    for end in (len(name), *(at for at, character in enumerate(name) if character == ":")):
        file, item = Path(name[:end]), name[end + 1 :]
        if end > 0 and _zarr_description(file) is not None:
            return _open_zarr(file, item, name)
        if file.suffix.lower() in (".pt", ".pth") and os.path.isfile(file):
            return _open_tensor(file, item, name)
    return None


def _import(package: str, name: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise InputError(
            f"reading {name} needs the package {package}: run `pip install {package}`"
        ) from error


def _choose(file: Path, item: str, shapes: dict[str, tuple[int, ...]]) -> str:
    """Without an item, the choice is the only matrix, or if there is none the only vector."""
    if item in shapes:
        return item
    matrices, vectors = ([key for key, shape in shapes.items() if len(shape) == ndim] for ndim in (2, 1))
    choices = matrices or vectors or list(shapes)
    if not item and len(choices) == 1:
        return choices[0]
    listed = ", ".join(f"{key} ({' x '.join(map(str, shapes[key]))})" for key in choices[:_MOST_SHOWN])
    listed += f" and {len(choices) - _MOST_SHOWN} more" * (len(choices) > _MOST_SHOWN)
    if item or not choices:
        raise InputError(f"{file} has no array{f' named {item!r}' * bool(item)}. It holds {listed or 'none'}")
    raise InputError(f"{file} holds several arrays: {listed}. Choose one, as in {file}:{choices[0]}")


def _zarr_description(folder: Path) -> Path | None:
    return next((folder / name for name in _ZARR_DESCRIPTIONS if os.path.isfile(folder / name)), None)


def _zarr_arrays(folder: Path, prefix: str = "") -> dict[str, Any]:
    """Returns the description of each array by its path, without decoding any chunk."""
    if (file := _zarr_description(folder)) is None:
        return {}
    try:
        description = dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged: {error}. Copy or save the store again") from error
    if "shape" in description:
        return {prefix.rstrip("/"): description}
    children = sorted(child for child in folder.iterdir() if not child.is_symlink())
    return {
        key: array
        for child in children
        for key, array in _zarr_arrays(child, f"{prefix}{child.name}/").items()
    }


def _open_zarr(folder: Path, item: str, name: str) -> Matrix:
    zarr = _import("zarr", name)
    item = item.strip("/")
    arrays = _zarr_arrays(folder)
    chosen = _choose(folder, item, {key: tuple(array["shape"]) for key, array in arrays.items()})
    codecs = [arrays[chosen].get(key) for key in ("filters", "compressor", "codecs")]
    if "pickle" in json.dumps(codecs).lower():
        raise InputError(
            f"{name} stores its chunks as pickles, which could run code. Save it as plain numbers"
        )
    return from_slices(zarr.open_array(os.fspath((folder / chosen).absolute()), mode="r"), name)


def _tensors_in(value: Any, torch: Any, prefix: str = "") -> dict[str, Any]:
    """The keys of nested dictionaries and the places in lists are joined by dots."""
    if isinstance(value, torch.Tensor):
        return {prefix.removesuffix("."): value}
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list | tuple)
        else ()
    )
    return {
        path: tensor
        for key, part in items
        for path, tensor in _tensors_in(part, torch, f"{prefix}{key}.").items()
    }


def _open_tensor(file: Path, item: str, name: str) -> Matrix:
    """The file is mapped into memory, and the restricted reader builds only tensors and containers."""
    torch = _import("torch", name)
    if not zipfile.is_zipfile(file):
        raise InputError(
            f"{file} is truncated, or is not in the format of PyTorch 1.6 and later. Copy or save it again"
        )
    try:
        contents = torch.load(os.fspath(file), map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{file} holds objects other than tensors, and loading those could run code. "
            "Save only the tensors, as with torch.save(model.state_dict(), ...)"
        ) from error
    except RuntimeError as error:
        raise InputError(f"{file} is damaged, or was not written by torch.save: {error}") from error
    tensors = _tensors_in(contents, torch)
    tensor = tensors[_choose(file, item, {key: tuple(found.shape) for key, found in tensors.items()})]
    buffer = of_tensor(tensor.detach(), name, is_input=True, stream=None)
    return Matrix._of(_core.Matrix.from_view(buffer.view, name), [Store(buffer)])
