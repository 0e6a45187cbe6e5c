"""Triangular and transposed systems, stored factors, jitter, centring, ridges and complete bases."""

import numpy as np
import pytest
import scipy.linalg

import outcore

pytestmark = pytest.mark.filterwarnings("error")

OPS = {"N": lambda a: a, "T": lambda a: a.T, "C": lambda a: a.conj().T}


def assert_solves(a, x, b):
    bound = 30 * len(a) * np.finfo(x.dtype).eps * np.abs(a).max(initial=0) * np.abs(x).max(initial=0)
    assert x.shape == b.shape
    assert np.abs(a @ x - b).max(initial=0) <= bound


def assert_unitary(q):
    assert q.shape[0] == q.shape[1]
    assert np.abs(q.conj().T @ q - np.eye(len(q))).max(initial=0) <= 30 * len(q) * np.finfo(q.dtype).eps


def graded(random, m, n, condition, dtype=float):
    u, v = (np.linalg.qr(random(rows, n, dtype=dtype))[0] for rows in (m, n))
    return ((u * np.geomspace(1, 1 / condition, n)) @ v.conj().T).astype(dtype)


@pytest.mark.parametrize("n", [0, 1, 33, 63])
def test_triangular(runtime, random, dtype, n):
    b = random(n, 35, dtype=dtype)
    # These are the factors of a random matrix, whose conditioning is not helped by a large diagonal.
    packed = scipy.linalg.lu_factor(random(n, n, dtype=dtype))[0]
    upper, unit_lower = np.triu(packed), np.tril(packed, -1) + np.eye(n, dtype=dtype)
    spoilt = np.where(np.tri(n, k=-1), np.nan, packed)
    for trans, op in OPS.items():
        assert_solves(op(upper), outcore.solve_triangular(spoilt, b, trans, verify=True), b)
        assert_solves(
            op(unit_lower),
            outcore.solve_triangular(packed, b[:, 0], trans, lower=True, unit_diagonal=True, verify=True),
            b[:, 0],
        )
    assert_solves(upper.T, outcore.solve(upper.T, b, assume="lower"), b)
    assert_solves(upper, outcore.inv(upper, assume="upper"), np.eye(n))


@pytest.mark.parametrize("n", [0, 1, 33, 63])
def test_stored_lu_and_transposed_systems(runtime, random, definite, dtype, n):
    a, b, spd = random(n, n, dtype=dtype), random(n, 35, dtype=dtype), definite(n, dtype)
    factor, lower = outcore.LUFactor(a), outcore.cholesky(spd)
    for (trans, op), letter in zip(OPS.items(), "nth", strict=True):
        assert_solves(op(a), factor.solve(b, trans, verify=True), b)
        assert_solves(op(a), outcore.solve(a, b, op_a=letter, verify=True), b)
        assert_solves(op(spd), outcore.solve(spd, b, assume="spd", op_a=letter), b)
        assert_solves(op(spd), outcore.solve(lower, b, assume="cholesky", op_a=letter), b)
    assert_solves(a.T, outcore.solve(a, b, op_a="t", refine=n > 0), b)
    assert_solves(a, factor.inv(), np.eye(n))


def test_substitutions_spill(gpus, random):
    a, b = random(500, 500), random(500, 400)
    with outcore.Runtime(gpus=gpus, gpu_memory="2MiB", host_memory="1536KiB"):
        x = outcore.LUFactor(a).solve(b, "T")
    assert outcore.last_report()["bytes"]["disk_written"] > 0
    assert_solves(a.T, x, b)


@pytest.mark.parametrize("upper", [False, True])
def test_a_factor_is_reopened(definite, random, tmp_path, dtype, upper):
    a, b = definite(40, dtype), random(40, dtype=dtype)
    factor = outcore.CholeskyFactor.from_factor(
        outcore.cholesky(a, upper=upper, out=tmp_path / "L.npy"), upper=upper
    )
    assert factor.logdet == pytest.approx(np.linalg.slogdet(a)[1], rel=1e-5)
    assert_solves(a, factor.solve(b), b)
    with pytest.raises(outcore.InputError, match="not a lower Cholesky factor"):
        outcore.CholeskyFactor.from_factor(a).solve(b)


