"""Products whose operands are rounded, or are in half precision as they come."""

import numpy as np
import pytest

import outcore

BITS = {"tf32": 11, "fp16": 11, "bf16": 8}
TYPES = [np.float32, np.float64, np.complex64, np.complex128]


def rounded(a, math):
    if a.dtype.kind == "c":
        return rounded(a.real, math) + 1j * rounded(a.imag, math)
    fraction, exponent = np.frexp(a.astype(np.float32).astype(np.float64))
    return np.ldexp(np.rint(fraction * 2 ** BITS[math]), exponent - BITS[math])


def random(shape, dtype, seed):
    parts = np.random.default_rng(seed).uniform(0.01, 1, (2, *shape)) * (-1) ** np.arange(shape[1])
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def assert_sums_in_single(found, left, right, rest=0):
    bound = 2.0**-23 * (left.shape[1] + 4) * (abs(left) @ abs(right) + abs(rest))
    assert found.shape == bound.shape and np.all(abs(found - (left @ right + rest)) <= bound)


@pytest.mark.parametrize("math", BITS)
@pytest.mark.parametrize("dtype", TYPES)
def test_the_product_is_that_of_the_rounded_operands(gpus, math, dtype):
    forms = {"n": lambda a: a, "t": np.transpose, "h": lambda a: a.conj().T}
    shapes = [(0, 3, 2), (3, 0, 2), (1, 1, 1), (15, 17, 16), (17, 16, 33), (40, 50, 15)]
    with outcore.Runtime(gpus=gpus, tile=16):
        for seed, (m, k, n) in enumerate(shapes):
            a, b, c = random((m, k), dtype, seed), random((k, n), dtype, 9), random((m, n), dtype, 8)
            op_a, op_b = "nth"[seed % 3], "nth"[seed // 2]
            options = {"op_a": op_a, "op_b": op_b, "alpha": -3, "add": c, "beta": 0.5, "verify": True}
            found = outcore.matmul(np.array(forms[op_a](a), order="C"), forms[op_b](b), math=math, **options)
            assert found.dtype == dtype
            assert_sums_in_single(found, -3 * rounded(a, math), rounded(b, math), 0.5 * c)
            x = rounded(a, math) if seed % 2 else rounded(a, math).conj().T
            assert_sums_in_single(outcore.gram(a, rows=seed % 2 == 1, math=math, verify=True), x, x.conj().T)


def test_tiles_larger_than_a_staging_buffer(gpus):
    a, b = random((700, 600), np.float32, 1), random((600, 530), np.float32, 2)
    found = outcore.matmul(a, b, math="bf16", runtime=outcore.Runtime(gpus=gpus, tile=600))
    assert_sums_in_single(found, rounded(a, "bf16"), rounded(b, "bf16"))


def test_the_default_keeps_every_bit(gpus):
    a, identity = np.full((512, 512), 1 + 2.0**-12, np.float32), np.eye(512, dtype=np.float32)
    with outcore.Runtime(gpus=gpus, tile=256):
        for math in BITS:  # first, since the GPU's libraries keep their mode from call to call
            np.testing.assert_array_equal(outcore.matmul(a, identity, math=math), np.ones_like(a))
            np.testing.assert_array_equal(outcore.matmul(a, identity), a)


def test_every_half_comes_through_unchanged(gpus):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    a = halves[np.isfinite(halves)].reshape(-1, 64)
    with outcore.Runtime(gpus=gpus, tile=256):
        np.testing.assert_array_equal(outcore.matmul(a, np.eye(64, dtype=np.float16)), a.astype(np.float32))


def test_half_inputs_add_up_in_single(gpus):
    x = (60000 * random((2000, 64), np.float64, 3)).astype(np.float16)
    found = outcore.gram(x, verify=True, runtime=outcore.Runtime(gpus=gpus, tile=48))
    assert found.dtype == np.float32
    assert_sums_in_single(found, x.T.astype(float), x.astype(float))


@pytest.mark.parametrize("math", BITS)
@pytest.mark.parametrize(("dtype", "exponent"), [(np.float32, 60), (np.float64, 500)])
def test_rows_of_any_size_neither_overflow_nor_vanish(gpus, math, dtype, exponent):
    scales = 2.0 ** np.random.default_rng(5).integers(-exponent, exponent, (40, 1))
    x = random((40, 30), dtype, 6)
    found = outcore.gram(
        (scales * x).astype(dtype), rows=True, math=math, runtime=outcore.Runtime(gpus=gpus, tile=16)
    )
    assert_sums_in_single(found / scales / scales.T, rounded(x, math), rounded(x, math).T)


@pytest.mark.parametrize("math", BITS)
def test_a_result_that_does_not_fit_is_an_error(gpus, math):
    a = np.full((20, 20), 1e30, np.float32)
    with outcore.Runtime(gpus=gpus), pytest.raises(np.linalg.LinAlgError, match="overflows f32"):
        outcore.matmul(a, a, math=math)
    np.testing.assert_allclose(outcore.matmul(a, a, math=math, dtype="f64"), 2e61, rtol=1e-2)
    largest = np.full((1, 1), np.finfo(np.float32).max)
    np.testing.assert_allclose(
        outcore.matmul(largest, np.float32([[0.5]]), math=math), largest / 2, rtol=1e-2
    )


@pytest.mark.parametrize(
    "name", ["cholesky", "inv", "slogdet", "eigh", "eigvalsh", "svd", "svdvals", "qr", "lu", "pinv", "gram"]
)
def test_every_function_that_factors_takes_emulated(gpus, name):
    with outcore.Runtime(gpus=gpus):
        getattr(outcore, name)(np.eye(5) + 1, math="emulated")
    assert outcore.last_report()["result"]["emulated"] == 0  # The matrix is far too small to gain.


def test_only_products_take_the_rounding_kinds():
    with pytest.raises(outcore.UsageError, match="one of strict, emulated"):
        outcore.solve(np.eye(2), np.eye(2), math="tf32")
