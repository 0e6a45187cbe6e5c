"""Times the Python package, and its peer in the same process. Prints the figures as JSON."""

import importlib
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

import outcore


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def small_calls() -> dict[str, object]:
    a = outcore.convert("gen:spd:100")
    pairs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "cholesky": (lambda: outcore.cholesky(a), lambda: np.linalg.cholesky(a)),
        "inv": (lambda: outcore.inv(a, assume="spd"), lambda: np.linalg.inv(a)),
        "eigh": (lambda: outcore.eigh(a), lambda: np.linalg.eigh(a)),
        "matmul": (lambda: outcore.matmul(a, a), lambda: np.matmul(a, a)),
    }
    return {name: [seconds(action, 201) for action in pair] for name, pair in pairs.items()}


def peak_rss() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def inverse(order: str, host_memory: str) -> dict[str, object]:
    """From one NumPy array to a new one, after a small call has started each library."""
    with outcore.Runtime(host_memory=host_memory):
        outcore.inv("gen:spd:4096", assume="spd", out=outcore.Matrix())
        with open("/proc/self/statm") as status:
            idle = int(status.read().split()[1]) * resource.getpagesize()
        a = outcore.convert(f"gen:spd:{order}")
        kept: list[object] = []
        ours = seconds(lambda: kept.append(outcore.inv(a, assume="spd")))
    extra = peak_rss() - idle - 2 * a.nbytes
    report = outcore.last_report()
    kept.clear()

    torch = importlib.import_module("torch")

    def peer(matrix: object) -> None:
        kept.append(torch.cholesky_inverse(torch.linalg.cholesky(torch.from_numpy(matrix).cuda())).cpu())

    peer(a[:4096, :4096].copy())
    return {
        "ours": ours,
        "peer": seconds(lambda: peer(a)),
        "extra": extra,
        "report": report,
        "peer_gpu": torch.cuda.max_memory_allocated(),
    }


def eigenvalues(*orders: str) -> dict[str, object]:
    """From a NumPy array, in a started runtime."""
    times = {}
    with outcore.Runtime(gpus=1):
        for order in orders:
            action = partial(outcore.eigvalsh, outcore.convert(f"gen:symmetric:{order}"), "L")
            action()
            times[order] = seconds(action, 3)
    return dict(times)


if __name__ == "__main__":
    runs: dict[str, Callable[..., object]] = {
        run.__name__: run for run in (small_calls, inverse, eigenvalues)
    }
    print(json.dumps(runs[sys.argv[1]](*sys.argv[2:])))
