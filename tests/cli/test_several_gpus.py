"""eigh, the SVD, LU and QR on several GPUs: simulated ones, and the virtual ones of a real card."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from hazards import disk_fault
from saving import steps_in

ORDER = 200
TIGHT = "--tile", 32, "--gpu-memory", "800KiB", "--host-memory", "3500KiB"
ROOMY = "--tile", 32, "--gpu-memory", "4MiB", "--host-memory", "8MiB"
norm = np.linalg.norm


def symmetric():
    """A kernel matrix, whose eigenvalues fall by many orders of magnitude."""
    x = np.linspace(0, 1, ORDER)
    return np.exp(-(np.abs(x[:, None] - x) ** 1.9) / 0.1)


def graded(rows=ORDER):
    return np.random.default_rng(1).standard_normal((rows, ORDER)) * np.logspace(0, -5, ORDER)


def orthogonality(q):
    return norm(q.T @ q - np.eye(q.shape[1])) / norm(q)


def eigh_error(a, x, y):
    return norm(a @ y - y * x) / norm(a) + orthogonality(y)


def svd_error(a, x, y):
    return norm(x - np.linalg.svdvals(a)[: len(x)]) / norm(a) + eigh_error(a @ a.T, x**2, y)


def lu_error(a, x, y):
    return norm((np.tril(x, -1) + np.eye(ORDER)) @ np.triu(x) - a[y]) / norm(a)


# Each job has its input, its options, and the scaled residual of its outputs x.npy and y.npy.
JOBS = {
    "eigh": (symmetric, "eigh a.npy --vectors y.npy", eigh_error),
    "svd": (graded, "svd a.npy --u y.npy", svd_error),
    "lu": (graded, "lu a.npy --permutation y.npy", lu_error),
    "inverse": (graded, "inverse a.npy", lambda a, x, _: norm(x @ a - np.eye(ORDER)) / norm(a) / norm(x)),
    "solve": (graded, "solve a.npy a.npy", lambda a, x, _: norm(a @ x - a) / norm(a) / norm(x)),
    "qr": (
        lambda: graded(450),
        "qr a.npy --q y.npy",
        lambda a, x, y: norm(y @ x - a) / norm(a) + orthogonality(y),
    ),
    "lstsq": (lambda: graded(450), "lstsq a.npy a.npy", lambda a, x, _: norm(a @ x - a) / norm(a) / norm(x)),
    "lanczos": (
        symmetric,
        "eigh a.npy --vectors y.npy --largest 3 --method krylov",
        eigh_error,
    ),
    "golub-kahan": (
        symmetric,
        "svd a.npy --u y.npy --largest 3 --method krylov",
        svd_error,
    ),
}


class Job:
    def __init__(self, outcore, name):
        make, options, self.error = JOBS[name]
        self.outcore, self.a = outcore, make()
        outcore.save("a.npy", self.a)
        self.arguments = *options.split(), "-o", "x.npy", *(ROOMY if "krylov" in options else TIGHT)

    def checked(self, *options, **machine):
        report = self.outcore.report(*self.arguments, *options, **machine)
        x, y = (
            np.load(path) if path.exists() else None
            for path in map(self.outcore.folder.joinpath, ("x.npy", "y.npy"))
        )
        assert self.error(self.a, x, y) < 10 * ORDER * np.finfo(float).eps
        assert all(report["peak"][tier] <= report["budget"][tier] for tier in ("gpu", "host"))
        return report


def trace_of(outcore):
    return [
        event
        for event in json.loads((outcore.folder / "t.json").read_text())["traceEvents"]
        if "cat" in event
    ]


@pytest.fixture(params=["simulated", "gpu"])
def machine(request, outcore):
    """Gives the environment of a machine with that many GPUs."""
    if request.param == "simulated":
        simulate = request.getfixturevalue("simulate")
        return lambda gpus: simulate(*[1000] * gpus)
    outcore.require_gpu()
    return lambda gpus: {"env": os.environ | {"OUTCORE_VIRTUAL_GPUS": str(gpus)}}


@pytest.mark.parametrize(("name", "gpus"), [(name, 2 + i % 3) for i, name in enumerate(JOBS)])
def test_every_gpu_multiplies(outcore, machine, name, gpus):
    report = Job(outcore, name).checked("--gpus", gpus, "--trace", "t.json", **machine(gpus))
    products = {e["cat"] for e in trace_of(outcore) if e["name"] in ("gemm", "product", "reflect panel")}
    assert products >= {f"gpu{gpu} compute" for gpu in range(gpus)}
    assert report["bytes"]["between_gpus"] > 0


@pytest.mark.parametrize(
    ("job", "gpus"), [("eigh gen:kernel:48", 2), ("lu gen:random:64", 3), ("qr gen:kernel:48", 2)]
)
def test_every_gpu_emulates_products(outcore, machine, job, gpus):
    environment = machine(gpus)["env"] | {"OUTCORE_FORCE_EMULATION": "1"}
    options = "--math=emulated", "--tile=16", "--gpu-memory=4MiB", "--trace=t.json", "--gpus", gpus
    figures = outcore.report(*job.split(), *options, "--verify", env=environment)["verify"]
    assert figures["residual"] < 1
    lanes = {event["cat"] for event in trace_of(outcore) if event["name"] == "emulated gemm"}
    assert len(lanes) == gpus


@pytest.mark.parametrize("name", ["eigh", "svd", "lu", "qr"])
def test_a_checkpoint_resumes_on_other_numbers_of_gpus(outcore, machine, name):
    job = Job(outcore, name)
    for gpus in (3, 1, 4):
        environment = machine(gpus)["env"]
        kill = disk_fault(outcore, "saved", "rename", 6, "kill")
        kill["LD_PRELOAD"] += " " + environment.get("LD_PRELOAD", "")
        before = steps_in(outcore.folder / "saved")
        options = "--gpus", gpus, "--checkpoint", "saved", "--checkpoint-every", 0.001
        outcore(*job.arguments, *options, status=-signal.SIGKILL, env=environment | kill)
        assert steps_in(outcore.folder / "saved") > before
    assert job.checked("--gpus", 2, "--checkpoint", "saved", **machine(2))["resumed"]


@pytest.mark.parametrize(
    ("links", "has_peers"),
    [
        ({"SIMULATED_PEER_GROUPS": "0 1 2"}, False),
        ({"SIMULATED_PEER_GROUPS": "0 1 0"}, True),
        ({"SIMULATED_PEERS_MUTE": "1"}, False),
    ],
)
def test_tiles_go_through_the_host_where_peer_access_is_missing_or_broken(
    outcore, simulate, links, has_peers
):
    report = Job(outcore, "lu").checked("--gpus", 3, **simulate(1000, 1000, 1000, **links))
    assert (report["bytes"]["between_gpus"] > 0) == has_peers


def test_virtual_gpus_divide_each_card(outcore, simulated_install):
    machine = simulated_install[1] | {"SIMULATED_GPUS": "2000", "OUTCORE_VIRTUAL_GPUS": "3"}
    report = Job(outcore, "lu").checked("--gpus", 3, env=machine)
    assert report["workers"]["gpu"] == 3 and report["bytes"]["between_gpus"] > 0
    assert "but 3 can be used" in outcore.refusal(5, "lu", "a.npy", "--gpus", 4, env=machine)


def test_gpus_on_several_ranks(outcore, simulate, mpirun):
    for name in ("eigh", "lu"):
        report = Job(outcore, name).checked("--gpus", 2, launcher=mpirun(2), **simulate(*[1000] * 4))
        assert all(
            rank["bytes"]["between_gpus"] > 0 and rank["bytes"]["sent"] > 0 for rank in report["ranks"]
        )


@pytest.mark.parametrize("lost", [0, 2])
def test_a_fault_on_any_gpu_gives_one_message(outcore, simulate, lost):
    machine = simulate(1000, 1000, 1000, SIMULATED_LOSS_AFTER="500", SIMULATED_LOST_GPU=str(lost))
    message = outcore.refusal(1, *Job(outcore, "eigh").arguments, "--gpus", 3, **machine)
    assert f"on GPU {lost}, " in message and "ECC error" in message and message.count("\n") == 1


def plan_of(outcore, job, *options, **machine):
    return outcore.report(*job.split(), "--dry-run", "--cpus", 16, *options, **machine)


def flops_by_gpu(plan):
    return np.sum([stage["gpu_flops"] for stage in plan["modelled_stages"].values()], axis=0)


def test_unequal_cards_work_in_proportion_to_their_rates(outcore, simulate):
    machine = simulate(80000, 80000, SIMULATED_CARDS="A100 H100")
    flops = flops_by_gpu(plan_of(outcore, "svd gen:random:30000 --gpu-memory 8GiB", **machine))
    assert flops[0] / flops[1] == pytest.approx(67 / 19.5, rel=0.35)
    Job(outcore, "svd").checked("--gpus", 2, **machine)


def test_by_default_a_slow_card_is_left_out_and_a_small_job_takes_one(outcore, simulate):
    machine = simulate(80000, 80000, 80000, SIMULATED_CARDS="L40S H100 H100")
    done = outcore("lu", "gen:random:50000", "--dry-run", **machine)
    assert "on 2 GPUs" in done.stdout and "GPU 0 (L40S) would slow this run down" in done.stderr
    assert "on 3 GPUs" in outcore("lu", "gen:random:50000", "--dry-run", "--dtype", "f32", **machine).stdout
    assert "on 1 GPU " in outcore("lu", "gen:random:5000", "--dry-run", **simulate(80000, 80000)).stdout


@pytest.mark.parametrize(
    ("job", "stage"),
    [
        ("eigh gen:minij:100000", "band"),
        ("svd gen:random:65536", "band"),
        ("lu gen:random:100000", "factor"),
        ("qr gen:random:200000x40000", "qr"),
    ],
)
def test_the_plan_for_four_gpus_is_balanced_and_faster(outcore, job, stage):
    budgets = "--ranks", 1, "--gpu-memory", "12GiB", "--host-memory", "200GiB"
    one, four = (plan_of(outcore, job, *budgets, "--gpus", gpus) for gpus in (1, 4))
    flops = four["modelled_stages"][stage]["gpu_flops"]
    assert max(flops) < 1.15 * min(flops)
    assert one["modelled_seconds"] > 2.5 * four["modelled_seconds"]


def test_the_simulation_sees_a_pointer_on_the_wrong_gpu(simulate):
    environment = simulate(1000, 1000)["env"]
    script = f"""
import ctypes
cuda, data = ctypes.CDLL("{environment.pop("LD_PRELOAD")}"), ctypes.c_void_p()
cuda.cudaMalloc(ctypes.byref(data), ctypes.c_size_t(8))
cuda.cudaSetDevice(1)
cuda.cudaMemset(data, 0, ctypes.c_size_t(8))
"""
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == -signal.SIGABRT and "memory of GPU 0 is used on GPU 1" in done.stderr
