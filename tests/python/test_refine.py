"""solve(refine=True) reaches the backward error of a plain solve, by refining or by falling back."""

import numpy as np
import pytest

import outcore


def conditioned(n, condition, dtype, spd, seed=0):
    generator = np.random.default_rng(seed)

    def unitary():
        a = generator.standard_normal((n, n))
        return np.linalg.qr(a + 1j * generator.standard_normal((n, n)) if np.dtype(dtype).kind == "c" else a)[
            0
        ]

    u = unitary()
    a = (u * np.geomspace(1, 1 / condition, n)) @ (u if spd else unitary()).conj().T
    return ((a + a.conj().T) / 2 if spd else a).astype(dtype)


def refined(a, b, **options):
    """The report, once the solution has passed."""
    x = outcore.solve(a, b, refine=True, verify=True, **options)
    assert (x.shape, x.dtype) == (b.shape, np.result_type(a, b))
    if x.size:
        wide = np.clongdouble
        a = a.astype(wide) + options.get("jitter", 0) * np.eye(len(a))
        error = abs(a @ x.astype(wide) - b).max(axis=0)
        scale = abs(a).sum(axis=1).max() * abs(x).max(axis=0) + abs(b).max(axis=0)
        assert np.all(error <= max(30, len(a) ** 0.5) * np.finfo(x.dtype).eps * scale)
    report = outcore.last_report()
    assert report["result"]["fallback"] == any("Falling back" in note for note in report["notes"])
    return report


@pytest.mark.parametrize("assume", ["spd", "general"])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_condition_numbers_up_to_1e14(gpus, assume, dtype):
    results = {}
    with outcore.Runtime(gpus=gpus, tile=48):
        for exponent in (2, 4, 6, 7, 8, 10, 14):
            a = conditioned(150, 10.0**exponent, dtype, assume == "spd")
            results[exponent] = refined(a, a @ np.ones((150, 2)) * [1, 1e-200], assume=assume)["result"]
    assert not results[2]["fallback"] and 2 <= results[2]["iterations"] <= 8
    assert results[14]["fallback"]
    if not gpus:
        assert not results[7]["fallback"]
        assert results[2]["iterations"] < results[7]["iterations"]


