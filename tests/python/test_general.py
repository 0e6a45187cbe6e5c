"""LU, QR, the SVD and least squares, judged by scaled residuals."""

import re

import numpy as np
import pytest
import scipy.io
import scipy.linalg

import outcore

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
may_be_ill_conditioned = pytest.mark.filterwarnings("ignore::outcore.IllConditionedWarning")


def norm(a):
    return float(np.abs(a).sum(axis=0).max(initial=0))


def assert_small(error, scale, like):
    """As in LAPACK's tests. NaN fails."""
    assert norm(error) <= 30 * max(1, *like.shape) * np.finfo(like.dtype).eps * scale


def assert_orthonormal(q):
    assert_small(q.conj().T @ q - np.eye(q.shape[1]), 1, q)


def check_lu(a, **options):
    packed, p = outcore.lu(a, **options)
    lower = np.tril(packed, -1) + np.eye(len(a), dtype=a.dtype)
    assert sorted(p) == list(range(len(a)))
    assert np.abs(lower).max(initial=0) <= (1.42 if a.dtype.kind == "c" else 1)  # pivots of whole columns
    assert_small(a[p] - lower @ np.triu(packed), norm(a), a)


def check_systems(a, b, **options):
    check_lu(a, **options)
    x = outcore.inv(a, **options)
    assert_small(a @ x - np.eye(len(a)), norm(a) * norm(x), a)
    x = outcore.solve(a, b, **options)
    assert (x.shape, x.dtype) == (b.shape, a.dtype)
    assert_small(a @ x - b, norm(a) * norm(x), a)


def check_qr(a, **options):
    q, r = outcore.qr(a, **options)
    assert q.shape == (len(a), min(a.shape))
    assert (r == np.triu(r)).all()
    assert (r.diagonal() == abs(r.diagonal())).all()
    assert_small(a - q @ r, norm(a), a)
    assert_orthonormal(q)


def check_svd(a, **options):
    alone = outcore.svdvals(a, **options | {"verify": False})
    u, s, vh = outcore.svd(a, **options)
    assert_small((alone - s)[None], s.max(initial=0), a)
    assert (s.shape, s.dtype) == ((min(a.shape),), a.real.dtype)
    assert (s == np.sort(abs(s))[::-1]).all()
    assert_small(a - u * s @ vh, norm(a), a)
    assert_orthonormal(u)
    assert_orthonormal(vh.conj().T)
    return s


def check_minimum_norm(a, b, rank, **options):
    wide = a.astype(complex)
    expected = np.linalg.pinv(wide, 1e-5)
    condition = np.linalg.norm(wide) * np.linalg.norm(expected)
    x, residuals, found_rank, s = outcore.lstsq(a, b, **options)
    assert (found_rank, x.dtype) == (rank, a.dtype)
    assert_small(x - expected @ b, condition * norm(expected) * norm(b), a)
    assert_small(s - np.linalg.svd(wide, compute_uv=False), norm(s), a)
    if rank == a.shape[1] < a.shape[0]:
        assert_small(residuals - (abs(a @ x - b) ** 2).sum(axis=0), norm(b) ** 2, a)
    assert_small(outcore.pinv(a, **options) - expected, condition * norm(expected), a)


def check_all(a, b, **options):
    if a.shape[0] == a.shape[1]:
        check_systems(a, b, **options)
    check_qr(a, **options)
    check_svd(a, **options)
    check_minimum_norm(a, b, min(a.shape), **options)


SHAPES = [
    (0, 0),
    (1, 1),
    (31, 31),
    (32, 32),
    (33, 33),
    (70, 70),
    (5, 0),
    (0, 5),
    (1, 40),
    (40, 1),
    (33, 70),
    (300, 17),
]


@pytest.mark.parametrize(("index", "shape"), list(enumerate(SHAPES)), ids=str)
def test_shapes_around_the_tile(runtime, random, index, shape):
    for dtype, columns in [(DTYPES[index % 4], 35), (DTYPES[3 - index % 4], index % 3)]:
        check_all(random(*shape, dtype=dtype), random(shape[0], columns, dtype=dtype), verify=True)


def spills_near_the_least_budgets(check, slack, **limits):
    """Starts from no memory at all, and takes what each refusal asks for."""
    limits |= {"gpu_memory": 0, "host_memory": 0}
    while True:
        try:
            with outcore.Runtime(**limits):
                check()
            return outcore.last_report()["bytes"]["disk_read"] > 0
        except outcore.ResourceError as error:
            asked = {
                key: int(int(size) * 1024 * slack)
                for key, size in re.findall(r"(\w+_memory)=(\d+)KiB", str(error))
            }
            assert asked and all(size > limits[key] for key, size in asked.items())
            limits |= asked


