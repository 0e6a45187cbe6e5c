"""--math emulated, on a simulated GPU and on a real one. Small products must be forced to take it."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
import scipy.spatial
from campaign import GPUS
from hazards import disk_fault
from saving import steps_in
from simulation import checked_inverse

FORCED = {"OUTCORE_FORCE_EMULATION": "1"}
DTYPES = ["float32", "float64", "complex64", "complex128"]


class Card:
    """Runs jobs in either arithmetic. The simulated GPU has only f64, and is too slow for large orders."""

    def __init__(self, outcore, environment, order, tile):
        self.outcore, self.environment, self.order, self.tile = outcore, environment, order, tile
        self.limits = f"--gpus {1 if 'LD_PRELOAD' in environment else GPUS} --gpu-memory 900MiB"

    def run(self, math, command, *inputs, options=""):
        if "LD_PRELOAD" in self.environment and inputs[0].dtype != np.float64:
            pytest.skip("the simulated GPU has only f64")
        files = [self.outcore.save(f"{i}.npy", each) for i, each in enumerate(inputs)]
        arguments = f"{options} --math {math} --tile {self.tile} {self.limits} -o x.npy".split()
        report = self.outcore.report(command, *files, *arguments, env=self.environment)
        return np.load(self.outcore.folder / "x.npy"), report["result"].get(
            "emulated"
        ) if "result" in report else None

    def compare(self, residual, *job, **options):
        """Asserts that emulation at most doubles the residual, and returns the emulated share."""
        strict = residual(self.run("strict", *job, **options)[0])
        emulated, share = self.run("emulated", *job, **options)
        figures = residual(emulated), strict
        print(f"residual {figures[0]:.2e}, strict {figures[1]:.2e}, share {share:.2f}")
        assert figures[0] <= 2 * figures[1]
        return share


@pytest.fixture(params=["simulated", "gpu"])
def card(request, outcore):
    if request.param == "simulated":
        return Card(outcore, request.getfixturevalue("simulate")(1000, **FORCED)["env"], 130, 32)
    outcore.require_gpu()
    return Card(outcore, os.environ | FORCED, 2000, 256)


def normal(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def difference(a, b, c):
    """Returns a b - c. The leading digits are multiplied exactly, so its own error is tiny."""
    a, b = (x.astype(np.result_type(x, np.float64)) for x in (a, b))

    def leading(x, axis):
        unit = 2.0 ** (np.frexp(np.abs(x).max(axis=axis, keepdims=True))[1] - 19)
        return np.round(x / unit) * unit

    high_a, high_b = leading(a, 1), leading(b, 0)
    return (high_a @ high_b - c) + (high_a @ (b - high_b) + (a - high_a) @ b)


def positive_definite(kind, n):
    points = np.random.default_rng(0).random((n, 8 if kind != "rbf" else 3))
    r = scipy.spatial.distance.cdist(points, points) / 0.7
    if kind == "rbf":
        return np.exp(-(r**2) / 2) + 1e-10 * np.eye(n)
    matern = (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r) + 1e-3 * np.eye(n)
    scale = np.logspace(-6, 6, n)[np.random.default_rng(1).permutation(n)] if kind == "graded" else np.ones(n)
    return matern * np.outer(scale, scale)


def check_factorizations(card, a, is_definite):
    """Returns the emulated share of each operation."""
    n, norm = len(a), np.linalg.norm
    b = normal((n, n // 3), a.dtype)
    shares = {}

    def of_lu(packed):
        rows = np.load(card.outcore.folder / "p.npy")
        return norm(difference(np.tril(packed, -1) + np.eye(n), np.triu(packed), a[rows]))

    shares["lu"] = card.compare(of_lu, "lu", a, options="--permutation p.npy")
    if is_definite:
        shares["cholesky"] = card.compare(lambda x: norm(difference(x, x.conj().T, a)), "cholesky", a)
    for assume in ["general", "spd"][: 1 + is_definite]:
        options = {"options": f"--assume {assume}"}
        shares[f"{assume} inverse"] = card.compare(
            lambda x: norm(difference(x, a, np.eye(n))), "inverse", a, **options
        )
        shares[f"{assume} solve"] = card.compare(
            lambda x: norm(difference(a, x, b)), "solve", a, b, **options
        )
    return shares


@pytest.mark.parametrize("kind", ["matern", "rbf", "graded"])
def test_cholesky_of_hard_matrices(card, kind):
    a = positive_definite(kind, card.order)
    scale = np.sqrt(np.outer(a.diagonal(), a.diagonal()))
    assert card.compare(lambda x: np.linalg.norm(difference(x, x.T, a) / scale), "cholesky", a) > 0.4
    inverse = card.compare(
        lambda x: np.linalg.norm(difference(x, a, np.eye(len(a)))), "inverse", a, options="--assume spd"
    )
    assert inverse > 0.3


@pytest.mark.parametrize("card", ["gpu"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "dtype"), [*(("matern", dtype) for dtype in DTYPES), ("rbf", "float64"), ("graded", "float64")]
)
def test_factors_inverses_and_solves(card, kind, dtype):
    a = positive_definite(kind, card.order)
    if np.dtype(dtype).kind == "c":
        phases = np.exp(1j * np.arange(len(a)))
        a = a * np.outer(phases, phases.conj())
    assert check_factorizations(card, a.astype(dtype), True)["cholesky"] > 0.7


@pytest.mark.parametrize("card", ["gpu"], indirect=True)
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_general_matrix(card, dtype):
    assert min(check_factorizations(card, normal((card.order,) * 2, dtype, 5), False).values()) > 0.4


@pytest.mark.parametrize("card", ["gpu"], indirect=True)
def test_public_matrices(card, public_data):
    card.tile, checked = 64, 0
    for path in sorted((public_data / "mtx").glob("*.mtx")):
        a = scipy.io.mmread(path)
        a = a.toarray() if scipy.sparse.issparse(a) else a
        a = a.astype(np.result_type(a, np.float64))
        if a.shape[0] == a.shape[1] and 128 < len(a) < 1500 and np.linalg.cond(a) < 1e15:
            print(
                path.name,
                check_factorizations(card, a, scipy.linalg.ishermitian(a) and np.linalg.eigvalsh(a)[0] > 0),
            )
            checked += 1
    assert checked > 0


@pytest.mark.parametrize("card", ["gpu"], indirect=True)
@pytest.mark.parametrize("dtype", ["f64", "c64"])
@pytest.mark.parametrize(
    "job",
    [
        "eigh gen:kernel:2001 --with-vectors",
        "svd gen:kernel:1501 --with-vectors",
        "qr gen:kernel:2001 --q q.npy",
    ],
)
def test_orthogonal_factorizations(card, job, dtype):
    arguments = f"{job} --dtype {dtype} --tile 512 {card.limits} --verify --math".split()
    strict, emulated = (
        card.outcore.report(*arguments, math, env=card.environment) for math in ("strict", "emulated")
    )
    print(strict["verify"], emulated["verify"], emulated["result"])
    assert emulated["result"]["emulated"] > 0.1
    for figure in ("residual", "orthogonality"):
        assert emulated["verify"][figure] <= 2 * strict["verify"][figure]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("spread", [0, 40])
def test_a_product_keeps_its_entrywise_accuracy(card, dtype, spread):
    n = card.order
    a, b = normal((n // 2, 4 * card.tile), dtype, 1), normal((4 * card.tile, n // 3), dtype, 2)
    a[3] = 0
    scale = (2.0 ** np.random.default_rng(3).integers(-spread, spread + 1, len(b))).astype(dtype)
    bound = np.maximum(np.abs(a) @ np.abs(b), np.finfo(dtype).tiny)
    share = card.compare(
        lambda x: (np.abs(difference(a, b, x)) / bound).max(), "gemm", a * scale, b / scale[:, None]
    )
    assert share == (0 if spread else 1)


def test_only_the_jobs_type_crosses_the_link(outcore, simulate):
    job = ["gemm", "gen:random:96:1", "gen:random:96:2", "--tile=32", "--verify", "--gpu-memory=64MiB"]
    strict = outcore.report(*job, **simulate(1000))
    emulated = outcore.report(*job, "--math=emulated", **simulate(1000, **FORCED))
    assert emulated["result"]["emulated"] == 1 and "result" not in strict
    assert emulated["bytes"] == strict["bytes"]
    assert emulated["peak"]["gpu"] <= 64 * 2**20


@pytest.mark.parametrize("gpus", [1, 3])
def test_an_inverse_that_spills(outcore, simulate, gpus):
    options = "--math=emulated", "--gpu-memory=1MiB", "--host-memory=640KiB"
    report, _ = checked_inverse(outcore, *options, **simulate(*[1000] * gpus, **FORCED))
    assert report["result"]["emulated"] > 0.5 and report["workers"]["gpu"] == gpus
    assert report["peak"]["gpu"] <= 2**20
    assert report["bytes"]["disk_read" if gpus == 1 else "between_gpus"] > 0


def test_killed_and_resumed_between_merged_products(outcore, simulate):
    machine = simulate(1000, **FORCED)
    job = [
        "cholesky",
        "gen:minij:200",
        "--tile=24",
        "--math=emulated",
        "--gpu-memory=8MiB",
        "--checkpoint=saved",
        "-o",
        "l.npy",
    ]
    kill = disk_fault(outcore, "saved", "rename", 14, "kill")
    kill = machine["env"] | kill | {"LD_PRELOAD": f"{kill['LD_PRELOAD']} {machine['env']['LD_PRELOAD']}"}
    for _ in range(4):
        before = steps_in(outcore.folder / "saved")
        outcore(*job, "--checkpoint-every=0", status=-signal.SIGKILL, env=kill)
        assert steps_in(outcore.folder / "saved") > before
    report = outcore.report(*job, **machine)
    assert report["resumed"] and report["result"]["emulated"] > 0.5
    np.testing.assert_array_equal(np.load(outcore.folder / "l.npy"), np.tri(200))


def test_on_two_ranks(outcore, simulate, mpirun):
    report, _ = checked_inverse(
        outcore, "--math=emulated", "--gpu-memory=8MiB", launcher=mpirun(2), **simulate(1000, **FORCED)
    )
    assert report["result"]["emulated"] > 0.5 and len(report["ranks"]) == 2


def plan_of(outcore, simulate, job, card="H100", budget=16, link=55):
    arguments = (
        f"{job} --gpu-memory {budget}GiB --host-memory 100GiB --cpus 16 --dry-run --report r.json".split()
    )
    done = outcore(*arguments, **simulate(80000, SIMULATED_CARDS=card, SIMULATED_LINK=str(link)))
    return json.loads(Path(outcore.folder, "r.json").read_text()), done.stderr


@pytest.mark.parametrize(
    "job",
    ["cholesky gen:spd:100000", "lu gen:random:60000", "qr gen:random:60000x30000", "eigh gen:minij:40000"],
)
def test_a_card_with_slow_doubles_is_advised_and_gains(outcore, simulate, job):
    strict, advice = plan_of(outcore, simulate, job, "RTX5090")
    emulated, notes = plan_of(outcore, simulate, f"{job} --math emulated", "RTX5090")
    assert "--math emulated would make this" in advice and "emulated" not in notes
    assert emulated["result"]["emulated"] > 0.7 and emulated["peak"]["gpu"] <= 16 * 2**30
    assert emulated["modelled_seconds"] < strict["modelled_seconds"] / 2


@pytest.mark.parametrize(
    ("job", "budget"),
    [
        ("cholesky gen:spd:3000", 16),
        ("cholesky gen:spd:60000", 1),
        ("gemm gen:random:90000 gen:random:90000x8", 16),
    ],
)
def test_where_it_cannot_pay_the_plan_is_the_strict_one(outcore, simulate, job, budget):
    strict, notes = plan_of(outcore, simulate, job, budget=budget)
    emulated, _ = plan_of(outcore, simulate, f"{job} --math emulated", budget=budget)
    assert emulated["result"]["emulated"] == 0 and "emulated" not in notes
    assert [emulated[key] for key in ("tasks", "bytes", "peak")] == [
        strict[key] for key in ("tasks", "bytes", "peak")
    ]


def test_a_slow_link_keeps_a_job_native_that_a_fast_one_emulates(outcore, simulate):
    job = "cholesky gen:spd:65536 --math emulated"
    shares = [plan_of(outcore, simulate, job, link=link)[0]["result"]["emulated"] for link in (55, 10)]
    assert shares[0] > 0.8 and shares[1] == 0


def test_the_cores_stay_native_and_other_kinds_are_for_products(outcore):
    assert (
        outcore.report("cholesky", "gen:spd:300", "--math=emulated", "--gpus=0", "--verify")["result"][
            "emulated"
        ]
        == 0
    )
    assert "one of strict, emulated" in outcore.refusal(2, "cholesky", "gen:spd:300", "--math=tf32")
