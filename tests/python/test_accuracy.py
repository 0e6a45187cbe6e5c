"""Right answers on structured and ill-conditioned data, and warnings exactly where they are due."""

import numpy as np
import pytest

import outcore

pytestmark = pytest.mark.filterwarnings("error")
each_type = pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])


def eps(dtype):
    return float(np.finfo(dtype).eps)


def wide(a):
    return a.astype(np.result_type(a, "f8"))


def warns(text):
    return pytest.warns(outcore.IllConditionedWarning, match=text)


@pytest.fixture
def device(gpus):
    with outcore.Runtime(gpus=gpus, cpus=2) as entered:
        yield entered


def structured(kind, rows, dtype):
    """Columns on which a long sum rounds the same way at each step, and their rank."""
    i = np.arange(rows)
    columns, rank = {
        "dummies": ([i * 0 + 1, i % 2, 1 - i % 2], 2),
        "constant": ([i * 0 + 0.1, i * 0 + 0.7, i * 0 + 1 / 3], 1),
        "repeated": ([0.1 + i % 3, 0.3 + i % 7, 0.1 + i % 3, 0.3 + i % 7], 2),
        "blocks": ([i * 0 + 1, *(i * 5 // rows == k for k in range(5))], 5),
    }[kind]
    phase = 0.6 + 0.8j if np.dtype(dtype).kind == "c" else 1
    return (phase * np.array(columns).T).astype(dtype), rank


@each_type
@pytest.mark.parametrize("kind", ["dummies", "constant", "repeated", "blocks"])
def test_the_rounding_of_a_tall_qr_does_not_grow_with_the_rows(device, dtype, kind):
    a, rank = structured(kind, 300_001, dtype)
    q, r = map(wide, outcore.qr(a, verify=True))
    values = np.linalg.svd(r, compute_uv=False)
    assert values[rank] < 30 * eps(dtype) * values[0]
    assert np.linalg.norm(q @ r - a) < 30 * eps(dtype) * values[0]
    assert outcore.lstsq(a, a[:, 0])[2] == rank


@pytest.mark.parametrize("tile", [None, 4096])
def test_an_intercept_with_both_dummies_gets_the_answer_of_least_norm(gpus, tile):
    a, _ = structured("dummies", 100_000, "f8")
    runtime = outcore.Runtime(gpus=gpus, cpus=2, tile=tile)
    np.testing.assert_allclose(outcore.lstsq(a, 1 + a[:, 1], runtime=runtime)[0], [1, 1, 0], atol=1e-12)


def test_a_qr_that_spills_is_as_accurate(gpus):
    a = np.tile(structured("blocks", 20_000, "f8")[0], 8)
    budgets = {"host_memory": "3MiB", **({"gpu_memory": "4MiB"} if gpus else {})}
    r = outcore.qr(a, runtime=outcore.Runtime(gpus=gpus, cpus=2, **budgets)).R
    assert outcore.last_report()["bytes"]["disk_written"] > 0
    values = np.linalg.svd(r, compute_uv=False)
    assert values[5] < 60 * eps("f8") * values[0]


def test_a_direction_that_only_the_scale_hides_is_warned_of_and_the_advice_works(device):
    years = (2000 + np.arange(100_000) % 21).astype("f4")
    a, b = np.c_[np.ones_like(years), years], years - 2000
    with warns("the rank 1, but .* the rank 2.*rcond=0"):
        outcore.lstsq(a, b)
    with warns("the rank 1, but .* the rank 2"):
        outcore.pinv(a)
    np.testing.assert_allclose(outcore.lstsq(a, b, 0)[0], [-2000, 1], rtol=1e-3)

    # With a column that is truly redundant, a cutoff of 0 would be bad advice.
    a = np.c_[a, 2 * years]
    with warns("the rank 1, but .* the rank 2.*Scale the columns, or compute with dtype=f64"):
        outcore.lstsq(a, b)
    x, _, rank, _ = outcore.lstsq(a, b, dtype="f8")
    assert rank == 2
    np.testing.assert_allclose(a @ x, b, atol=1e-8)


def test_the_rank_is_checked_before_the_result_overwrites_the_matrix(device):
    a = np.diag([1, 1e-20])
    with warns("the rank 1, but .* the rank 2"):
        outcore.pinv(a, out=a, overwrite=True)
    np.testing.assert_allclose(a, np.diag([1, 0]))


@each_type
def test_a_true_lack_of_rank_gets_no_warning(runtime, random, dtype):
    a = random(90, 5, dtype=dtype) @ random(5, 40, dtype=dtype) * 2 ** (np.arange(40, dtype="f4") % 7)
    assert outcore.lstsq(a, a[:, 0])[2] == 5
    assert outcore.lstsq(a.T, a[0])[2] == 5


def growing(n):
    a = np.eye(n) - 0.99 * np.tril(np.ones((n, n)), -1)
    a[:, -1] = 1 + 0.1 * np.sin(np.arange(n))
    return a


def test_pivot_growth_is_measured_and_warned_of_and_the_advice_works(runtime):
    a, x = growing(60), np.cos(np.arange(60))
    with warns("grew by a factor"):
        packed, _ = outcore.lu(a)
    expected = (np.abs(np.triu(packed)).max(axis=0) / np.abs(a).max(axis=0)).max()
    assert outcore.last_report()["result"]["growth"] == pytest.approx(expected)
    for call in (lambda: outcore.solve(a, a @ x), lambda: outcore.inv(a.T), lambda: outcore.slogdet(a)):
        with warns("grew by a factor.*lstsq and pinv"):
            call()
    np.testing.assert_allclose(outcore.lstsq(a, a @ x)[0], x, atol=1e-12)
    np.testing.assert_allclose(outcore.pinv(a.T) @ a.T, np.eye(60), atol=1e-12)
    # The inverse factors the adjoint, which does not grow.
    np.testing.assert_allclose(outcore.inv(a) @ a, np.eye(60), atol=1e-12)


def with_condition(n, condition, dtype, *, definite):
    """Half of the singular values are small, which is the worst case for a Frobenius norm."""
    generator = np.random.default_rng(n)
    u, v = (
        np.kron(*(np.linalg.qr(generator.standard_normal((k, k)))[0] for k in (20, n // 20))) for _ in "uv"
    )
    a = (u * generator.permutation(np.where(np.arange(n) % 2, 1, 1 / condition))) @ (u if definite else v).T
    return ((a + a.T) / 2 if definite else a).astype(dtype)


@pytest.mark.parametrize("assume", ["spd", "general"])
@pytest.mark.parametrize("n", [20, 1800])
def test_a_condition_number_of_10_000_in_single_precision_is_no_cause_for_alarm(device, assume, n):
    a, x = with_condition(n, 1e4, "f4", definite=assume == "spd"), np.cos(np.arange(n, dtype="f4"))
    assert np.abs(outcore.solve(a, a @ x, assume=assume) - x).max() < 0.25
    # The estimate keeps its meaning, which is in the Frobenius norm.
    assert 0.3 < outcore.last_report()["result"]["rcond"] * 1e4 * n / 2 < 3


@each_type
@pytest.mark.parametrize("n", [3, 33, 300])
def test_a_matrix_that_is_singular_but_for_rounding_is_never_solved_in_silence(runtime, random, dtype, n):
    left = random(n, n - 1, dtype=dtype)
    general = left @ random(n - 1, n, dtype=dtype)
    for a, assume in ((general, "general"), (left @ left.conj().T, "spd")):
        for call in (outcore.inv, lambda a, assume: outcore.solve(a, a[0], assume=assume)):
            with pytest.raises((outcore.IllConditionedWarning, outcore.NumericalError)):
                call(a, assume=assume)


def test_a_ridge_that_single_precision_cannot_resolve_is_offered_double(device):
    a = (np.ones((200, 200)) + 200e-6 * np.eye(200)).astype("f4")
    with pytest.raises(outcore.NumericalError, match="compute with dtype=f64"):
        outcore.power(a, -0.5)
    root = outcore.power(a, -0.5, dtype="f8")
    np.testing.assert_allclose(root @ a @ root, np.eye(200), atol=1e-7)


@each_type
def test_the_factor_of_a_kernel_matrix_has_full_precision(gpus, dtype):
    budgets = {"host_memory": "1MiB", **({"gpu_memory": "2MiB"} if gpus else {})}
    a = wide(outcore.convert("gen:kernel:900:3", dtype=dtype))
    runtime = outcore.Runtime(gpus=gpus, cpus=2, **budgets)
    factor = wide(outcore.cholesky("gen:kernel:900:3", dtype=dtype, verify=True, runtime=runtime))
    assert outcore.last_report()["bytes"]["disk_written"] > 0
    assert np.abs(factor @ factor.conj().T - a).max() < 30 * eps(dtype)


def test_the_generated_kernel_is_a_matern_kernel_of_points_in_a_cube():
    points = (outcore.convert("gen:random:300x8:3") + 1) / 2
    s = np.sqrt(3) / 0.7 * np.linalg.norm(points[:, None] - points, axis=2)
    expected = (1 + s) * np.exp(-s) + 1e-3 * np.eye(300)
    np.testing.assert_allclose(outcore.convert("gen:kernel:300:3"), expected, rtol=1e-13)
