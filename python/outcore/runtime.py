"""Budgets, and which of them a call runs under."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ParamSpec

from . import _core
from .errors import UsageError
from .matrices import settings_of

if TYPE_CHECKING:
    from typing_extensions import Self

P = ParamSpec("P")


class Runtime:
    """Budgets for the calls inside its `with` block, or that name it as `runtime`. Sizes are bytes, or
    text such as "4GiB". What is left out comes from the machine. With `keep_on_gpu`, a result in a `Matrix`
    stays within the GPU's budget between calls."""

    def __init__(
        self,
        *,
        gpu_memory: int | str | None = None,
        host_memory: int | str | None = None,
        scratch: str | os.PathLike[str] | None = None,
        gpus: int | None = None,
        cpus: int | None = None,
        tile: int | None = None,
        keep_on_gpu: bool = False,
    ) -> None:
        limits = {
            "gpu_memory": gpu_memory,
            "host_memory": host_memory,
            "scratch": scratch,
            "gpus": gpus,
            "cpus": cpus,
            "tile": tile,
            "keep_on_gpu": keep_on_gpu,
        }
        self._native = _core.Runtime(settings_of(limits))

    def __enter__(self) -> Self:
        entry = object()
        _entered_here.set((*_entered_here.get(), (entry, self)))
        _entered_anywhere[entry] = self
        return self

    def __exit__(self, *exception: object) -> None:
        *outer, (entry, _) = _entered_here.get()
        _entered_here.set(tuple(outer))
        del _entered_anywhere[entry]


_entered_here: ContextVar[tuple[tuple[object, Runtime], ...]] = ContextVar("entered", default=())
_entered_anywhere: dict[object, Runtime] = {}
_default = Runtime()
planning: ContextVar[bool] = ContextVar("planning", default=False)
latest = threading.local()


def current() -> Runtime:
    """A thread that a `with` block starts has entered nothing itself, and should still keep to the
    budgets."""
    entries = _entered_here.get() or list(_entered_anywhere.items())
    return entries[-1][1] if entries else _default


def last_report() -> dict[str, Any]:
    """The report of this thread's latest call that succeeded, as on the command line, and its `notes`."""
    if not hasattr(latest, "report"):
        raise UsageError("this thread has not completed a call yet")
    return {**json.loads(latest.report), "notes": latest.notes}


class Planned(Exception):
    """Ends a call at its plan."""


def plan(function: Callable[P, object], /, *arguments: P.args, **options: P.kwargs) -> dict[str, Any]:
    """The report that `function(*arguments, **options)` would give, without running it: tile, peaks,
    traffic."""
    token = planning.set(True)
    try:
        function(*arguments, **options)
    except Planned:
        return last_report()
    finally:
        planning.reset(token)
    raise UsageError(f"{function} does not call Outcore")
