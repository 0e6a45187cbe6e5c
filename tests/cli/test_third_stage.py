"""eigh and svd on matrices that stream, which are reduced to a wide band first."""

import json
import signal

import numpy as np
import pytest
from hazards import disk_fault
from saving import steps_in

ORDER = 2000
JOBS = {"eigh": "--vectors v.npy --host-memory 12MiB", "svd": "--u v.npy --host-memory 18MiB"}


@pytest.fixture(params=JOBS)
def job(request, outcore):
    """The arguments of a job, and a check of its results."""
    x = np.linspace(0, 1, ORDER)
    a = np.exp(-np.abs(x[:, None] - x) / 0.1) + np.diag(x)
    options = f"--tile 120 --gpus 0 --cpus 1 --largest 20 --method direct -o w.npy {JOBS[request.param]}"

    def check():
        w, v = (np.load(outcore.folder / name) for name in ("w.npy", "v.npy"))
        unit = ORDER * np.finfo(float).eps * w.max()
        assert np.abs(np.sort(w) - np.linalg.eigvalsh(a)[-20:]).max() < unit
        assert np.abs(a @ v - v * w).max() < unit

    return [request.param, outcore.save("a.npy", a), *options.split()], check


def test_from_disk_and_killed_again_and_again(outcore, job):
    arguments, check = job
    whole = outcore.report(*arguments)
    assert {"narrow", "back through narrow"} <= set(whole["stages"])
    assert whole["bytes"]["disk_read"] > 8 * ORDER**2
    check()
    for name in ("w.npy", "v.npy"):
        (outcore.folder / name).unlink()

    arguments += ["--checkpoint", "saved"]
    kill = disk_fault(outcore, "saved", "rename", 3, "kill")
    for _ in range(3):
        before = steps_in(outcore.folder / "saved")
        outcore(*arguments, "--checkpoint-every", 0.02, status=-signal.SIGKILL, env=kill)
        assert steps_in(outcore.folder / "saved") > before
    assert outcore.report(*arguments)["resumed"]
    check()


def test_resumed_on_several_ranks(outcore, mpirun, job):
    """Two ranks would not choose a wide band at this order."""
    arguments, check = job
    arguments += ["--checkpoint", "saved"]
    kill = disk_fault(outcore, "saved", "rename", 2, "kill")
    outcore(*arguments, "--checkpoint-every", 0.02, status=-signal.SIGKILL, env=kill)
    outcore(*arguments, "--report", "r.json", launcher=mpirun(2))
    assert "narrow" in json.loads((outcore.folder / "r.json").read_text())["stages"]
    check()


@pytest.mark.parametrize("gpus", [pytest.param(1, id="gpu")], indirect=True)
@pytest.mark.parametrize(
    ("problem", "dtype", "budget"),
    [
        ("eigh gen:kernel:9001", "c64", "128MiB"),
        ("eigh gen:kernel:9001", "f64", "128MiB"),
        ("svd gen:random:7001", "f32", "64MiB"),
        ("svd gen:random:5001", "c128", "192MiB"),
    ],
)
def test_on_a_gpu(outcore, gpus, problem, dtype, budget):
    limits = f"--gpus {gpus} --cpus 2 --gpu-memory {budget} --host-memory {budget}"
    options = f"--dtype {dtype} --largest 100 --method direct --with-vectors --verify"
    report = outcore.report(*f"{problem} {limits} {options}".split())
    # Several GPUs together may hold the matrix, which then needs no wide band.
    assert "back through narrow" in report["stages"] or gpus > 1
    assert report["verify"]["residual"] < 1
    assert report["verify"]["orthogonality"] < 1


@pytest.mark.parametrize(
    ("problem", "gpu", "host", "lane", "most"),
    [
        ("eigh gen:minij:65536", 4, 4, "disk", 360 * 2**30),
        ("eigh gen:minij:200000", 32, 96, "gpu", 10 * 2**40),
        ("svd gen:random:200000", 72, 64, "disk", 12 * 2**40),
    ],
)
def test_the_traffic_of_large_plans(outcore, problem, gpu, host, lane, most):
    budgets = "--gpu-memory", f"{gpu}GiB", "--host-memory", f"{host}GiB"
    report = outcore.report(*problem.split(), *budgets, "--gpus", 1, "--ranks", 1, "--dry-run")
    assert 0 < sum(count for key, count in report["bytes"].items() if lane in key) < most


@pytest.mark.parametrize(
    "problem", ["eigh gen:symmetric:6000", "eigh gen:symmetric:20000", "svd gen:random:6000"]
)
def test_many_cores_do_not_narrow_a_matrix_that_fits(outcore, problem):
    plan = outcore(*f"{problem} --gpus 0 --cpus 16 --host-memory 64GiB --ranks 1 --dry-run".split()).stdout
    assert "chase" in plan and "narrow" not in plan
