"""Arrays of more than two dimensions are stacks of matrices, as in NumPy. Each matrix gets a call of its
own."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from .errors import Error, InputError, ShapeError, UsageError

Function = TypeVar("Function", bound=Callable[..., Any])


def as_stack(value: Any) -> Any:
    """Something with a shape that can be indexed, or None if `value` has at most two dimensions."""
    depth, inner = 0, value
    while isinstance(inner, list | tuple) and inner:
        depth, inner = depth + 1, inner[0]
    if depth + len(getattr(inner, "shape", ())) <= 2:
        return None
    if depth == 0:
        return value
    has_masks = any(isinstance(part, np.ma.MaskedArray) for part in value)
    return np.ma.stack(value) if has_masks else np.asarray(value)


def _member(stack: Any, place: tuple[int, ...]) -> Any:
    """The matrix that broadcasting puts at `place`."""
    extents = stack.shape[:-2]
    return stack[
        tuple(0 if extent == 1 else at for extent, at in zip(extents, place[-len(extents) :], strict=True))
    ]


def _place_in(out: Any, leading: tuple[int, ...], place: tuple[int, ...]) -> Any:
    if isinstance(out, tuple):
        return tuple(_place_in(part, leading, place) for part in out)
    if out is not None and (not hasattr(out, "__dlpack__") or tuple(out.shape[: len(leading)]) != leading):
        raise UsageError(f"for a stack, out must be an array or a tensor whose shape starts with {leading}")
    return None if out is None else out[place]


def _stand_in(stack: Any) -> Any:
    """A valid matrix, from which the results of an empty stack get their shapes and types."""
    return np.eye(stack.shape[-2], stack.shape[-1], dtype=str(stack.dtype).removeprefix("torch."))


def _call_each(function: Callable[..., Any], call: inspect.BoundArguments, stacks: dict[str, Any]) -> Any:
    try:
        leading = np.broadcast_shapes(*(tuple(stack.shape[:-2]) for stack in stacks.values()))
    except ValueError:
        shapes = " and ".join(f"{name} is {tuple(stack.shape)}" for name, stack in stacks.items())
        raise InputError(f"the stacks do not match: {shapes}") from None
    out = call.arguments.pop("out", None)

    def call_on(members: dict[str, Any]) -> tuple[Any, tuple[Any, ...]]:
        call.arguments.update(members)
        result = function(*call.args, **call.kwargs)
        return result, result if isinstance(result, tuple) else (result,)

    def allocate(parts: tuple[Any, ...]) -> list[Any]:
        given = out if isinstance(out, tuple) else (out, *[None] * (len(parts) - 1))
        return [
            np.empty(leading + part.shape, part.dtype) if whole is None else whole
            for part, whole in zip(parts, given, strict=True)
        ]

    wholes = None
    if 0 in leading:
        result, parts = call_on({name: _stand_in(stack) for name, stack in stacks.items()})
        wholes = allocate(parts)
    for place in np.ndindex(leading):
        targets = None if out is None else _place_in(out, leading, place)
        members = {name: _member(stack, place) for name, stack in stacks.items()}
        try:
            result, parts = call_on(members if out is None else {**members, "out": targets})
        except Error as error:
            raise type(error)(f"at index {place} of the stack: {error}") from None
        wholes = wholes or allocate(parts)
        for whole, part in zip(wholes, parts, strict=True):
            if whole is not out and not (isinstance(out, tuple) and any(whole is given for given in out)):
                if part.shape != whole[place].shape:
                    raise InputError(
                        f"at index {place} of the stack, a result has the shape {part.shape}, and the first "
                        f"had {whole[place].shape}: call the function for each matrix"
                    )
                whole[place] = part
    assert wholes is not None
    return type(result)(*wholes) if isinstance(result, tuple) else wholes[0]


def over_stacks(*names: str, square: bool = False) -> Callable[[Function], Function]:
    """Lets the function's leading arguments, of these names, be stacks. With `square`, the first must be."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            given = {name: keywords[name] for name in names if name in keywords} | dict(
                zip(names, arguments, strict=False)
            )
            stacks = {name: stack for name, value in given.items() if (stack := as_stack(value)) is not None}
            try:
                if stacks:
                    return _call_each(function, signature.bind(*arguments, **keywords), stacks)
                return function(*arguments, **keywords)
            except InputError as error:
                shape = getattr(given[names[0]], "shape", (0, 0))
                if square and (len(shape) < 2 or shape[-1] != shape[-2]):
                    raise ShapeError(str(error)) from None
                raise

        return cast("Function", wrapper)

    return decorate