def test_jitter_everywhere(runtime, definite, random, same, dtype):
    a, b = definite(45, dtype), random(45, dtype=dtype)
    for jitter in (3.0, np.arange(45.0)):
        shifted = (a + np.diag(np.ones(45) * jitter)).astype(dtype)
        same(outcore.cholesky(a, jitter=jitter, verify=True), np.linalg.cholesky(shifted))
        same(outcore.cholesky(np.triu(a), jitter=jitter, triangle="upper"), np.linalg.cholesky(shifted))
        assert_solves(shifted, outcore.solve(a, b, jitter=jitter), b)
        same(outcore.eigvalsh(a, jitter=jitter, verify=True), np.linalg.eigvalsh(shifted))
        same(outcore.power(a, 2, jitter=jitter), shifted @ shifted)
        for assume in ("general", "spd"):
            same(outcore.slogdet(a, assume=assume, jitter=jitter)[1], np.linalg.slogdet(shifted)[1])


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_the_automatic_jitter_is_the_least_power_of_ten(runtime, definite, precision):
    a = 7 * outcore.kernel(np.linspace(0, 1, 90, dtype=precision))
    factor = outcore.CholeskyFactor(a, jitter="auto", verify=True)
    exponent = np.log10(factor.jitter / 7)
    assert exponent == pytest.approx(round(exponent), abs=1e-6)
    assert 0 < factor.jitter < 7 * 9000 * np.finfo(precision).eps
    with pytest.raises(outcore.NumericalError):
        outcore.cholesky(a, jitter=factor.jitter / 10)
    assert outcore.CholeskyFactor(definite(40), jitter="auto").jitter == 0


def test_an_automatic_jitter_does_not_hide_an_indefinite_matrix():
    with pytest.warns(outcore.IllConditionedWarning, match="1e-01 times its mean diagonal"):
        outcore.cholesky([[1, 1.05], [1.05, 1]], jitter="auto")
    with pytest.raises(outcore.NumericalError, match="Not even a jitter"):
        outcore.cholesky([[1, 3], [3, 1]], jitter="auto")


@pytest.mark.parametrize("math", ["strict", "fp16"])
def test_gram_accumulates(runtime, random, dtype, math):
    x = np.round(random(150, 40, dtype=dtype))
    total = outcore.gram(x[:70], math=math)
    assert (
        outcore.gram(x[70:], alpha=-0.5, add=total, beta=2, overwrite=True, math=math, verify=True) is total
    )
    np.testing.assert_array_equal(total, 2 * x[:70].conj().T @ x[:70] - 0.5 * x[70:].conj().T @ x[70:])


def test_columns_whose_means_dwarf_their_spread(runtime, random, same, dtype):
    x = (random(700, 40, dtype=dtype) + 1000 * random(40, dtype=dtype)).astype(dtype)
    x[:, 7] = 0.1
    y = (x[:, 0] + random(700, dtype=dtype)).astype(dtype)
    wide = np.promote_types(dtype, float)
    centered = x.astype(wide) - x.astype(wide).mean(axis=0)
    centered[:, 7] = 0
    standard = centered / np.where(np.arange(40) == 7, 1, centered.std(axis=0))
    slack = 30 * np.finfo(dtype).eps + 1e-12
    for option, expected in [("center", centered), ("standardize", standard)]:
        gram = outcore.gram(x, verify=True, **{option: True})
        np.testing.assert_allclose(gram, expected.conj().T @ expected, atol=700 * slack)
        assert not gram[7].any()
        np.testing.assert_allclose(
            outcore.svdvals(x, **{option: True}), np.linalg.svd(expected)[1], atol=50 * slack
        )
        solution = np.linalg.lstsq(expected, y.astype(wide) - y.astype(wide).mean())[0]
        np.testing.assert_allclose(outcore.lstsq(x, y, **{option: True})[0], solution, atol=slack)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_standardizing_has_the_whole_range(random, scale):
    x = random(50, 3)
    np.testing.assert_allclose(outcore.gram(x * scale, standardize=True), 50 * np.corrcoef(x.T), atol=1e-12)


