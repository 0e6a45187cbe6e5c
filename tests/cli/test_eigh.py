"""eigh and power against NumPy, and on the public matrices."""

import json
import re

import numpy as np
import pytest
import scipy.io
import scipy.linalg

LIMIT = 30
TRIDIAGONALS = [
    *("Fann06", "Fournier_100", "Moler_200", "Orti", "sinc41", "Z_297", "T_0010_stexrfailure_TGK", "T_339"),
    *("T_494_bus", "T_Godunov_169", "T_SkewW21gve+6", "T_W21_g_1e+00", "T_W21_g_1e+12", "T_W21_g_1e-04"),
    *("T_bcsstkm09_1", "T_bug414", "T_zenios"),
]


def check_pairs(outcore, a, tile, gpus, expected):
    """LAPACK's two figures, and the eigenvalues both with and without vectors."""
    n = len(a)
    unit = n * np.finfo(a.dtype).eps
    job = "eigh", outcore.save("a.npy", a), "--tile", tile, "--gpus", gpus
    alone = outcore.result(*job)
    w = outcore.result(*job, "--vectors", "v.npy")
    v = np.load(outcore.folder / "v.npy")
    norm = np.linalg.norm(a, 1)
    assert np.linalg.norm(a @ v - v * w, 1) / norm / unit < LIMIT
    assert np.linalg.norm(v.conj().T @ v - np.eye(n), 1) / unit < LIMIT
    for values in (alone, w):
        assert np.all(np.diff(values) >= 0)
        assert np.abs(values - expected).max() / norm / unit < LIMIT


def read_numbers(path):
    # Fortran leaves the E out of an exponent of three digits.
    return np.array(re.sub(r"(?<=\d)([-+]\d{3})\b", r"e\1", path.read_text()).split()[1:], float)


def made_dense(t):
    for u in np.random.default_rng(1).standard_normal((3, len(t))):
        u *= np.sqrt(2 / (u @ u))
        t = t - np.outer(u, u @ t)
        t = t - np.outer(t @ u, u)
    return (t + t.T) / 2


def test_the_list_has_the_whole_collection(public_data):
    assert {path.stem for path in (public_data / "stcollection").glob("*.dat")} == set(TRIDIAGONALS)


