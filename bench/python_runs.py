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
    values_of: Callable[..., object] = outcore.eigvalsh
    times = {}
    with outcore.Runtime(gpus=1):
        for order in orders:
            action: Callable[[], object] = partial(values_of, outcore.convert(f"gen:symmetric:{order}"), "L")
            action()
            times[order] = seconds(action, 3)
    return dict(times)


def tall_svd(rows: str) -> dict[str, object]:
    """From one NumPy array to new ones, after a small call has started each library."""
    torch = importlib.import_module("torch")
    a = outcore.convert(f"gen:random:{rows}x300", dtype="f32")
    kept: list[object] = []

    def peer(matrix: object) -> None:
        kept.extend(
            part.cpu() for part in torch.linalg.svd(torch.from_numpy(matrix).cuda(), full_matrices=False)
        )

    with outcore.Runtime(gpu_memory="1GiB"):
        outcore.svd(a[:50_000])
        ours = seconds(lambda: kept.append(outcore.svd(a)))
    print(outcore.last_report(), file=sys.stderr)
    peer(a[:50_000])
    return {"ours": ours, "peer": seconds(lambda: peer(a)), "peer_gpu": torch.cuda.max_memory_allocated()}


def small_general(*orders: str) -> dict[str, object]:
    """For each order, Outcore's time and the faster peer's. The pauses let the last library's threads go
    idle."""
    torch = importlib.import_module("torch")

    def on_gpu(name: str, *arrays: object, **options: object) -> object:
        result = getattr(torch.linalg, name)(*(torch.from_numpy(x).cuda() for x in arrays), **options)
        return [part.cpu() for part in (result if isinstance(result, tuple) else [result])]

    def settled(action: Callable[[], object]) -> float:
        time.sleep(0.2)
        action()
        return seconds(action, 3)

    outcore.inv("gen:random:2048")
    times: dict[str, list[tuple[float, float]]] = {"svd": [], "solve": []}
    for order in orders:
        a, b = outcore.convert(f"gen:random:{order}"), outcore.convert(f"gen:random:{order}x1:1")
        for name, arrays, options in [("svd", [a], {"driver": "gesvd"}), ("solve", [a, b], {})]:
            peers = partial(getattr(np.linalg, name), *arrays), partial(on_gpu, name, *arrays, **options)
            times[name].append((settled(partial(getattr(outcore, name), *arrays)), min(map(settled, peers))))
    return dict(times)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