@pytest.mark.parametrize("shape", [(90, 40), (40, 40), (33, 90), (1, 1), (0, 3), (3, 0)])
def test_ridge(runtime, random, same, dtype, shape):
    a, b = random(*shape, dtype=dtype), random(shape[0], 3, dtype=dtype)
    a[:, :1] = a[:, -1:]
    wide = a.astype(np.promote_types(dtype, float))
    expected = np.linalg.solve(wide.conj().T @ wide + 2 * np.eye(shape[1]), wide.conj().T @ b)
    for with_values in (True, False):
        x, residuals, _, _ = outcore.lstsq(a, b, ridge=2, singular_values=with_values, verify=True)
        same(x, expected.astype(dtype))
        np.testing.assert_allclose(residuals, (abs(a @ expected - b) ** 2).sum(axis=0), rtol=1e-3)
    assert outcore.last_report()["shape"] == list(shape)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("condition", "rcond", "skips"),
    [(1e2, None, True), (1e3, 5e-4, False), (1e3, 1e-2, False), (1e20, 1e-3, False)],
)
def test_the_svd_is_skipped_only_at_a_sure_full_rank(runtime, random, dtype, condition, rcond, skips, turned):
    a = graded(random, 90, 45, condition, dtype)
    a = a.T if turned else a
    b = random(len(a), 2, dtype=dtype)
    expected, _, rank, values = outcore.lstsq(a, b, rcond)
    x, _, found, _ = outcore.lstsq(a, b, rcond, singular_values=False, verify=True)
    report = outcore.last_report()
    assert (found, "combine" not in report["stages"]) == (rank, skips)
    assert 0.99 <= report["result"]["rcond"] * values[0] / values[-1] <= 1.5 or not skips
    np.testing.assert_allclose(x, expected, atol=np.abs(expected).max() * 1e4 * np.finfo(dtype).eps)
    inverse = outcore.pinv(a, rcond)
    assert ("combine" not in outcore.last_report()["stages"]) == skips
    np.testing.assert_allclose(inverse @ b, expected, atol=np.abs(expected).max() * 1e4 * np.finfo(dtype).eps)


def test_one_small_singular_value_does_not_escape_the_bound(runtime, random):
    kahan = np.diag(0.93 ** np.arange(120)) @ (
        np.eye(120) - np.sqrt(1 - 0.93**2) * np.triu(np.ones((120, 120)), 1)
    )
    repeated = random(200, 60)[:, [*range(59), 0]]
    for a in (kahan, repeated):
        assert outcore.lstsq(a, np.ones(len(a)), 1e-13, singular_values=False)[2] == a.shape[1] - 1


def test_a_tall_regression_needs_no_scratch(gpus, random):
    a, b = random(60_000, 20), random(60_000)
    x = outcore.lstsq(a, b, runtime=outcore.Runtime(gpus=gpus, gpu_memory="4MiB", host_memory="4MiB"))[0]
    assert outcore.last_report()["peak"]["scratch"] == 0
    np.testing.assert_allclose(x, np.linalg.lstsq(a, b)[0], atol=1e-14)


