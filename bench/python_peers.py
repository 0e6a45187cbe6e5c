"""Times a peer that lives in Python, and prints the seconds. Imports are not timed."""

import ctypes
import importlib
import sys
import time


def torch_inverse(order: str) -> float:
    """cholesky and cholesky_inverse on a resident f32 matrix, after a warm-up."""
    torch = importlib.import_module("torch")
    for n in (4096, int(order)):
        a = torch.rand(n, n, device="cuda") - 0.5
        a = a + a.T
        a.diagonal().copy_(33 * torch.arange(1, n + 1))
        torch.cuda.synchronize()
        start = time.perf_counter()
        torch.cholesky_inverse(torch.linalg.cholesky(a))
        torch.cuda.synchronize()
    return time.perf_counter() - start


def scipy_cholesky(path: str) -> float:
    """numpy.load and SciPy as installed; a wheel brings its own OpenBLAS."""
    numpy, linalg = importlib.import_module("numpy"), importlib.import_module("scipy.linalg")
    start = time.perf_counter()
    linalg.cholesky(numpy.load(path), lower=True)
    return time.perf_counter() - start


def openblas_cholesky(path: str) -> float:
    """numpy.load, SciPy's check for NaN, and dpotrf in place in the OpenBLAS that Outcore uses."""
    numpy, openblas = importlib.import_module("numpy"), ctypes.CDLL("libopenblas.so.0")
    start = time.perf_counter()
    a = numpy.asarray_chkfinite(numpy.load(path))
    n, status = ctypes.c_int(len(a)), ctypes.c_int()
    openblas.dpotrf_(
        b"L", ctypes.byref(n), ctypes.c_void_p(a.ctypes.data), ctypes.byref(n), ctypes.byref(status)
    )
    if status.value != 0:
        raise RuntimeError(f"dpotrf gave status {status.value}")
    return time.perf_counter() - start


def numpy_values(path: str) -> float:
    """numpy.load and eigvalsh as installed."""
    numpy = importlib.import_module("numpy")
    start = time.perf_counter()
    numpy.linalg.eigvalsh(numpy.load(path))
    return time.perf_counter() - start


def openblas_values(path: str) -> float:
    """numpy.load, and the dsyevd that eigvalsh calls, in place in the OpenBLAS that Outcore uses."""
    numpy, openblas = importlib.import_module("numpy"), ctypes.CDLL("libopenblas.so.0")
    start = time.perf_counter()
    a = numpy.load(path)
    values, work, integers = numpy.empty(len(a)), numpy.empty(256 * len(a)), numpy.empty(len(a), "i4")
    status = ctypes.c_int()
    arguments = [
        ctypes.byref(ctypes.c_int(item)) if isinstance(item, int) else ctypes.c_void_p(item.ctypes.data)
        for item in (len(a), a, len(a), values, work, len(work), integers, len(integers))
    ]
    openblas.dsyevd_(b"N", b"L", *arguments, ctypes.byref(status))
    if status.value != 0:
        raise RuntimeError(f"dsyevd gave status {status.value}")
    return time.perf_counter() - start


def torch_lu(order: str) -> float:
    """LU of a random f64 matrix on the GPU, after a warm-up."""
    torch = importlib.import_module("torch")
    torch.backends.cuda.preferred_linalg_library("cusolver")
    for n in (2048, int(order)):
        a = torch.rand(n, n, device="cuda", dtype=torch.float64) - 0.5
        torch.cuda.synchronize()
        start = time.perf_counter()
        torch.linalg.lu_factor(a)
        torch.cuda.synchronize()
    return time.perf_counter() - start


def numpy_inverse(path: str) -> float:
    numpy = importlib.import_module("numpy")
    start = time.perf_counter()
    numpy.linalg.inv(numpy.load(path))
    return time.perf_counter() - start


def openblas_inverse(path: str) -> float:
    """numpy.load, and the dgesv on the identity that inv calls, in place in the OpenBLAS that Outcore
    uses."""
    numpy, openblas = importlib.import_module("numpy"), ctypes.CDLL("libopenblas.so.0")
    start = time.perf_counter()
    a = numpy.load(path)
    x, pivots, status = numpy.eye(len(a)), numpy.empty(len(a), "i4"), ctypes.c_int()
    n = ctypes.byref(ctypes.c_int(len(a)))
    a_data, x_data, pivot_data = (ctypes.c_void_p(array.ctypes.data) for array in (a, x, pivots))
    openblas.dgesv_(n, n, a_data, n, pivot_data, x_data, n, ctypes.byref(status))
    if status.value != 0:
        raise RuntimeError(f"dgesv gave status {status.value}")
    return time.perf_counter() - start


if __name__ == "__main__":
    print(globals()[sys.argv[1]](sys.argv[2]))
