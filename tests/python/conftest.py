import os

import numpy as np
import pytest

import outcore


def require_gpu():
    try:
        outcore.plan(outcore.cholesky, "gen:spd:9", runtime=outcore.Runtime(gpus=1))
    except outcore.ResourceError:
        if "OUTCORE_REQUIRE_GPU" in os.environ:
            raise
        pytest.skip("no GPU")


@pytest.fixture
def gpu():
    require_gpu()


@pytest.fixture(params=[0, 1], ids=["cpu", "gpu"])
def gpus(request):
    if request.param:
        require_gpu()
    return request.param * int(os.environ.get("OUTCORE_VIRTUAL_GPUS", "1"))


@pytest.fixture(params=[None, 32], ids=["whole", "tiled"])
def runtime(request, gpus):
    with outcore.Runtime(gpus=gpus, cpus=2, tile=request.param) as entered:
        yield entered


@pytest.fixture(params=["float32", "float64", "complex64", "complex128"])
def dtype(request):
    if "SIMULATED_GPUS" in os.environ and request.param != "float64":
        pytest.skip("the simulated GPU has only f64")
    return np.dtype(request.param)


@pytest.fixture
def random():
    generator = np.random.default_rng(1)

    def make(*shape, dtype=float):
        values = generator.standard_normal((2, *shape))
        return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)

    return make


@pytest.fixture
def definite(random):
    def make(n, dtype=float):
        root = random(n, n, dtype=dtype)
        product = root @ root.conj().T
        return (product + product.conj().T + n * np.eye(n)).astype(dtype)

    return make


@pytest.fixture
def same():
    """Asserts the same shape and type, and values within rounding."""

    def check(found, expected):
        expected = np.asarray(expected)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        bound = (
            30 * max((1, *expected.shape)) * np.finfo(expected.dtype).eps * np.abs(expected).max(initial=0)
        )
        assert np.abs(found - expected).max(initial=0) <= bound

    return check
