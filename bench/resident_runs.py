#!/usr/bin/env python3
"""Times work whose data stays on the GPU beside PyTorch, in this process, and prints the figures as JSON."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import outcore
import outcore.torch

Figures = dict[str, Any]


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median, after a warm-up unless there is only one run."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[-repeats:])


def definite(n: int, dtype: torch.dtype) -> torch.Tensor:
    """A kernel matrix, whose entries are neither equal nor dominated by the diagonal."""
    points = torch.rand(n, 8, dtype=dtype, device="cuda")
    a = torch.empty(n, n, dtype=dtype, device="cuda")
    outcore.convert(outcore.kernel(points, kind="matern32", lengthscale=0.7), out=a)
    a.diagonal().add_(0.1)
    return a


def link_share(a: torch.Tensor) -> float:
    moved = outcore.last_report()["bytes"]
    return float(moved["to_gpu"] + moved["from_gpu"]) / int(a.nbytes)


def tensors(order: str, type_name: str) -> Figures:
    """For each function: our seconds, PyTorch's, and the share of the matrix that crossed the link."""
    a = definite(int(order), getattr(torch, type_name))
    pairs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "Cholesky": (lambda: outcore.torch.cholesky(a), lambda: torch.linalg.cholesky(a)),
        "SPD inverse": (
            lambda: outcore.torch.inv(a, assume="spd"),
            lambda: torch.cholesky_inverse(torch.linalg.cholesky(a)),
        ),
        "product": (lambda: outcore.torch.matmul(a, a), lambda: a @ a),
    }
    repeats = 9 if len(a) < 10_000 else 3
    return {
        name: (seconds(ours, repeats), seconds(peer, repeats), link_share(a))
        for name, (ours, peer) in pairs.items()
    }


def in_place(order: str) -> Figures:
    a = definite(int(order), torch.float32)
    peer = seconds(lambda: torch.linalg.cholesky(a), 2)
    probe = torch.rand(len(a), device="cuda")
    expected = a @ probe
    warm_up = a[:12288, :12288].clone()
    outcore.torch.cholesky(warm_up, out=warm_up)
    ours = seconds(lambda: outcore.torch.cholesky(a, out=a), 1)
    error = (a @ (a.T @ probe) - expected).norm() / expected.norm()
    return {
        "ours": ours,
        "peer": peer,
        "gpu": outcore.last_report()["peak"]["gpu"],
        "link": link_share(a),
        "error": float(error),
    }


def kept_solve(order: str) -> Figures:
    a = definite(int(order), torch.float64)
    b = np.ones(len(a))
    factor = outcore.CholeskyFactor(a, runtime=outcore.Runtime(keep_on_gpu=True))
    ours = seconds(lambda: factor.solve(b))
    error = np.abs((a @ torch.from_numpy(factor.solve(b)).cuda()).cpu().numpy() - b).max()
    theirs, column = torch.linalg.cholesky(a), torch.from_numpy(b).cuda()[:, None]
    return {
        "ours": ours,
        "peer": seconds(lambda: torch.cholesky_solve(column, theirs)),
        "error": float(error),
    }


def gaussian_process(order: str) -> Figures:
    """The likelihood and its gradient as in examples/gaussian_process.py, beside the bare factorizations."""
    n, noise = int(order), 0.01
    x = np.random.default_rng(0).random((n, 8))
    y = np.sin(x.sum(axis=1))
    settings: dict[str, Any] = {"kind": "matern32", "lengthscale": 0.7}
    k = outcore.kernel(x, **settings)

    def likelihood() -> None:
        outcore.solve(1.5 * k, y, assume="spd", jitter=noise)

    def gradient() -> None:
        inverse = outcore.inv(1.5 * k, assume="spd", jitter=noise, out=outcore.Matrix())
        slope, alpha = outcore.kernel(x, derivative=True, **settings), inverse @ y
        inverse.trace(), outcore.vdot(inverse, slope), alpha @ (slope @ alpha)

    with outcore.Runtime(gpu_memory="16GiB"):
        outcore.cholesky("gen:spd:8192")
        return {"likelihood": seconds(likelihood, 1), "gradient": seconds(gradient, 1)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