@pytest.mark.parametrize("assume", ["spd", "general"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_sizes_around_the_tile(gpus, assume, dtype):
    with outcore.Runtime(gpus=gpus, tile=16):
        for n, shape in [(0, (2,)), (1, ()), (5, (0,)), (15, (17,)), (16, (1,)), (17, (3,)), (50, ())]:
            a = conditioned(n, 10, dtype, assume == "spd", n)
            b = np.random.default_rng(n).standard_normal((n, *shape)).astype(dtype)
            assert not refined(a, b, assume=assume, jitter=0.01)["result"]["fallback"]


@pytest.mark.parametrize("assume", ["spd", "general"])
def test_rows_far_outside_the_range_of_single_precision(gpus, assume):
    scales = 10.0 ** np.random.default_rng(3).integers(-100, 100, (90, 1))
    core = conditioned(90, 100, np.float64, assume == "spd")
    a = np.tril(scales * core * scales.T) if assume == "spd" else scales * core
    options = {"triangle": "lower"} if assume == "spd" else {}
    expected = np.ones((90, 1)) / (scales if assume == "spd" else 1)
    b = scales * core.sum(axis=1, keepdims=True)
    x = outcore.solve(
        a, b, assume=assume, refine=True, runtime=outcore.Runtime(gpus=gpus, tile=32), **options
    )
    assert not outcore.last_report()["result"]["fallback"]
    np.testing.assert_allclose(x, expected, rtol=1e-11)


def test_columns_of_very_different_scales(gpus):
    scales = np.geomspace(1e-12, 1e12, 90)
    core = conditioned(90, 100, np.float64, spd=False)
    x = outcore.solve(
        core * scales, core.sum(axis=1), refine=True, runtime=outcore.Runtime(gpus=gpus, tile=32)
    )
    assert not outcore.last_report()["result"]["fallback"]
    np.testing.assert_allclose(x * scales, 1, rtol=1e-11)


def test_a_singular_system_that_has_solutions_is_not_passed_in_silence():
    root = np.random.default_rng(5).standard_normal((60, 59))
    a = root @ np.random.default_rng(6).standard_normal((59, 60))
    with pytest.warns(outcore.IllConditionedWarning):
        outcore.solve(a, a.sum(axis=1), refine=True)


@pytest.mark.parametrize("assume", ["spd", "general"])
def test_it_moves_fewer_bytes_and_keeps_to_its_budgets(gpus, assume):
    a = conditioned(900, 10, np.float64, assume == "spd")
    with outcore.Runtime(gpus=gpus, host_memory="2MiB", gpu_memory="1MiB", tile=64):
        outcore.solve(a, a[0], assume=assume)
        plain = outcore.last_report()
        report = refined(a, a[0], assume=assume)
    assert not report["result"]["fallback"]
    assert 0 < report["peak"]["scratch"] < 0.6 * plain["peak"]["scratch"]
    assert all(report["peak"][tier] <= report["budget"][tier] for tier in ("gpu", "host"))


def test_errors_are_those_of_a_plain_solve():
    a = conditioned(40, 10, np.float64, spd=True)
    with pytest.raises(np.linalg.LinAlgError, match="order 40"):
        outcore.solve(a - np.diag(np.arange(40) == 39), a[0], assume="spd", refine=True)
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        outcore.solve(np.ones((9, 9)), np.ones(9), refine=True)
    with pytest.warns(outcore.IllConditionedWarning):
        outcore.solve(conditioned(40, 1e20, np.float64, spd=False), np.ones(40), refine=True)
    with pytest.raises(ValueError, match="own factor"):
        outcore.solve(np.tril(a), a[0], assume="cholesky", refine=True)
    for assume, (entry, cause) in zip(
        ["spd", "general"], [(9.0, "not symmetric"), (np.nan, "NaN")], strict=True
    ):
        a[3, 30] = entry
        with pytest.raises(ValueError, match=cause):
            outcore.solve(a, a[0], assume=assume, refine=True)


@pytest.mark.parametrize(
    ("name", "assume", "must_converge"),
    [
        ("494_bus", "spd", True),
        ("mhd1280b", "spd", True),
        ("west0067", "general", True),
        ("w156", "general", True),
        ("west0479", "general", True),
        ("tumorAntiAngiogenesis_2", "general", True),
        ("nnc1374", "general", False),
    ],
)
@pytest.mark.filterwarnings("ignore:the matrix is singular")
def test_public_matrices(public_data, gpus, name, assume, must_converge):
    a = pytest.importorskip("scipy.io").mmread(public_data / f"mtx/{name}.mtx").toarray()
    b = np.random.default_rng(4).standard_normal(len(a))
    result = refined(a, b.astype(a.dtype), assume=assume, runtime=outcore.Runtime(gpus=gpus, tile=256))[
        "result"
    ]
    assert not (result["fallback"] and must_converge and not gpus)


@pytest.mark.parametrize("assume", ["spd", "general"])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_a_matrix_that_a_gpu_makes_itself(gpus, assume, dtype):
    points = np.random.default_rng(0).random((301, 8))
    lazy = outcore.kernel(points, kind="matern32", lengthscale=0.7)
    b = (points[:, :3] * (1j if dtype is np.complex128 else 1)).astype(dtype)
    a = np.asarray(lazy) + 0.1 * np.eye(301)
    with outcore.Runtime(gpus=gpus, cpus=2, tile=64):
        x = outcore.solve(lazy, b, refine=True, assume=assume, jitter=0.1)
    assert not outcore.last_report()["result"]["fallback"]
    assert abs(a @ x - b).max() <= 30 * np.finfo(float).eps * a.sum(axis=1).max() * abs(x).max()


@pytest.mark.parametrize(
    ("name", "assume"), [("spd", "spd"), ("symmetric", "general"), ("random", "general")]
)
def test_a_gpu_generates_the_entries_that_the_cores_do(gpus, name, assume):
    a, b = outcore.convert(f"gen:{name}:201:3"), np.ones((201, 1))
    with outcore.Runtime(gpus=gpus, cpus=2, tile=64):
        x = outcore.solve(f"gen:{name}:201:3", b, refine=True, assume=assume)
    assert not outcore.last_report()["result"]["fallback"]
    assert abs(a @ x - b).max() <= 30 * np.finfo(float).eps * abs(a).sum(axis=1).max() * abs(x).max()


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_the_cores_share_a_factor_that_does_not_fit_the_gpu(gpu, dtype):
    a = conditioned(1500, 1000, dtype, True)
    with outcore.Runtime(gpus=1, gpu_memory="2MiB", tile=64):
        assert not refined(a, a[:, :2], assume="spd")["result"]["fallback"]