@may_be_ill_conditioned
@pytest.mark.parametrize("seed", range(8))
def test_random_shapes_tiles_workers_and_budgets(gpus, random, seed):
    pick = np.random.default_rng(seed).integers
    dtype, n = DTYPES[seed % 4], pick(150, 220)
    square, b = random(n, n, dtype=dtype), random(n, pick(1, 60), dtype=dtype)
    tall = random(pick(700, 1200), pick(30, 70), dtype=dtype)
    other = tall if seed % 2 else tall.T
    checks = [
        lambda: check_systems(square, b),
        lambda: check_qr(other),
        lambda: check_svd(square[:90, :90]),
        lambda: check_minimum_norm(other, other[:, :3], min(other.shape)),
    ]
    # Every GPU gets the slack, so several GPUs get less each. Otherwise they would hold the whole matrix.
    slack = 1 if seed < 4 else 1 + 0.6 / max(gpus, 1)
    limits = {"gpus": gpus, "cpus": pick(1, 5), "tile": pick(12, 40)}
    spilled = [spills_near_the_least_budgets(check, slack, **limits) for check in checks]
    assert all(spilled) if seed < 4 else any(spilled)


def hard_square_matrices():
    generator = np.random.default_rng(2)
    zero_corner = generator.standard_normal((70, 70))
    zero_corner[:32, :32] = 0
    yield "anti-identity", np.eye(70)[::-1]
    yield "zero leading tile", zero_corner
    yield "orthogonal", np.linalg.qr(zero_corner)[0]
    yield "graded", generator.standard_normal((70, 70)) * np.logspace(0, -14, 70)
    yield "huge", 1e290 * zero_corner
    yield "tiny", 1e-290 * zero_corner


@may_be_ill_conditioned
@pytest.mark.parametrize(
    ("name", "a"), list(hard_square_matrices()), ids=lambda value: value if isinstance(value, str) else ""
)
def test_hard_matrices(runtime, name, a):
    check_systems(a, a[:, 0])
    for matrix in (a, a[:, ::2], a[::2]):
        check_qr(matrix)
        check_svd(matrix)
    assert outcore.slogdet(a) == pytest.approx(np.linalg.slogdet(a), abs=1e-9)
    assert name == "graded" or np.allclose(outcore.pinv(a) @ a, np.eye(70))


@pytest.mark.parametrize("shape", [(200, 40), (40, 200), (50, 50)], ids=str)
@pytest.mark.parametrize("rank", [0, 7])
def test_rank_deficiency(runtime, random, shape, rank):
    a = random(shape[0], rank, dtype=complex) @ random(rank, shape[1])
    check_qr(a)
    check_svd(a, verify=True)
    check_minimum_norm(a, random(shape[0]), rank, verify=True)


