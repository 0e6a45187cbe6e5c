"""The GPU path through StarPU's CUDA driver, on the simulated runtime of tests/simulated_cuda."""

import json
import re
import shutil

import numpy as np
import pytest
from simulation import INVERSE, checked_inverse

PLAN = ["--dry-run", "--quiet", "--report", "/dev/stdout"]


@pytest.mark.parametrize("gpus", [1, 3])
@pytest.mark.parametrize(("gpu", "host"), [("310KiB", "280KiB"), ("500KiB", "400KiB"), ("4MiB", "280KiB")])
def test_three_tight_tiers(outcore, simulate, gpus, gpu, host):
    options = "--gpu-memory", gpu, "--host-memory", host, "--trace", "t.json"
    report, _ = checked_inverse(outcore, *options, **simulate(*[1000] * gpus))
    assert report["bytes"]["disk_read"] > 0 or gpu == "4MiB"
    assert all(report["peak"][tier] <= report["budget"][tier] for tier in ("gpu", "host"))
    events = json.loads((outcore.folder / "t.json").read_text())["traceEvents"]
    assert {e["cat"] for e in events if e["name"] == "trsm"} == {f"gpu{g} compute" for g in range(gpus)}


def test_busy_gpus_are_left_out(outcore, simulate):
    report, notes = checked_inverse(outcore, "--gpu-memory", "4MiB", **simulate(0, 1000, 0, 1000))
    assert report["workers"]["gpu"] == 2
    assert "other processes leave only 0 B" in notes
    report, _ = checked_inverse(outcore, "--gpu-memory", "4MiB", **simulate(0))
    assert report["tasks"]["gpu"] == 0
    assert "other processes" in outcore.refusal(5, *INVERSE, "--gpus", 1, **simulate(0))


def test_a_budget_is_lowered_to_what_is_free(outcore, simulate):
    report, notes = checked_inverse(outcore, "--gpu-memory", "80GiB", **simulate(600))
    assert 0 < report["budget"]["gpu"] < 600 * 2**20
    assert "more than there is" in notes


def test_a_refused_pin_only_slows_the_run(outcore, simulate):
    report, notes = checked_inverse(outcore, "--gpus", 1, **simulate(1000, SIMULATED_PIN_REFUSED="1"))
    assert report["tasks"]["gpu"] > 0
    assert "refused to pin" in notes


@pytest.mark.parametrize(
    ("fault", "status", "cause"), [("fail", 1, "cuBLAS gemm failed"), ("skip", 4, "--verify failed")]
)
def test_a_faulty_gpu_gives_no_output(outcore, simulate, fault, status, cause):
    job = "gemm", "gen:random:200", "gen:random:200", "--gpus", 1, "--tile", 48, "--verify", "-o", "c.npy"
    assert cause in outcore.refusal(status, *job, **simulate(1000, SIMULATED_GEMM_FAULT=fault))


@pytest.mark.parametrize("tasks", [0, 7, 150, 400])
def test_a_lost_gpu_is_named_and_the_cores_take_over(outcore, simulate, tasks):
    saving = "--checkpoint", "saved", "--checkpoint-every", 0.001, "--gpu-memory", "500KiB"
    lost = outcore(*INVERSE, *saving, status=1, **simulate(1000, SIMULATED_LOSS_AFTER=str(tasks)))
    assert "uncorrectable ECC error" in lost.stderr and "x.npy" not in outcore.files()
    report, _ = checked_inverse(outcore, *saving[:2], "--gpus", 0)
    assert report["resumed"] or tasks < 100


def test_a_checkpoint_gathers_tiles_from_several_gpus(outcore, simulate):
    options = "--checkpoint", "saved", "--gpu-memory", "500KiB", "--host-memory", "400KiB"
    lost = simulate(1000, 1000, 1000, SIMULATED_LOSS_AFTER="400")
    outcore(*INVERSE, *options, "--checkpoint-every", 0.001, status=1, **lost)
    report, _ = checked_inverse(outcore, *options, **simulate(1000, 1000))
    assert report["resumed"] and report["tasks"]["gpu"] > 0


