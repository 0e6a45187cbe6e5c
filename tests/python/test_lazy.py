"""Matrices as values: every expression gives what NumPy gives, in whatever function reads it."""

import operator

import numpy as np
import pytest
import scipy.linalg
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import RBF, Matern

import outcore
from outcore import Matrix, asmatrix

pytestmark = pytest.mark.filterwarnings("error")

KERNELS = {
    "rbf": RBF,
    "matern12": lambda length: Matern(length, nu=0.5),
    "matern32": lambda length: Matern(length, nu=1.5),
    "matern52": lambda length: Matern(length, nu=2.5),
}


@pytest.mark.parametrize("n", [0, 1, 31, 33])
def test_arithmetic_follows_numpy(runtime, random, same, dtype, n):
    a, b, v = random(n, n + 2, dtype=dtype), random(n + 2, n, dtype=dtype), random(n + 2, dtype=dtype)
    x, y = asmatrix(a), asmatrix(b)
    same(np.asarray(2 * x - y.H / 3 + 1), 2 * a - b.conj().T / 3 + 1)
    same(np.asarray(v * x + b.T), v * a + b.T)
    same(np.asarray(-y / (abs(asmatrix(v)) + 1)[:, None]), -b / (abs(v) + 1)[:, None])
    same(np.asarray(1j * x), 1j * a)
    same(np.asarray(x @ y), a @ b)
    same(x @ v, a @ v)
    same(v @ y, v @ b)
    same(np.asarray(outcore.diag(v)), np.diag(v))
    same(x.diagonal(1), a.diagonal(1))


@pytest.mark.parametrize(
    "key",
    [
        np.s_[3:40, :5],
        np.s_[::-1, ::7],
        np.s_[60:2:-13],
        np.s_[-1],
        np.s_[:, 4],
        np.s_[5:5],
        np.s_[..., 2, None],
        np.s_[None, 3, 1::2],
        np.s_[2, -3],
    ],
)
@pytest.mark.parametrize("place", ["rows", "columns", "file"])
def test_slices(random, tmp_path, key, place):
    a = random(70, 90)
    np.save(tmp_path / "a.npy", a)
    given = {"rows": a, "columns": np.asfortranarray(a), "file": tmp_path / "a.npy"}[place]
    for lazy, expected in [(asmatrix(given), a), ((asmatrix(given) * 2).T, 2 * a.T)]:
        np.testing.assert_array_equal(np.asarray(lazy[key]), expected[key], strict=True)


def random_expression(generator, shape, depth, place):
    """A lazy matrix and its value. `place` puts an array where a test wants it."""
    rows, columns = shape
    choice = generator.integers(4 if depth == 0 else 11)
    if choice == 0:
        a = (
            generator.standard_normal(shape)
            if generator.random() < 0.5
            else generator.standard_normal(shape[::-1]).T
        )
        return asmatrix(place(a)), a
    if choice == 1:
        x, y, lengths = generator.random((rows, 3)), generator.random((columns, 3)), generator.random(3) + 0.5
        return outcore.kernel(x, place(y), lengthscale=lengths), RBF(lengths)(x, y)
    if choice == 2:
        u, v = generator.standard_normal((rows, 1)), generator.standard_normal(columns)
        return asmatrix(u) * place(v), u * v
    if choice == 3:
        v = generator.standard_normal(rows + columns)
        return outcore.diag(v)[1 : rows + 1, :columns], np.diag(v)[1 : rows + 1, :columns]
    if choice == 4:
        lazy, value = random_expression(generator, shape[::-1], depth - 1, place)
        return abs(lazy).T, abs(value).T
    if choice == 5:
        lazy, value = random_expression(generator, (2 * rows + 1, columns + 3), depth - 1, place)
        return lazy[-2::-2, 3:], value[-2::-2, 3:]
    (left, a), (right, b) = (
        random_expression(generator, shape, generator.integers(depth), place) for _ in range(2)
    )
    if choice == 6:
        return left / (abs(right) + 1), a / (abs(b) + 1)
    step = [operator.add, operator.sub, operator.mul][choice % 3]
    return step(left, right), step(a, b)


@pytest.mark.parametrize("seed", range(25))
def test_random_expressions(gpus, seed):
    generator = np.random.default_rng(seed)
    shape = tuple(generator.integers(1, 70, 2))
    lazy, value = random_expression(generator, shape, 4, lambda a: a)
    b = generator.standard_normal((shape[1], 5))
    with outcore.Runtime(gpus=gpus, cpus=2, tile=int(generator.choice([16, 33, 128]))):
        np.testing.assert_allclose(np.asarray(lazy), value, atol=1e-12)
        np.testing.assert_allclose(np.asarray(lazy @ b), value @ b, atol=1e-10)
        np.testing.assert_allclose(lazy.diagonal(), value.diagonal(), atol=1e-12)