@pytest.mark.parametrize("n", [100, 1000])
def test_uniform_single_precision_is_not_called_singular(gpus, n):
    a = np.random.default_rng(n).random((n, n), np.float32)
    with outcore.Runtime(gpus=gpus, tile=n // 3):
        check_systems(a, a[:, :2])
        check_qr(a)
        check_svd(a[:, : n // 4])


@pytest.mark.parametrize("function", [outcore.lu, outcore.qr, outcore.svd, outcore.pinv, outcore.inv])
def test_a_result_may_take_the_place_of_the_input(runtime, random, same, function):
    a = random(70, 70, dtype=complex)
    expected, found = function(a), function(a, overwrite=True, verify=True)
    expected, found = (result[0] if isinstance(result, tuple) else result for result in (expected, found))
    assert found is a
    same(found, expected)


def test_one_to_nine(runtime):
    a = np.arange(1.0, 10).reshape(3, 3)
    with pytest.raises((np.linalg.LinAlgError, outcore.IllConditionedWarning), match="singular"):
        outcore.inv(a)
    with pytest.raises((np.linalg.LinAlgError, outcore.IllConditionedWarning), match="singular"):
        outcore.solve(a, a)
    x, _, rank, _ = outcore.lstsq(a, a)
    assert rank == 2
    np.testing.assert_allclose(6 * x, [[5, 2, -1], [2, 2, 2], [-1, 2, 5]], atol=1e-12)


def test_a_zero_pivot_is_named(runtime, random):
    a = random(70, 70)
    a[:, 41] = 0
    with pytest.raises(np.linalg.LinAlgError, match="pivot 41 "):
        outcore.solve(a, a[0])
    assert outcore.slogdet(a) == (0, -np.inf)
    check_lu(a, allow_singular=True)
    x, _, rank, _ = outcore.lstsq(np.diag([1.0, 0, 2]), [1, 1, 1], 0)
    assert (rank, list(x)) == (2, pytest.approx([1, 0, 0.5]))


@pytest.mark.parametrize("function", [outcore.inv, outcore.lu, outcore.qr, outcore.svd, outcore.pinv])
def test_nan_is_refused_with_its_place(runtime, random, function):
    a = random(40, 40 if function in (outcore.inv, outcore.lu) else 70)
    a[35, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 35, column 3"):
        function(a)


@pytest.mark.parametrize("dtype", DTYPES)
def test_figures_and_options(runtime, random, definite, same, dtype):
    a = random(70, 70, dtype=dtype) + 20 * np.eye(70, dtype=dtype)[::-1]
    for found, expected in zip(outcore.slogdet(a), np.linalg.slogdet(a), strict=True):
        assert (found.dtype, found) == (expected.dtype, pytest.approx(expected, rel=1e-4))
    same(outcore.inv(a, diagonal=True, verify=True), np.linalg.inv(a).diagonal())
    assert complex(*np.ravel(outcore.last_report()["result"]["sign"])) == pytest.approx(
        np.linalg.slogdet(a).sign, rel=1e-4
    )
    same(outcore.inv(a, jitter=2), np.linalg.inv(a + 2 * np.eye(70, dtype=dtype)))
    u, s, vh = outcore.svd(a[:50], largest=3, verify=True)
    same(s, np.linalg.svd(a[:50], compute_uv=False)[:3])
    assert_small(a[:50] @ vh.conj().T - u * s, norm(a), a)
    same(outcore.qr(a, "r"), outcore.qr(a).R)

    graded = np.logspace(0, -2, 70).astype(dtype)
    for function, matrix in [
        (outcore.lu, a * graded),
        (outcore.cholesky, graded[:, None] * definite(70, dtype) * graded),
    ]:
        function(matrix)
        assert (
            1 / 3
            < outcore.last_report()["result"]["rcond"] * np.linalg.cond(matrix.astype(complex), "fro")
            < 3
        )
    with pytest.warns(outcore.IllConditionedWarning):
        outcore.inv(np.diag([1, 1e-18]).astype(dtype), assume="spd")


@pytest.mark.parametrize("tile", [None, 4])
def test_filip(gpus, public_data, tile):
    lines = (public_data / "nist_strd/Filip.dat").read_text().splitlines()
    certified = [float(line.split()[1]) for line in lines if re.match(r"\s+B\d+ ", line)]
    y, x = np.loadtxt(lines[60:]).T
    found = outcore.lstsq(x[:, None] ** np.arange(11), y, 0, runtime=outcore.Runtime(gpus=gpus, tile=tile))[0]
    np.testing.assert_allclose(found, certified, rtol=1e-7)


@pytest.mark.parametrize("tile", [3, 16, None])
def test_public_bidiagonal_matrices(gpus, public_data, tile):
    files = list((public_data / "stcollection_bidiag").glob("*.dat"))
    assert files
    for file in files:
        _, d, e = np.loadtxt(file.read_text().upper().replace("D", "E").splitlines()[1:]).T
        a = np.diag(d) + np.diag(e[:-1], 1)
        s = check_svd(a, runtime=outcore.Runtime(gpus=gpus, tile=tile))
        assert_small(s - scipy.linalg.svdvals(a), s[0], a)


SMALL = ["494_bus", "ash219", "lp_e226", "tumorAntiAngiogenesis_2", "w156", "west0067", "west0479"]
LARGE = ["mhd1280b", "nnc1374", "plsk1919", "zenios"]


@may_be_ill_conditioned
@pytest.mark.parametrize("name", SMALL + LARGE)
def test_public_matrices(gpus, public_data, name):
    a = scipy.io.mmread(public_data / f"mtx/{name}.mtx").toarray()
    a = a.astype(np.result_type(a, float))
    for tile, cpus in [(len(a) // 7, 3), (len(a) // 2, 1)][: 2 if gpus or name in SMALL[1::2] else 1]:
        with outcore.Runtime(gpus=gpus, tile=tile, cpus=cpus):
            if name in ("plsk1919", "zenios"):
                check_lu(a, allow_singular=True)
            elif a.shape[0] == a.shape[1]:
                check_systems(a, a[:, :2])
            if gpus or name in SMALL:  # the others take cores minutes
                check_qr(a)
                check_svd(a)
