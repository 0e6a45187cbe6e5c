"""The functions give what numpy.linalg's do."""

import numpy as np
import pytest
import scipy.linalg

import outcore

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


@pytest.mark.parametrize(
    ("n", "dtype"), [*zip([31, 33, 70, 65], DTYPES, strict=True), (0, float), (1, complex)]
)
def test_results_are_numpys(runtime, random, definite, same, n, dtype):
    a, b, v = definite(n, dtype), random(n, 3, dtype=dtype), random(n, dtype=dtype)
    same(outcore.cholesky(a), np.linalg.cholesky(a))
    same(outcore.cholesky(a, upper=True), np.linalg.cholesky(a).conj().T)
    same(outcore.inv(a, assume="spd"), np.linalg.inv(a))
    same(outcore.inv(a, assume="spd", diagonal=True), np.linalg.inv(a).diagonal())
    same(outcore.solve(a, b, assume="spd"), np.linalg.solve(a, b))
    same(outcore.solve(a, v, assume="spd"), np.linalg.solve(a, v))
    same(outcore.gram(b), b.conj().T @ b)
    for left, right in [(a, b), (a, v), (v, b), (v, v.conj())]:
        same(outcore.matmul(left, right), left @ right)
    for found, expected in zip(outcore.slogdet(a, assume="spd"), np.linalg.slogdet(a), strict=True):
        same(found, expected)
    same(outcore.eigvalsh(a), np.linalg.eigvalsh(a))
    w, vectors = outcore.eigh(a)
    same(vectors * w @ vectors.conj().T, a)
    root = outcore.power(a, 0.5)
    same(root @ root, a)


def test_a_large_lone_tile_is_read_and_written_in_parts(gpus, definite, same):
    a = definite(420, complex)
    with outcore.Runtime(gpus=gpus, cpus=3):
        same(outcore.cholesky(a, out=np.full_like(a, np.nan)), np.linalg.cholesky(a))
        same(outcore.inv(np.triu(a), assume="spd", triangle="upper"), np.linalg.inv(a))
        same(outcore.matmul(a, a), a @ a)
        assert outcore.last_report()["tile"] >= 420


def test_options_reach_the_library(random, definite, same):
    a, b = definite(40), definite(40)
    w = np.linalg.eigvalsh(a)
    same(outcore.eigh(a, largest=3).eigenvalues, w[-3:])
    same(outcore.eigvalsh(a, smallest=np.int64(2)), w[:2])
    same(outcore.eigvalsh(a, index=(4, 9)), w[4:9])
    same(outcore.eigvalsh(a, metric=b), scipy.linalg.eigvalsh(a, b))
    same(outcore.eigvalsh(np.triu(a), "U"), w)
    same(
        outcore.cholesky(np.tril(a), triangle="lower", jitter=np.float32(0.5)),
        np.linalg.cholesky(a + np.eye(40) / 2),
    )
    same(outcore.matmul(a, b, op_a="t", alpha=1 - 2j, add=a, beta=2), (1 - 2j) * a.T @ b + 2 * a)
    same(outcore.gram(a, dtype=np.float32, verify=True), (a @ a).astype(np.float32))
    assert outcore.last_report()["verify"]["residual"] < 30


@pytest.mark.parametrize("host_memory", ["1MiB", "1GiB"], ids=["scratch", "ram"])
def test_results_stay_in_tiles(random, definite, same, host_memory):
    a, b = definite(300, complex), random(300, 2, dtype=complex)
    with outcore.Runtime(host_memory=host_memory, gpus=0):
        factor = outcore.CholeskyFactor(a)
        assert (outcore.last_report()["peak"]["scratch"] > a.nbytes / 2) == (host_memory == "1MiB")
        inverse = factor.inv(out=outcore.Matrix(), verify=True)
        row = outcore.matmul(b[:, 0], inverse, out=outcore.Matrix())
    same(factor.solve(b), np.linalg.solve(a, b))
    assert outcore.last_report()["peak"]["host"] <= 2**20 or host_memory == "1GiB"
    assert factor.logdet == pytest.approx(np.linalg.slogdet(a).logabsdet)
    same(outcore.convert(factor.matrix), np.linalg.cholesky(a))
    same(outcore.convert(inverse), np.linalg.inv(a))
    same(outcore.convert(row), b[:, 0] @ np.linalg.inv(a))


def test_a_plan_allocates_nothing():
    with outcore.Runtime(host_memory="4GiB", gpus=0):
        plan = outcore.plan(outcore.cholesky, "gen:spd:100000")
    assert plan["dry_run"]
    assert plan["peak"]["host"] <= 4 * 2**30 < plan["peak"]["scratch"]


@pytest.mark.parametrize(
    ("kind", "part", "action"),
    [
        (np.linalg.LinAlgError, "minor of order 2", lambda: outcore.cholesky([[1, 2], [2, 1]])),
        (ValueError, "a has NaN at row 1, column 0", lambda: outcore.gram([[1, 2], [np.nan, 1]])),
        (ValueError, "triangle=lower", lambda: outcore.eigh([[1, 2], [3, 1]])),
        (ValueError, "square", lambda: outcore.eigh(np.ones((2, 3)))),
        (ValueError, "3 dimensions", lambda: outcore.convert(np.ones((2, 2, 2)))),
        (ValueError, "has the type <U1", lambda: outcore.eigh([["a"]])),
        (ValueError, "cannot open", lambda: outcore.eigh("absent\udcff.npy")),
        (ValueError, "host_memory takes a size", lambda: outcore.Runtime(host_memory="lots")),
        (ValueError, "dtype takes one of", lambda: outcore.gram([[1]], dtype=int)),
        (ValueError, "is empty", lambda: outcore.gram(outcore.Matrix())),
        (TypeError, "verfy", lambda: outcore.gram([[1]], verfy=True)),
        (MemoryError, "host_memory=", lambda: outcore.gram([[1]], runtime=outcore.Runtime(host_memory=9))),
    ],
)
def test_errors(kind, part, action):
    with pytest.raises(kind, match=part):
        action()
    assert outcore.gram([[2]]) == 4


def test_slogdet_reads_one_triangle_only_of_a_definite_matrix():
    a = np.array([[4.0, np.nan], [2, 3]])
    assert outcore.slogdet(a, assume="spd", triangle="lower") == pytest.approx((1, np.log(8)))
    with pytest.raises(outcore.UsageError, match="pass assume=spd"):
        outcore.slogdet(a, triangle="lower")
