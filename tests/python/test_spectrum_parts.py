"""The order of the eigenvalues, and results whose size the data decides."""

import numpy as np
import pytest
import scipy.linalg

import outcore

N = 70


@pytest.fixture
def hermitian(random, dtype):
    """Its eigenvalues are the whole numbers from -20 on."""
    q = np.linalg.qr(random(N, N, dtype=np.promote_types(dtype, float))).Q
    a = (q * np.arange(-20, N - 20)) @ q.conj().T
    return ((a + a.conj().T) / 2).astype(dtype)


def check(a, found, expected):
    w, v = found
    bound = 50 * N * np.finfo(a.dtype).eps
    assert v.shape == (N, len(expected)) and w.shape == (len(expected),)
    assert np.abs(w - expected).max(initial=0) <= bound
    assert np.abs(a @ v - v * w).max(initial=0) <= bound
    assert np.abs(v.conj().T @ v - np.eye(len(w))).max(initial=0) <= bound / 50


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, range(-20, 50)),
        ({"largest": 2}, [48, 49]),
        ({"index": (1, 4)}, [-19, -18, -17]),
        ({"interval": (-2.5, 35.5)}, range(-2, 36)),
        ({"interval": (-np.inf, -18.5)}, [-20, -19]),
        ({"interval": (60, None)}, []),
    ],
    ids=str,
)
def test_either_order(runtime, hermitian, same, options, expected):
    for descending in (False, True):
        ordered = np.array(expected)[:: -1 if descending else 1]
        found = outcore.eigh(hermitian, descending=descending, verify=True, **options)
        check(hermitian, found, ordered)
        same(outcore.eigvalsh(hermitian, descending=descending, **options), found.eigenvalues)


def test_an_interval_has_its_upper_end_only():
    assert list(outcore.eigvalsh(np.diag([1.0, 2, 3, 3, 4]), interval=(1, 3))) == [2, 3, 3]
    assert list(outcore.eigvalsh(np.diag([1.0, 2]), interval=(2, 2))) == []
    assert list(outcore.eigvalsh(np.empty((0, 0)), interval=(0, 1))) == []
    assert not np.signbit(outcore.eigvalsh(np.zeros((2, 2)), descending=True)).any()


def test_late_results_reach_every_destination(runtime, tmp_path):
    a = np.diag(np.arange(N, dtype=float))
    _, held = outcore.eigh(a, interval=(1.5, 4.5), out=(tmp_path / "w.npy", outcore.Matrix()))
    check(a, (np.load(tmp_path / "w.npy"), np.asarray(held)), [2, 3, 4])
    assert [path.name for path in tmp_path.iterdir()] == ["w.npy"]
    assert outcore.eigvalsh(a, interval=(1.5, 4.5), out=np.empty(3)) == pytest.approx([2, 3, 4])
    with pytest.raises(outcore.Error, match="shape"):
        outcore.eigvalsh(a, interval=(1.5, 4.5), out=np.empty(4))


def test_a_stack_needs_equal_counts():
    stack = np.array([np.diag([1.0, 2, 3]), np.diag([1.0, 5, 6])])
    assert outcore.eigvalsh(stack, interval=(0, 1.5)).shape == (2, 1)
    with pytest.raises(outcore.InputError, match="each matrix"):
        outcore.eigvalsh(stack, interval=(0, 4))


@pytest.mark.parametrize("rank", [0, 9, 50, N])
def test_a_nearly_singular_metric(runtime, hermitian, random, dtype, rank):
    q = np.linalg.qr(random(N, N, dtype=np.promote_types(dtype, float))).Q
    weights = np.r_[np.linspace(1, 2, rank), 1e-12 * random(N - rank)] * (rank > 0)
    b = (q * weights) @ q.conj().T
    b = ((b + b.conj().T) / 2).astype(dtype)
    kept = q[:, :rank] / np.sqrt(weights[:rank])
    expected = np.linalg.eigvalsh(kept.conj().T @ hermitian @ kept)
    bound = 200 * N * np.finfo(dtype).eps

    w, v = outcore.eigh(hermitian, metric=b, rcond=1e-4, verify=True)
    assert outcore.last_report()["result"]["rank"] == rank and v.shape == (N, rank)
    assert np.abs(w - expected).max(initial=0) <= bound
    assert np.abs(v.conj().T @ hermitian @ v - np.diag(w)).max(initial=0) <= bound
    assert np.abs(v.conj().T @ b @ v - np.eye(rank)).max(initial=0) <= bound / 50
    for options, part in [
        ({"largest": 12, "descending": True}, expected[::-1][:12]),
        ({"smallest": 12}, expected[:12]),
        ({"interval": (0.1, 99)}, expected[expected > 0.1]),
    ]:
        assert outcore.eigvalsh(hermitian, metric=b, rcond=1e-4, **options) == pytest.approx(part, abs=bound)


def test_an_interval_with_a_metric(runtime, random, definite):
    a, b = definite(N) - 2 * N * np.eye(N), definite(N)
    expected = scipy.linalg.eigvalsh(a, b, subset_by_value=(0, 1))
    w, v = outcore.eigh(a, metric=b, interval=(0, 1), descending=True, verify=True)
    assert 0 < len(w) < N and w == pytest.approx(expected[::-1])
    assert np.abs(a @ v - b @ v * w).max() < 1e-11


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"interval": (2, 1)}, outcore.UsageError, "LO <= HI"),
        ({"interval": (np.nan, 1)}, outcore.UsageError, "LO:HI"),
        ({"interval": 1}, outcore.UsageError, "a pair"),
        ({"interval": (0, 1), "largest": 1}, outcore.UsageError, "only one of"),
        ({"rcond": 0.1}, outcore.UsageError, "pass metric too"),
        ({"rcond": 0.1, "metric": np.diag([1.0, -1])}, outcore.NumericalError, "not positive semidefinite"),
        ({"rcond": 0, "metric": np.diag([1, 1e-17])}, outcore.NumericalError, "pass rcond=2e-15 or more"),
        ({"metric": np.diag([1.0, 0])}, outcore.NumericalError, "rcond"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        outcore.eigvalsh(np.eye(2), **options)