@pytest.mark.parametrize("shape", [(70, 31), (31, 70), (33, 33), (4, 0), (0, 4), (33, 1)])
def test_complete_bases(runtime, random, same, dtype, shape):
    a, k = random(*shape, dtype=dtype), min(shape)
    a[:, :1] = a[:, -1:]
    q, r = outcore.qr(a, "complete", verify=True)
    assert_unitary(q)
    same(q @ np.triu(r), a)
    u, s, vh = outcore.svd(a, full_matrices=True, verify=True)
    assert_unitary(u)
    assert_unitary(vh)
    same((u[:, :k] * s) @ vh[:k], a)


def test_hermitian_reads_the_lower_triangle(runtime, definite, same, dtype):
    a = definite(40, dtype) - 60 * np.eye(40, dtype=dtype)
    given = np.where(np.tri(40), a, np.nan)
    u, s, vh = outcore.svd(given, hermitian=True)
    same((u * s) @ vh, a)
    assert_solves(a, outcore.pinv(given, hermitian=True), np.eye(40))


EYE, ONES = np.eye(3), np.ones(3)


@pytest.mark.parametrize(
    ("mistake", "error", "cause"),
    [
        (
            lambda: outcore.solve(np.tri(3), ONES, assume="upper"),
            outcore.InputError,
            "not upper triangular.* row 1, column 0.*triangle=upper",
        ),
        (
            lambda: outcore.solve(np.tri(3).T, ONES, assume="lower"),
            outcore.InputError,
            "not lower triangular.* row 0, column 1",
        ),
        (
            lambda: outcore.solve_triangular([[1, np.nan], [0, 1]], [1, 1]),
            outcore.InputError,
            "NaN at row 0, column 1",
        ),
        (lambda: outcore.solve_triangular(np.diag([1, 0, 1]), ONES), outcore.NumericalError, "zero at row 1"),
        (lambda: outcore.solve(EYE, ONES, assume="lu"), outcore.UsageError, "needs the permutation"),
        (lambda: outcore.solve(EYE, ONES, permutation=[0, 1, 2]), outcore.UsageError, "assume=lu"),
        (
            lambda: outcore.solve(EYE, ONES, assume="lu", permutation=[1, 2, 3]),
            outcore.InputError,
            "entry 2 is 3",
        ),
        (
            lambda: outcore.solve(EYE, ONES, assume="lu", permutation=[2, 2, 2]),
            outcore.InputError,
            "list of swaps",
        ),
        (
            lambda: outcore.solve(EYE, ONES, assume="lu", permutation=[0, 1]),
            outcore.InputError,
            "needs 3 whole numbers",
        ),
        (lambda: outcore.solve(EYE, ONES, assume="lower", jitter=1), outcore.UsageError, "cannot be added"),
        (lambda: outcore.solve(EYE, ONES, jitter="auto"), outcore.UsageError, "give a number"),
        (lambda: outcore.eigvalsh(EYE, jitter="auto"), outcore.UsageError, "give a number"),
        (lambda: outcore.cholesky(EYE, jitter=[1, 1]), outcore.InputError, "a vector of 3"),
        (lambda: outcore.cholesky(EYE, jitter=[1, -0.5, 1]), outcore.InputError, "entry 1 of jitter is -0.5"),
        (lambda: outcore.cholesky(EYE, jitter=[1, 1, np.nan]), outcore.InputError, "jitter has NaN at row 2"),
        (lambda: outcore.gram(EYE, alpha=1j), outcore.UsageError, "must be real"),
        (lambda: outcore.gram(EYE, add=np.tri(3)), outcore.InputError, "add is not symmetric"),
        (
            lambda: outcore.gram([[1, 2], [3, np.nan]], center=True),
            outcore.InputError,
            "NaN at row 1, column 1",
        ),
        (lambda: outcore.lstsq(EYE, ONES, ridge=-1), outcore.UsageError, "not negative"),
        (lambda: outcore.lstsq(EYE, ONES[:2], ridge=1), outcore.InputError, "needs 3 rows"),
    ],
)
def test_mistakes_are_named(mistake, error, cause):
    with pytest.raises(error, match=cause):
        mistake()