@pytest.mark.parametrize("form", ["given", "dense"])
@pytest.mark.parametrize("name", TRIDIAGONALS)
def test_stcollection(outcore, public_data, gpus, name, form):
    _, d, e = read_numbers(public_data / "stcollection" / f"{name}.dat").reshape(-1, 3).T
    t = np.diag(d) + np.diag(e[:-1], 1) + np.diag(e[:-1], -1)
    published = public_data / "stcollection" / f"{name}.eig"
    expected = np.sort(read_numbers(published)) if published.exists() else np.linalg.eigvalsh(t)
    n = len(t)
    tiles = (n // 12 + 2, n // 3 + 1, n - 1) if n < 1000 else (250,) if form == "given" else (700,)
    for tile in tiles:
        check_pairs(outcore, t if form == "given" else made_dense(t), tile, gpus, expected)


@pytest.mark.parametrize("name", ["494_bus", "mhd1280b", "tumorAntiAngiogenesis_2", "zenios"])
def test_matrix_market(outcore, public_data, gpus, name):
    a = scipy.io.mmread(public_data / "mtx" / f"{name}.mtx").toarray()
    expected = np.linalg.eigvalsh(a)
    check_pairs(outcore, a, len(a) // 5, gpus, expected)
    if len(a) < 2000:
        check_pairs(outcore, a.astype("complex64" if np.iscomplexobj(a) else "float32"), 150, gpus, expected)


@pytest.mark.parametrize(("dtype", "real"), [("complex64", "float32"), ("complex128", "float64")])
def test_values_are_a_real_vector(outcore, dtype, real):
    a = outcore.save("a.npy", np.array([[2, 1j], [-1j, 2]], dtype))
    w = outcore.result("eigh", a, "--largest", 1, "--vectors", "v.npy")
    v = np.load(outcore.folder / "v.npy")
    assert (w.shape, w.dtype, v.shape, v.dtype) == ((1,), real, (2, 1), dtype)
    np.testing.assert_allclose([w[0], v[0, 0] / v[1, 0]], [3, 1j], rtol=1e-6)


def test_a_metric_as_in_scipy(outcore, spd):
    a = np.minimum.outer(np.arange(1, 71), np.arange(1, 71))
    options = "--metric", outcore.save("b.npy", spd), "--index", "10:30", "--tile", 16, "--verify"
    expected = scipy.linalg.eigh(a, spd, eigvals_only=True)[10:30]
    np.testing.assert_allclose(outcore.result("eigh", "gen:minij:70", *options), expected, rtol=1e-9)


def test_verify_blames_an_ill_conditioned_metric(outcore):
    q = np.linalg.qr(np.random.default_rng(1).standard_normal((60, 60)))[0]
    b = outcore.save("b.npy", (q * np.logspace(0, -12, 60)) @ q.T)
    job = "eigh", "gen:symmetric:60", "--metric", b, "--index", "28:32", "--verify"
    assert "ill-conditioned metric" in outcore.refusal(4, *job)


def test_a_power_as_in_scipy(outcore, spd):
    x = outcore.result("power", outcore.save("a.npy", spd), "--exponent", -0.25, "--tile", 16)
    np.testing.assert_allclose(x, scipy.linalg.fractional_matrix_power(spd, -0.25), atol=1e-13)
    assert np.array_equal(x, x.T)


def test_each_stage_shows(outcore):
    job = "eigh", "gen:symmetric:200", "--tile", 48, "--with-vectors"
    report = outcore.report(*job, "--verify", "--trace", "t.json")
    stages = ["scale", "band", "chase", "divide", "tridiagonal vectors", "back through chase"]
    assert list(report["stages"]) == [*stages, "back through band", "deliver"]
    assert 0 < sum(report["stages"].values()) <= report["seconds"]["compute"] * 1.01 + 0.01
    assert 0 < report["verify"]["orthogonality"] < LIMIT
    events = json.loads((outcore.folder / "t.json").read_text())["traceEvents"]
    assert {event["args"]["stage"] for event in events if event["ph"] == "X"} == {"", *report["stages"]}
    assert ", ".join(stages) in outcore(*job, "--dry-run").stdout


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (3, "eigh gen:random:3x4", "needs a square matrix"),
        (3, "eigh gen:random:4 --vectors v.npy", "not symmetric"),
        (3, "eigh gen:minij:4 --metric gen:spd:5", "the metric gen:spd:5 is 5 x 5"),
        (4, "eigh gen:minij:40 --metric gen:symmetric:40 --vectors v.npy", "the metric gen:symmetric:40"),
        (2, "eigh gen:minij:4 --largest 5", "has 4 eigenvalues"),
        (2, "eigh gen:minij:4 --index 3:2", "LO <= HI"),
        (2, "eigh gen:minij:4 --index 3", "LO:HI"),
        (2, "eigh gen:minij:4 --largest 1 --smallest 1", "only one of"),
        (2, "eigh gen:minij:4 --vectors ./x.npy", "its own file"),
        (2, "eigh gen:minij:4 --vectors v.npy --report v.npy", "would overwrite"),
        (5, "eigh gen:minij:9000 --host-memory 1MiB", "at least --host-memory"),
        (2, "power gen:minij:4", "--exponent"),
        (2, "power gen:minij:4 --exponent 1 --rcond 1", "below 1"),
        (4, "power gen:minij:4 --exponent 5000", "overflows"),
    ],
)
def test_refusals(outcore, status, arguments, cause):
    assert cause in outcore.refusal(status, *arguments.split(), "-o", "x.npy")


def test_no_values_are_written_if_the_vectors_cannot_be(outcore):
    (outcore.folder / "v.npy").mkdir()
    assert "v.npy" in outcore.refusal(2, "eigh", "gen:minij:4", "-o", "w.npy", "--vectors", "v.npy")


def test_eigenvalues_that_overflow(outcore):
    a = outcore.save("a.npy", np.full((40, 40), 1e308))
    assert "overflows f64" in outcore.refusal(4, "eigh", a, "--tile", 16, "-o", "w.npy")


@pytest.mark.parametrize("gpus", [1], indirect=True, ids=["gpu"])
def test_a_large_problem_goes_back_through_the_chase_without_dense_blocks(outcore, gpus):
    options = ["--with-vectors", "--verify", "--gpus", gpus, "--gpu-memory", "2GiB", "--trace", "trace.json"]
    report = outcore.report("eigh", "gen:symmetric:20481", *options)
    assert report["verify"]["residual"] < LIMIT
    assert report["verify"]["orthogonality"] < LIMIT
    names = {
        event["name"] for event in json.loads((outcore.folder / "trace.json").read_text())["traceEvents"]
    }
    assert "reflect" in names
    assert "form block" not in names