@pytest.mark.parametrize("command", ["inverse", "qr", "eigh", "svd"])
def test_a_plan_fits_the_least_budgets_that_it_names(outcore, simulate, command):
    for order, tile in [(15, 16), (17, 16), (30, 24), (100, 64)]:
        job = command, f"gen:spd:{order}", "--dtype", "c128", "--tile", tile, "--verify", "--dry-run"
        message = outcore.refusal(5, *job, "--gpu-memory", 0, "--host-memory", 0, **simulate(1000))
        least = [word for pair in re.findall(r"(--\w+-memory) (\w+)", message) for word in pair]
        assert "on 1 GPU" in outcore(*job, *least, **simulate(1000)).stdout


@pytest.fixture
def mixed_install(simulated_install, tmp_path_factory):
    """The environment of a machine whose cuBLASLt lies in another folder than its cuBLAS."""
    folder, machine = simulated_install
    stray = tmp_path_factory.mktemp("other") / "libcublasLt.so.13"
    stray.write_bytes((folder / stray.name).read_bytes())
    (folder / stray.name).unlink()
    return machine | {"LD_LIBRARY_PATH": f"{machine['LD_LIBRARY_PATH']}:{stray.parent}"}


def test_a_call_that_a_mixed_install_breaks_names_both_libraries(outcore, mixed_install):
    mixed = {"env": mixed_install | {"SIMULATED_GEMM_FAULT": "fail"}}
    message = outcore.refusal(1, "gram", "gen:random:200", "--gpus", 1, "--tile", 48, **mixed)
    assert re.search(r"mixed install: .* /\S*simulated-cuda.so, but .* /\S*libcublasLt.so", message)
    assert "LD_LIBRARY_PATH" in message


def test_a_failure_that_cublas_has_no_part_in_is_not_blamed_on_its_install(outcore, mixed_install):
    mixed = {"env": mixed_install | {"SIMULATED_LOSS_AFTER": "7"}}
    message = outcore.refusal(1, *INVERSE, "--gpus", 1, **mixed)
    assert "uncorrectable ECC error" in message and "mixed install" not in message


def test_another_packages_copies_of_the_libraries_are_no_mixed_install(outcore, simulate, tmp_path_factory):
    environment = simulate(1000, SIMULATED_GEMM_FAULT="fail")
    for name in ("libcudart.so.12", "libcublas.so.12", "libcublasLt.so.12"):
        stray = tmp_path_factory.mktemp("other") / name
        shutil.copy(outcore.binary.with_name("libio-faults.so"), stray)  # Any library will do.
        environment["env"]["LD_PRELOAD"] += f" {stray}"
    message = outcore.refusal(1, "gram", "gen:random:200", "--gpus", 1, "--tile", 48, **environment)
    assert "cuBLAS gemm failed" in message and "mixed install" not in message


def test_half_inputs_cross_the_link_as_halves(outcore, simulate):
    traffic = [
        json.loads(outcore("gram", name, "--gpus", 1, *PLAN, **simulate(1000)).stdout)["bytes"]["to_gpu"]
        for name in (outcore.save(f"{kind}.npy", np.ones((90, 70), kind)) for kind in ("f2", "f4"))
    ]
    assert traffic == [90 * 70 * 2, 90 * 70 * 4]


@pytest.mark.parametrize(("cards", "each"), [(1, 1), (4, 2)])
def test_two_ranks_share_out_the_gpus(outcore, simulate, mpirun, cards, each):
    options = "--gpus", each, "--host-memory", "330KiB"
    report, _ = checked_inverse(outcore, *options, launcher=mpirun(2), **simulate(*[2048] * cards))
    assert report["workers"]["gpu"] == each
    assert (report["budget"]["gpu"] < 512 << 20) == (cards == 1)
    assert all(rank["tasks"]["gpu"] > 0 and rank["bytes"]["disk_written"] > 0 for rank in report["ranks"])
    refusal = outcore.refusal(
        5, *INVERSE, "--gpus", each + 1, launcher=mpirun(2), **simulate(*[2048] * cards)
    )
    assert f"but {each} can be used" in refusal
