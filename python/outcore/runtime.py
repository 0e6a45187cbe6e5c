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
    """Limits on the memory and the processors that calls may use.

    They hold for the calls inside its `with` block, and for those that pass it as `runtime`. A size is a
    number of bytes, or text such as "4GiB".

    Parameters:
        gpu_memory: The most memory to use on each GPU. The default is 90% of what is free.
        host_memory: The most RAM to use. The default is 80% of what is available.
        scratch: The folder for the data that does not fit in RAM. The default is a temporary folder on disk.
        gpus: The exact number of GPUs to use, or 0 for none. The default depends on the size of the job.
        cpus: The number of cores to use. The default is all that the process may use.
        tile: The side of the square blocks into which matrices are cut. By default each call chooses it.
        keep_on_gpu: Keeps results that are held in a `Matrix` on the GPU between calls, within its budget.
    """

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
    """Returns the report of this thread's latest successful call, as a dictionary.

    It has the keys of the command line's JSON report, such as the times, the peaks of memory and `result`.
    The further key `notes` lists the remarks that the command would have printed.
    """
    if not hasattr(latest, "report"):
        raise UsageError("this thread has not completed a call yet")
    return {**json.loads(latest.report), "notes": latest.notes}


class Planned(Exception):
    """Ends a call at its plan."""


def plan(function: Callable[P, object], /, *arguments: P.args, **options: P.kwargs) -> dict[str, Any]:
    """Returns the report that a call would give, without running it.

    The report has the tile size, the peaks of memory and the amounts of data that would be moved.

    Parameters:
        function: A function of Outcore, such as `outcore.inv`.
        *arguments, **options: The arguments and the keywords of the call to plan.
    """
    token = planning.set(True)
    try:
        function(*arguments, **options)
    except Planned:
        return last_report()
    finally:
        planning.reset(token)
    raise UsageError(f"{function} does not call Outcore")
