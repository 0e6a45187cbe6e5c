"""Kernel matrices, side inputs and solves with stored factors, as commands and in batches."""

import filecmp
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, Matern
from test_ranks import write_batch

LENGTHS = [0.5, 1.5, 4.0]
POINTS = np.random.default_rng(3).random((70, 3))


@pytest.mark.parametrize(
    ("kind", "reference"),
    [("rbf", RBF(LENGTHS))] + [(f"matern{n}2", Matern(LENGTHS, nu=n / 2)) for n in (1, 3, 5)],
)
def test_kernel_matrices_are_those_of_scikit_learn(outcore, gpus, kind, reference):
    x, y = outcore.save("x.npy", POINTS), outcore.save("y.npy", POINTS[:9] + 0.1)
    options = ["--kind", kind, "--gpus", gpus, "--tile", 32, "--verify", "--lengthscale"]
    square = outcore.result("kernel", x, *options, ",".join(map(str, LENGTHS)))
    np.testing.assert_allclose(square, reference(POINTS), rtol=1e-13)
    cross = outcore.result("kernel", x, y, *options, outcore.save("lengths.npy", LENGTHS))
    np.testing.assert_allclose(cross, reference(POINTS, POINTS[:9] + 0.1), rtol=1e-13)


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (2, "kernel x.npy x.npy x.npy", "1 or 2 inputs"),
        (2, "kernel x.npy --lengthscale 0", "--lengthscale must be positive"),
        (3, "kernel x.npy --lengthscale 1,2", "have 3 coordinates"),
        (2, "cholesky gen:spd:9 --jitter atuo", "--jitter"),
        (3, "cholesky gen:spd:9 --jitter missing.npy", "missing.npy"),
        (3, "cholesky gen:spd:9 --jitter x.npy", "needs a vector of 9"),
        (2, "eigh gen:spd:9 --jitter auto", "give a number"),
        (2, "solve gen:spd:70 x.npy --assume lu", "needs the --permutation"),
    ],
)
def test_mistakes_are_named(outcore, status, arguments, cause):
    outcore.save("x.npy", POINTS)
    assert cause in outcore.refusal(status, *arguments.split(), "-o", "result.npy")


@pytest.mark.parametrize("suffix", ["npy", "csv"])
def test_the_files_of_lu_solve_the_transposed_system(outcore, gpus, suffix):
    a = np.random.default_rng(0).standard_normal((70, 70))
    options = ["--permutation", f"p.{suffix}", "--gpus", gpus, "--tile", 32, "--verify"]
    outcore("lu", outcore.save("a.npy", a), "-o", f"lu.{suffix}", *options)
    b = outcore.save("b.npy", POINTS)
    x = outcore.result("solve", f"lu.{suffix}", b, "--assume", "lu", "--op-a", "t", *options)
    np.testing.assert_allclose(a.T @ x, POINTS, atol=1e-11)


def check_regressions(outcore, *options, **launch):
    """Each job takes an earlier one's result as a side input, or falls back to a further program."""
    noise, y = np.linspace(0.1, 1, 70), np.sin(POINTS.sum(axis=1))
    k = Matern(LENGTHS, nu=1.5)(POINTS)
    low_rank = np.tile(k[:, :5], 8)
    for name, array in {"x": POINTS, "y": y, "noise": noise, "low": low_rank}.items():
        outcore.save(f"{name}.npy", array)
    system = ["@k", "y.npy"]
    jobs = [
        {"name": "k", "command": "kernel", "inputs": ["x.npy"], "kind": "matern32", "lengthscale": LENGTHS},
        {"name": "noise", "command": "convert", "inputs": ["noise.npy"]},
        {"command": "solve", "inputs": system, "assume": "spd", "jitter": "@noise", "output": "spd.npy"},
        {"name": "lu", "command": "lu", "inputs": ["@k"], "jitter": "noise.npy"},
        {
            "command": "solve",
            "inputs": ["@lu", "y.npy"],
            "assume": "lu",
            "permutation": "@lu.permutation",
            "output": "lu.npy",
        },
        {"command": "lstsq", "inputs": system, "ridge": 0.5, "center": True, "output": "ridge.npy"},
        {"command": "lstsq", "inputs": ["low.npy", "y.npy"], "output": "least.npy"},
        {"name": "gram", "command": "gram", "inputs": ["low.npy"]},
        {"command": "cholesky", "inputs": ["@gram"], "jitter": "auto"},
    ]
    write_batch(outcore, jobs)
    outcore("run", "jobs.toml", "--verify", "--tile", 16, "--report", "r.json", *options, **launch)
    reports = json.loads((outcore.folder / "r.json").read_text())["jobs"]

    centered = k - k.mean(axis=0)
    expected = {
        "spd": np.linalg.solve(k + np.diag(noise), y),
        "lu": np.linalg.solve(k + np.diag(noise), y),
        "ridge": np.linalg.solve(centered.T @ centered + 0.5 * np.eye(70), centered.T @ y),
        "least": np.linalg.lstsq(low_rank, y)[0],
    }
    for name, x in expected.items():
        np.testing.assert_allclose(np.load(outcore.folder / f"{name}.npy"), x, atol=1e-11, err_msg=name)
    assert reports[6]["result"]["rank"] == 5
    assert 0 < reports[8]["result"]["jitter"] < 1e-11


@pytest.mark.parametrize("options", [[], ["--keep-on-gpu"], ["--checkpoint", "saved"]])
def test_regressions_in_a_batch(outcore, gpus, options):
    check_regressions(outcore, "--gpus", gpus, *options)


def test_regressions_on_several_ranks(outcore, mpirun):
    check_regressions(outcore, launcher=mpirun(3))


def test_a_large_output_in_ram_equals_one_on_disk(outcore):
    """From 64 MiB, a file on tmpfs is written through a mapping."""
    arguments = ["convert", "gen:random:3001x2999", "--tile", 700, "--verify", "-o"]
    outcore(*arguments, "a.npy")
    if not Path("/dev/shm").is_dir() or shutil.disk_usage("/dev/shm").free < 2**27:
        pytest.skip("/dev/shm has no room")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        outcore(*arguments, f"{folder}/a.npy")
        assert filecmp.cmp(f"{folder}/a.npy", outcore.folder / "a.npy", shallow=False)
