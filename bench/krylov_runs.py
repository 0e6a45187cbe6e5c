#!/usr/bin/env python3
"""Times the largest eigenpairs of a kernel matrix, in this process, and prints the figures as JSON."""

import importlib
import json
import sys
import time

import numpy as np

import outcore


def matern(order: str) -> outcore.Matrix:
    points = np.random.default_rng(0).random((int(order), 8))
    k: outcore.Matrix = outcore.kernel(points, kind="matern32", lengthscale=0.7)
    return k


def top_pairs(order: str, count: str) -> dict[str, float]:
    k = matern(order)
    with outcore.Runtime(gpu_memory="32GiB"):
        outcore.cholesky("gen:spd:8192")
        start = time.perf_counter()
        w, v = outcore.eigh(k, largest=int(count))
        seconds = time.perf_counter() - start
        passes = outcore.last_report()["result"]["passes"]
        residual = np.linalg.norm(outcore.matmul(k, v) - v * w, axis=0).max() / w[-1]
    return {"seconds": seconds, "passes": passes, "residual": float(residual)}


def eigsh(order: str, count: str) -> float:
    cupy, sparse = map(importlib.import_module, ("cupy", "cupyx.scipy.sparse.linalg"))
    a = outcore.convert(matern(order), out=cupy.empty((int(order), int(order))))
    # CuPy's tolerance is absolute, and its default of ε is out of reach for a matrix of this norm.
    tolerance = 1e-10 * float(a.sum()) / int(order)
    sparse.eigsh(a[:500, :500].copy(), k=5, which="LA", tol=tolerance)
    start = time.perf_counter()
    sparse.eigsh(a, k=int(count), which="LA", tol=tolerance)[0].get()
    return time.perf_counter() - start


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
