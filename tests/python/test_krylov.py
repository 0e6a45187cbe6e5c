"""A few eigenpairs or singular triplets by iteration, on the spectra that break such solvers."""

import warnings

import numpy as np
import pytest

import outcore

N, K = 160, 5
RAMP = np.linspace(0, 1, N)
SPECTRA = {
    "decaying": 0.8 ** np.arange(N),
    "multiplicity above k": np.r_[np.full(40, 2.0), RAMP[40:]],
    "cluster across the cut": np.r_[3, 2 + 1e-9 * np.arange(9), RAMP[10:]],
    "rank below k": np.r_[2, 1, np.zeros(N - 2)],
    "large negative end": np.r_[-1e4, -9e3, 2 + np.arange(K), RAMP[K + 2 :]],
    "flat": RAMP,
}
STRUCTURED = {
    "identity": np.eye(N),
    "zero": np.zeros((N, N)),
    "ones": np.ones((N, N)),
    "diagonal of low rank": np.diag(np.r_[1.0, 1.0, np.zeros(N - 2)]),
    "equal blocks": np.kron(np.eye(N // 4), np.ones((4, 4))),
    "graded": np.diag(10.0 ** -np.arange(N / 8, step=0.125)),
}


def result():
    return outcore.last_report()["result"]


@pytest.fixture
def with_spectrum(random):
    def make(values, dtype=float):
        q = np.linalg.qr(random(len(values), len(values), dtype=np.promote_types(dtype, float))).Q
        a = (q * values) @ q.conj().T
        return ((a + a.conj().T) / 2).astype(dtype)

    return make


def check_orthonormal(q):
    assert np.abs(q.conj().T @ q - np.eye(q.shape[1])).max() <= (len(q) + 30) * np.finfo(q.dtype).eps


def check_pairs(a, found, places):
    expected = np.linalg.eigvalsh(a.astype(np.promote_types(a.dtype, float)))
    w, v = found
    bound = (len(a) + 30) * np.finfo(a.dtype).eps * np.abs(expected).max()
    assert v.dtype == a.dtype and w.shape == expected[places].shape
    assert np.abs(w - expected[places]).max() <= bound
    assert np.abs(a @ v - v * w).max() <= bound
    check_orthonormal(v)


def check_triplets(a, found, k):
    expected = np.linalg.svdvals(a.astype(np.promote_types(a.dtype, float)))[:k]
    u, s, vh = found
    bound = (max(a.shape) + 30) * np.finfo(a.dtype).eps * expected[0]
    assert np.abs(s - expected).max() <= bound
    assert np.abs(a @ vh.conj().T - u * s).max() <= bound
    assert np.abs(u.conj().T @ a - s[:, None] * vh).max() <= bound
    check_orthonormal(u)
    check_orthonormal(vh.conj().T)


@pytest.fixture
def tiled(gpus):
    with outcore.Runtime(gpus=gpus, cpus=2, tile=128) as entered:
        yield entered


@pytest.mark.filterwarnings("ignore:the rows or columns of the matrix differ")
@pytest.mark.parametrize("name", [*SPECTRA, *STRUCTURED])
def test_hard_spectra(tiled, dtype, with_spectrum, name):
    a = with_spectrum(SPECTRA[name], dtype) if name in SPECTRA else STRUCTURED[name].astype(dtype)
    options = {"method": "krylov", "certify": True, "verify": True}
    check_pairs(a, outcore.eigh(a, largest=K, **options), slice(N - K, N))
    assert result()["method"] == "krylov" and result()["certified"] and result()["passes"] > 0
    if dtype == np.float64:
        check_pairs(-a, outcore.eigh(-a, smallest=K, **options), slice(K))
        check_triplets(a, outcore.svd(a, largest=K, method="krylov", verify=True), K)
        assert result()["method"] == "krylov"


@pytest.mark.parametrize("shape", [(210, 110), (110, 210)], ids=str)
def test_singular_values_far_below_the_largest(tiled, dtype, random, shape):
    wide = np.promote_types(dtype, float)
    u, v = (np.linalg.qr(random(rows, 110, dtype=wide)).Q for rows in shape)
    a = ((u * 10.0 ** -np.arange(110)) @ v.conj().T).astype(dtype)
    check_triplets(a, outcore.svd(a, largest=13, method="krylov", verify=True), 13)
    assert result()["method"] == "krylov" and result()["passes"] <= 8


@pytest.mark.parametrize("width", [10, 30, 100, 1000])
def test_a_cluster_as_narrow_as_rounding(random, width):
    a = np.diag(1 + width * np.finfo(float).eps * random(56))
    check_pairs(a, outcore.eigh(a, largest=2, method="krylov", certify=True), slice(-2, None))
    check_triplets(a[:, :40], outcore.svd(a[:, :40], largest=2, method="krylov"), 2)


@pytest.mark.parametrize(("n", "k"), [(0, 0), (1, 1), (8, 1), (31, 0), (31, 4), (32, 4), (33, 2), (65, 1)])
def test_edge_sizes(runtime, with_spectrum, n, k):
    a = with_spectrum(0.5 ** np.arange(n))
    expected = "krylov" if 0 < 8 * k <= n else "direct"
    pairs = outcore.eigh(a, largest=k, method="krylov", verify=True)
    assert result()["method"] == expected and pairs.eigenvectors.shape == (n, k)
    triplets = outcore.svd(a, largest=k, method="krylov", verify=True)
    assert result()["method"] == expected and triplets.U.shape == (n, k)
    if k:
        check_pairs(a, pairs, slice(n - k, n))
        check_triplets(a, triplets, k)


def test_a_block_wider_than_a_tile(gpus, with_spectrum):
    a = with_spectrum(0.6 ** np.arange(300))
    with outcore.Runtime(gpus=gpus, tile=32):
        check_pairs(a, outcore.eigh(a, largest=35, method="krylov", certify=True), slice(-35, None))


@pytest.mark.parametrize("end", ["largest", "smallest"])
def test_descending(tiled, with_spectrum, end):
    a = with_spectrum(np.r_[-(0.5 ** np.arange(N // 2)), 0.5 ** np.arange(N // 2)])
    places = np.arange(N)[::-1][slice(K) if end == "largest" else slice(-K, None)]
    check_pairs(a, outcore.eigh(a, method="krylov", descending=True, **{end: K}), places)


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_the_scale_does_not_matter(tiled, with_spectrum, scale):
    a = with_spectrum(SPECTRA["decaying"]) * scale
    check_pairs(a, outcore.eigh(a, largest=K, method="krylov", certify=True), slice(-K, None))
    check_triplets(a, outcore.svd(a, largest=K, method="krylov"), K)


@pytest.mark.parametrize(
    ("entry", "message"), [(1e-310, "end of the range"), (1e300, "end of the range"), (1e308, "overflow")]
)
def test_the_ends_of_the_range_are_refused(entry, message):
    with pytest.raises(outcore.NumericalError, match=message):
        outcore.eigvalsh(np.full((N, N), entry), largest=1, method="krylov")


def test_a_product_that_vanishes_is_warned_of():
    with pytest.warns(outcore.IllConditionedWarning, match="underflows"):
        outcore.eigvalsh(np.full((N, N), 5e-324), largest=1, method="krylov")


def test_a_larger_tolerance_saves_passes(with_spectrum):
    a = with_spectrum(RAMP)
    outcore.eigvalsh(a, largest=K, method="krylov")
    passes = result()["passes"]
    w, v = outcore.eigh(a, largest=K, method="krylov", tolerance=1e-4, verify=True, certify=True)
    assert result()["passes"] < passes / 2
    assert 1e-8 < np.linalg.norm(a @ v - v * w, axis=0).max() <= 1e-4


def test_it_says_when_it_cannot_converge():
    with pytest.raises(outcore.NumericalError, match=r"in 500 passes: its residual is \d.*method=direct"):
        outcore.eigvalsh(np.diag(0.9 ** np.arange(150)), smallest=1, method="krylov")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "krylov"}, "pass largest or smallest too"),
        ({"method": "krylov", "index": (0, 2)}, "pass largest or smallest too"),
        ({"method": "krylov", "largest": 1, "metric": np.eye(9)}, "takes no metric"),
        ({"method": "lanczos"}, "auto, direct, krylov"),
        ({"method": "krylov", "largest": 10}, "does not fit"),
        ({"largest": 1, "tolerance": 1e-17}, "at least 2.3e-16"),
        ({"largest": 1, "tolerance": 1}, "below 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(outcore.UsageError, match=message):
        outcore.eigvalsh(np.eye(9), **options)


@pytest.mark.parametrize(("entry", "message"), [(np.nan, "NaN at row 150, column 3"), (9, "not symmetric")])
def test_invalid_entries_are_named(tiled, entry, message):
    a = np.eye(N)
    a[150, 3] = entry
    with pytest.raises(outcore.InputError, match=message):
        outcore.eigvalsh(a, largest=2, method="krylov")


@pytest.fixture(scope="module")
def points():
    return np.random.default_rng(2).random((2100, 3))


def test_auto_iterates_on_a_lazy_matrix_that_it_never_stores(points):
    k = outcore.kernel(points, kind="matern32", lengthscale=0.7)
    with outcore.Runtime(gpus=0, host_memory="16MiB"):
        found = outcore.eigh(k, largest=10, jitter=0.5)
        report = outcore.last_report()
    assert report["result"]["method"] == "krylov" and report["result"]["passes"] <= 12
    assert report["peak"]["host"] <= 16 * 2**20 < 4 * len(k) ** 2
    assert report["bytes"]["disk_written"] < len(k) ** 2 / 2, "only parts of the basis may spill"
    check_pairs(np.asarray(k) + 0.5 * np.eye(len(k)), found, slice(-10, None))


def test_auto_hands_over_early_where_iterating_is_hopeless(points):
    k = np.asarray(outcore.kernel(points, kind="matern32", lengthscale=0.7))
    with warnings.catch_warnings(action="error"), outcore.Runtime(gpus=0):
        w = outcore.eigvalsh(k, smallest=3, certify=True)
    assert result()["method"] == "direct" and result()["certified"] and 0 < result()["passes"] <= 25
    assert np.abs(w - np.linalg.eigvalsh(k)[:3]).max() <= 1e-11


def test_auto_hands_over_at_the_end_of_the_range():
    w = outcore.eigvalsh(np.full((2048, 2048), 1e300), largest=1, runtime=outcore.Runtime(gpus=0))
    assert result()["method"] == "direct" and w == pytest.approx([2048e300])


def test_auto_is_direct_for_a_small_matrix():
    outcore.svdvals(np.eye(300), largest=1)
    assert result() == {"method": "direct", "passes": 0}


def test_a_large_mean_does_not_end_the_iteration_early(random):
    """The rest of the spectrum is only some tens of ε‖A‖ wide, so any vector has a small residual there."""
    noise = random(600, 600)
    a = ((noise + noise.T) / 2 + 3e4).astype("f4")
    expected = np.linalg.eigvalsh(a.astype(float))[:3]
    found = outcore.eigvalsh(a, smallest=3, method="krylov", certify=True)
    rounding = np.finfo("f4").eps * 600 * 3e4
    assert np.abs(found - expected).max() < 2 * rounding < abs(expected[0]) / 5
    assert result()["certified_within"] > np.abs(found - expected).max()


def test_a_graded_matrix_keeps_the_digits_that_the_direct_method_gives(random):
    diagonal = np.diag(np.r_[1e18, np.arange(1.0, 2048)])
    table = (random(2100, 2048) * np.r_[1e6, 0.9 ** np.arange(2047).clip(0, 40)]).astype("f4")
    with outcore.Runtime(gpus=0):
        assert outcore.eigvalsh(diagonal, smallest=3) == pytest.approx([1, 2, 3])
        assert result()["method"] == "direct" and result()["passes"] > 0
        expected = np.linalg.svdvals(table.astype(float))[:3]
        assert outcore.svdvals(table, largest=3) == pytest.approx(expected, rel=1e-5)
        assert outcore.svdvals(table, largest=1) == pytest.approx(expected[:1], rel=1e-5)
        assert result()["method"] == "krylov"
        with pytest.warns(outcore.IllConditionedWarning, match="differ in scale.*method=direct"):
            outcore.svdvals(table, largest=3, method="krylov")


def test_many_restarts_stay_in_the_planned_memory(random):
    outcore.svdvals(random(700, 500), largest=3, method="krylov", runtime=outcore.Runtime(gpus=0, tile=256))
    assert result()["passes"] > 60 and outcore.last_report()["bytes"]["disk_written"] == 0


def test_a_hand_over_that_does_not_fit_names_the_way_out():
    with (
        outcore.Runtime(gpus=0, host_memory="3MiB"),
        pytest.raises(outcore.ResourceError, match="method=krylov"),
    ):
        outcore.eigh("gen:symmetric:2100", largest=5)