def test_reductions(runtime, random, same, dtype):
    a, b = random(45, 70, dtype=dtype), random(45, 70, dtype=dtype)
    x = asmatrix(a)
    for axis in (None, 0, 1, -1):
        same(x.sum(axis), a.sum(axis))
        same(np.mean(x, axis, keepdims=True), a.mean(axis, keepdims=True))
    same(x.trace(), a.trace())
    same(x[0].sum(), a[0].sum())
    same(outcore.vdot(x, b), np.vdot(a, b))
    for order in (None, 1, -1, np.inf, 2, "nuc"):
        same(outcore.norm(x, order), np.linalg.norm(a, order))
    same(outcore.norm(x, 3, axis=0), np.linalg.norm(a, 3, axis=0))


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e170, 1e300])
def test_the_norm_does_not_square_its_way_out_of_range(random, scale):
    a = random(9, 9)
    assert outcore.norm(asmatrix(a * scale)) == pytest.approx(np.linalg.norm(a) * scale, rel=1e-14, abs=0)


def test_a_hermitian_matrix_is_summed_from_one_triangle(definite, dtype):
    a, asked = definite(100, dtype), []

    def block(rows, columns):
        asked.append(rows.stop > columns.start)
        return a[rows, columns]

    with outcore.Runtime(tile=32, gpus=0):
        sums = outcore.from_function(block, a.shape, dtype, hermitian=True).sum(axis=1)
    np.testing.assert_allclose(sums, a.sum(axis=1), rtol=1e-4)
    assert asked
    assert all(asked)


def test_what_is_known_to_be_hermitian(random):
    k, v = outcore.kernel(random(8, 2)), random(8)
    inverse = outcore.inv(k, assume="spd", jitter=1.0, out=Matrix())
    assert all(
        m.is_hermitian
        for m in (2 * k + outcore.diag(v) - inverse, k * k.T + 1, k[2:6, 2:6], outcore.convert(k, Matrix()))
    )
    assert not any(
        m.is_hermitian for m in (k * v, 1j * k, k[2:6, 1:5], k + np.eye(8), outcore.diag(1j * v), k[:, :4])
    )


def test_a_sum_is_checked_as_a_whole(runtime, random, same):
    points, a = random(70, 3), random(70, 70) / 100
    k = outcore.kernel(points) + outcore.diag(np.ones(70))
    same(outcore.cholesky(k + a + a.T), np.linalg.cholesky(np.asarray(k) + a + a.T))
    symmetric = a + a.T
    same(outcore.cholesky(k + symmetric), np.linalg.cholesky(np.asarray(k) + symmetric))
    symmetric[60, 5] += 1e-6
    with pytest.raises(outcore.InputError, match="not symmetric.* row 60, column 5"):
        outcore.cholesky(k + symmetric)
    with pytest.raises(outcore.InputError, match="Inf at row 0, column 0"):
        outcore.cholesky(k / 0)


def test_any_function_of_a_matrix(gpus, definite, same):
    a = definite(60) / 100
    with outcore.Runtime(gpus=gpus, tile=32):
        w, v = outcore.eigh(a, out=(None, Matrix()))
        same(np.asarray((v * np.exp(w)) @ v.H), scipy.linalg.expm(a))


def test_an_expression_is_never_stored(gpus, random):
    x, b = random(1500, 4), random(1500, 300)
    v = 0.3 * outcore.kernel(x) + outcore.diag(np.ones(1500))
    with outcore.Runtime(gpus=gpus, gpu_memory="3MiB", host_memory="4MiB", tile=100):
        product = outcore.matmul(v, b)
    report = outcore.last_report()
    np.testing.assert_allclose(product, 0.3 * RBF()(x) @ b + b, atol=1e-10)
    assert report["bytes"]["disk_written"] == 0
    assert report["bytes"]["from_gpu"] <= b.nbytes


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("length", [0.7, [0.5, 1.0, 3.0]])
def test_kernels_are_scikit_learns(runtime, random, kind, length):
    x, y = random(70, 3), random(33, 3)
    reference = KERNELS[kind](length)
    value, slopes = reference(x, eval_gradient=True)
    settings = {"kind": kind, "lengthscale": length}
    np.testing.assert_allclose(np.asarray(outcore.kernel(x, **settings)), value, atol=1e-14)
    np.testing.assert_allclose(
        outcore.kernel(x, y, out=np.empty((70, 33)), verify=True, **settings), reference(x, y), atol=1e-14
    )
    np.testing.assert_allclose(
        np.asarray(outcore.kernel(x, derivative=True, **settings)), slopes.sum(axis=2), atol=1e-14
    )


