"""Data that lies on a GPU is read, checked and written there. Without a GPU, the last test runs the others on
a simulated one, whose memory is the host's."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from test_lazy import random_expression

import outcore
from outcore import Matrix, asmatrix

pytestmark = pytest.mark.filterwarnings("error")


class SimulatedGpuArray:
    def __init__(self, array):
        self.array = array

    def get(self):
        return self.array.copy()

    def __getitem__(self, key):
        return SimulatedGpuArray(self.array[key])

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        cuda = 2  # This kind of device follows the tensor's address.
        ctypes.c_int32.from_address(address_in(capsule, b"dltensor") + 8).value = cuda
        return capsule


@pytest.fixture
def on_gpu(gpu):
    """Copies an array to the GPU, in its own order."""
    if "SIMULATED_GPUS" in os.environ:
        return lambda a: SimulatedGpuArray(a.copy(order="K"))
    cupy = pytest.importorskip("cupy")
    return lambda a: cupy.array(a, order="K")


def crossed():
    moved = outcore.last_report()["bytes"]
    return moved["to_gpu"] + moved["from_gpu"]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("n", "tile"), [(1, None), (63, 32), (65, 32), (300, None), (300, 128)])
def test_results_stay_on_the_gpu(on_gpu, definite, random, same, dtype, order, n, tile):
    spd, b = np.asarray(definite(n, dtype), order=order), random(n, n, dtype=dtype)
    a, lower = on_gpu(spd), np.linalg.cholesky(spd)
    cases = [
        (outcore.cholesky, [a], {}, lower),
        (outcore.cholesky, [a], {"upper": True, "triangle": "upper"}, lower.conj().T),
        (outcore.inv, [a], {"assume": "spd", "jitter": 2}, np.linalg.inv(spd + 2 * np.eye(n, dtype=dtype))),
        (outcore.matmul, [a, on_gpu(b)], {"op_b": "h"}, spd @ b.conj().T),
        (outcore.gram, [on_gpu(b)], {}, b.conj().T @ b),
        (outcore.solve, [on_gpu(lower), on_gpu(b)], {"assume": "lower"}, np.linalg.solve(lower, b)),
        (outcore.convert, [asmatrix(a).H - 1], {}, spd - 1),
    ]
    for function, inputs, options, expected in cases:
        out = on_gpu(np.full_like(spd, np.nan))
        function(*inputs, out=out, runtime=outcore.Runtime(gpus=1, tile=tile), **options)
        same(out.get(), expected)
        assert crossed() < (40 * n + 2000) * dtype.itemsize


@pytest.mark.parametrize("stored", ["float16", "float32", "int8", "uint16", "int64"])
def test_other_types_and_strides(on_gpu, stored):
    a = (np.arange(90 * 80).reshape(90, 80) % 101).astype(stored)
    found = outcore.convert(on_gpu(a)[::2, 3:], dtype="f64", runtime=outcore.Runtime(gpus=1, tile=32))
    np.testing.assert_array_equal(found, a[::2, 3:])
    assert outcore.last_report()["bytes"]["to_gpu"] == 0


@pytest.mark.parametrize("seed", range(25))
def test_random_expressions_of_both_memories(on_gpu, seed):
    generator = np.random.default_rng(seed)
    n = int(generator.integers(2, 70))
    lazy, value = random_expression(
        generator, (n, n), 3, lambda a: on_gpu(a) if generator.random() < 0.6 else a
    )
    shift = 2 * np.abs(value).sum() + 1
    with outcore.Runtime(gpus=1, tile=16, gpu_memory=int(generator.choice([290_000, 400_000, 10**7]))):
        np.testing.assert_allclose(np.asarray(lazy), value, atol=1e-12)
        lower = outcore.cholesky(lazy + lazy.T, jitter=shift)
    np.testing.assert_allclose(lower @ lower.T, value + value.T + shift * np.eye(n), atol=1e-13 * shift)


def test_a_kernel_matrix_does_not_cross_the_link(gpu, random):
    x, b = random(600, 2), random(600)
    k = 2 * outcore.kernel(x, kind="matern32") + outcore.diag(np.ones(600))
    found = outcore.solve(k, b, assume="spd", runtime=outcore.Runtime(gpus=1, tile=128))
    assert crossed() < 600 * 600
    np.testing.assert_allclose(k @ found, b, atol=1e-11)


@pytest.mark.parametrize("tile", [None, 32])
def test_the_gpu_checks_what_it_reads_and_writes(on_gpu, definite, tile):
    def factor(row, column, change):
        a = definite(70)
        a[row, column] += change
        return outcore.cholesky(on_gpu(a), out=on_gpu(a))

    with outcore.Runtime(gpus=1, tile=tile):
        factor(3, 60, 1e-12)
        with pytest.raises(outcore.InputError, match="not symmetric.* row 60, column 3"):
            factor(3, 60, 1e-6)
        with pytest.raises(outcore.InputError, match="NaN at row 3, column 60"):
            factor(3, 60, np.nan)
        with pytest.raises(outcore.NumericalError, match="order 41"):
            factor(40, 40, -1e3)
        scales = np.diag(np.where(np.arange(70) == 50, 1e200, 1))
        with pytest.raises(outcore.NumericalError, match="overflows f64 at row 50, column 50"):
            outcore.matmul(on_gpu(scales), on_gpu(scales), on_gpu(scales))
        with pytest.warns(outcore.IllConditionedWarning, match="underflows"):
            outcore.gram(on_gpu(1e-200 * np.eye(70)), out=on_gpu(scales))


def tight(dtype):
    """This budget holds about a third of a triangle of order 650."""
    return outcore.Runtime(gpus=1, tile=32, gpu_memory=(256 << 10) + 75 * 32 * 32 * dtype.itemsize)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("in_place", [True, False])
def test_a_matrix_beyond_the_budget_waits_in_its_own_buffer(on_gpu, definite, same, dtype, order, in_place):
    spd = np.asarray(definite(650, dtype), order=order)
    lower = np.linalg.cholesky(spd)
    for function, options, expected in [
        (outcore.cholesky, {}, lower),
        (outcore.cholesky, {"upper": True, "verify": True}, lower.conj().T),
        (outcore.inv, {"assume": "spd"}, np.linalg.inv(spd)),
    ]:
        a = on_gpu(spd)
        out = a if in_place else on_gpu(np.full_like(spd, np.nan))
        function(a, out=out, overwrite=in_place, runtime=tight(dtype), **options)
        same(out.get(), expected)
        report = outcore.last_report()
        assert report["peak"]["gpu"] <= report["budget"]["gpu"]
        assert options or report["bytes"]["from_gpu"] < spd.nbytes / 20


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("place", "error"), [((640, 640), outcore.NumericalError), ((5, 640), outcore.InputError)]
)
def test_a_failure_in_place_loses_nothing(on_gpu, definite, dtype, order, place, error):
    spd = np.asarray(definite(650, dtype), order=order)
    spd[place] = -1000
    a = on_gpu(spd)
    with pytest.raises(error):
        outcore.cholesky(a, out=a, overwrite=True, runtime=tight(dtype))
    np.testing.assert_array_equal(a.get(), spd)


@pytest.mark.parametrize("n", [255, 600])
def test_kept_results(gpu, definite, random, same, dtype, n):
    a, b = definite(n, dtype), random(n, dtype=dtype)
    with outcore.Runtime(gpus=1, keep_on_gpu=True, tile=200):
        factor = outcore.CholeskyFactor(a)
        same(factor.solve(b), np.linalg.solve(a, b))
        assert crossed() < 8 * b.nbytes
        assert outcore.last_report()["peak"]["gpu"] > a.nbytes / 2
        inverse = factor.inv(out=Matrix())
        product = inverse @ asmatrix(a)[:, :70]
    # A runtime without the GPU reads them too.
    with outcore.Runtime(gpus=0):
        same(np.asarray(factor.matrix), np.linalg.cholesky(a))
        same(
            outcore.convert(inverse, dtype="c128").astype(np.promote_types(dtype, np.complex64)),
            np.linalg.inv(a) + 0j,
        )
        same(np.asarray(product), np.eye(n, 70, dtype=dtype))


@pytest.mark.parametrize("host_memory", ["1GiB", "2MiB"])
def test_kept_results_leave_when_the_budget_is_full(gpu, random, host_memory):
    arrays = [random(250, 250) for _ in range(8)]
    with outcore.Runtime(gpus=1, keep_on_gpu=True, gpu_memory="3MiB", host_memory=host_memory):
        held = []
        for a in arrays:
            held.append(outcore.matmul(a, a, Matrix()))
            assert outcore.last_report()["peak"]["gpu"] <= 3 << 20
        for a, product, is_kept in [(arrays[-1], held[-1], True), (arrays[0], held[0], False)]:
            np.testing.assert_allclose(product.sum(axis=0), (a @ a).sum(axis=0), atol=1e-10)
            assert (crossed() < a.nbytes / 10) == is_kept


@pytest.mark.skipif("SIMULATED_GPUS" in os.environ, reason="this is the run on the simulated GPU")
def test_on_a_simulated_card():
    library = Path(__file__).parents[2] / "build/bin/libsimulated-cuda.so"
    if not library.exists():
        pytest.skip("this build has no CUDA support")
    simulated = {"LD_PRELOAD": str(library), "SIMULATED_GPUS": "4096", "OUTCORE_REQUIRE_GPU": "1"}
    files = [__file__, Path(__file__).with_name("test_lazy.py")]
    # The simulation has no eigensolver and no SVD.
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        *files,
        "-k",
        "gpu and not any_function and not reductions",
    ]
    done = subprocess.run(command, env=os.environ | simulated, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-8000:]