@pytest.mark.parametrize(
    ("offset", "spread", "precision"), [(1e8, 1, float), (1, 1e-9, float), (1e4, 1, np.float32)]
)
def test_distances_do_not_cancel(runtime, random, offset, spread, precision):
    x = (offset + spread * random(50, 5)).astype(precision)
    found = np.asarray(outcore.kernel(x, kind="matern12", lengthscale=3 * spread))
    assert found.dtype == precision
    np.testing.assert_allclose(found, np.exp(-cdist(x, x) / (3 * spread)), rtol=8 * np.finfo(precision).eps)


def test_points_that_are_too_far_apart_to_square(runtime):
    np.testing.assert_array_equal(np.asarray(outcore.kernel([0, 1e200, -1e308], kind="matern52")), np.eye(3))


@pytest.mark.parametrize(
    ("build", "error", "cause"),
    [
        (lambda a: a + np.ones(3), outcore.InputError, "do not match.*a vector is a row"),
        (lambda a: a * a.T, outcore.InputError, "3 x 4.*4 x 3"),
        (lambda a: a * np.nan, outcore.InputError, "must be finite"),
        (lambda a: a[3], IndexError, "out of bounds"),
        (lambda a: a[0, 0, 0], IndexError, "too many"),
        (lambda a: a[[0, 1]], outcore.UsageError, "whole numbers and slices"),
        (lambda a: a + Matrix(), outcore.UsageError, "empty"),
        (lambda a: outcore.vdot(a, a.T), outcore.InputError, "do not match"),
        (lambda a: outcore.kernel(a, a.T), outcore.InputError, "each row is a point"),
        (lambda a: outcore.kernel(1j * a), outcore.InputError, "complex"),
        (lambda a: outcore.kernel(a, kind="gauss"), outcore.UsageError, "matern12"),
        (lambda a: outcore.kernel(a, lengthscale=0), outcore.UsageError, "positive"),
        (lambda a: outcore.kernel(a, lengthscale=[1, 2]), outcore.InputError, "4 coordinates"),
        (lambda a: np.asarray(outcore.kernel(a, lengthscale=[1, 2, -1, 1])), outcore.InputError, "entry 2"),
        (
            lambda a: np.asarray(outcore.kernel(a, [[0, 0, np.inf, 0]])),
            outcore.InputError,
            "y has Inf at row 0, column 2",
        ),
    ],
)
def test_mistakes_are_named(build, error, cause):
    with pytest.raises(error, match=cause):
        build(asmatrix(np.ones((3, 4))))


@pytest.mark.parametrize(
    ("grow", "steps"), [(lambda m, a: m + a, 1000), (lambda m, a: a - m, 1000), (lambda m, a: m + m, 9)]
)
def test_the_limit_of_an_expression(grow, steps):
    expected = a = np.ones((3, 3))
    lazy = asmatrix(a)
    for _ in range(steps):
        lazy, expected = grow(lazy, a), grow(expected, a)
    np.testing.assert_array_equal(np.asarray(lazy), expected)
    with pytest.raises(outcore.UsageError, match="at most 1000 operations"):
        grow(lazy, a)


def test_an_out_that_an_expression_reads(definite, same, tmp_path):
    a = definite(70)
    expected = np.linalg.cholesky(a + a.T)
    path = outcore.convert(a, tmp_path / "a.npy")
    for given, out in [(a, a), (path, path), (path, np.load(path, mmap_mode="r+"))]:
        with pytest.raises(outcore.UsageError, match="would change the input"):
            outcore.cholesky(asmatrix(given).T * 2, out=out)
    with pytest.raises(outcore.UsageError, match="memory of its own"):
        outcore.convert(asmatrix(a).T, a, overwrite=True)
    same(
        outcore.cholesky(asmatrix(a) + a.T, out=a, overwrite=True, runtime=outcore.Runtime(tile=16)), expected
    )


def test_an_expression_keeps_its_arrays_alive():
    lazy = (asmatrix(np.full((300, 300), 2.0)) * np.full(300, 3.0))[1:]
    others = [np.zeros((300, 300)) for _ in range(4)]
    assert np.all(np.asarray(lazy) == 6 + others[0][1:])
