"""Limits and neighbours, as on a shared machine."""

import importlib.util
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hazards import finish, on_tmpfs, paused, with_mounts

ONE_CORE = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]


def test_a_home_that_is_read_only_missing_or_unset(outcore, inversion, gpus):
    read_only = on_tmpfs(outcore, "home", "ro")
    for home in (f"HOME={outcore.folder}/home", f"HOME={outcore.folder}/missing", "--unset=HOME"):
        _, messages = inversion.succeeds("--gpus", gpus, launcher=[*read_only, "env", home])
        assert messages == ""
    assert gpus or not (outcore.folder / "missing").exists()  # the driver keeps a cache there


def test_stray_starpu_paths_and_limits(outcore, inversion, gpus):
    stray = {
        "STARPU_HOME": "/dev/null/home",
        "STARPU_PERF_MODEL_DIR": "/dev/null/models",
        "STARPU_DISK_SWAP": str(outcore.folder / "out"),
        "STARPU_LIMIT_CPU_MEM": "0",
        "STARPU_LIMIT_CUDA_MEM": "1",
        "STARPU_LIMIT_MAX_SUBMITTED_TASKS": "1",
        "STARPU_NCUDA": "9",
        "STARPU_WORKERS_CPUID": "999",
        "STARPU_WATCHDOG_TIMEOUT": "1",
        "STARPU_WATCHDOG_CRASH": "1",
        "STARPU_DISABLE_KERNELS": "1",
        "STARPU_BUS_CALIBRATE": "nonsense",
    }
    report, messages = inversion.succeeds("--gpus", gpus, env=os.environ | stray)
    assert (report["workers"]["gpu"], messages) == (gpus, "")


def test_scratch_on_tmpfs_works_with_a_note(outcore, inversion):
    report, messages = inversion.succeeds(launcher=on_tmpfs(outcore, "scratch", "size=8m"))
    assert report["bytes"]["disk_read"] > 0
    assert "is in RAM" in messages


def in_cgroup(memory):
    """A launcher that shows the limit in the files of both versions of cgroups."""
    files = "/sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes"
    mount = "mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory"
    return with_mounts(f'{mount}; echo {memory} | tee {files} > /dev/null; exec "$@"')


@pytest.mark.parametrize("budget", [[], ["--host-memory", "1GiB"]], ids=["default", "too large"])
def test_a_cgroup_memory_limit(outcore, budget):
    limit = 6 * 2**20
    job = "cholesky", "gen:minij:1400", "-o", "l.npy", "--report", "r.json", "--gpus", 0, *budget
    done = outcore(*job, launcher=in_cgroup(limit))
    np.testing.assert_allclose(np.load(outcore.folder / "l.npy"), np.tri(1400), atol=1e-9)
    report = json.loads((outcore.folder / "r.json").read_text())
    assert report["peak"]["host"] < limit
    assert report["bytes"]["disk_read"] > 0
    assert ("more than there is" in done.stderr) == bool(budget)


def test_a_cgroup_too_small_for_any_plan(outcore, inversion):
    assert "too little memory" in outcore.refusal(5, *inversion.command(), launcher=in_cgroup(2**16))


def test_64_open_files_are_enough(inversion, gpus):
    inversion.succeeds("--gpus", gpus, "--cpus", 70, "--verify", launcher=["prlimit", "--nofile=64"])


@pytest.mark.parametrize("files", range(4, 11))
def test_too_few_open_files(outcore, inversion, files):
    before = outcore.files()
    done = outcore(*inversion.command(), status=None, launcher=["prlimit", f"--nofile={files}"])
    if done.returncode == 0:
        inversion.check()
    else:
        assert (done.returncode, "Too many open files" in done.stderr) == (5, True), done.stderr
    assert outcore.files() == before


def test_one_core(inversion, gpus):
    assert inversion.succeeds("--gpus", gpus, launcher=ONE_CORE)[0]["workers"]["cpu"] == 1


def test_threads_that_wait_for_each_other_finish_on_one_core(outcore):
    outcore("eigh", "gen:minij:300", "--tile", 64, "--cpus", 8, "-o", "w.npy", launcher=ONE_CORE)
    expected = np.linalg.eigvalsh(np.tri(300) @ np.tri(300).T)
    np.testing.assert_allclose(np.load(outcore.folder / "w.npy"), expected, atol=1e-8)


def test_a_mask_with_gaps_holds_for_every_thread(outcore, inversion):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 3:
        pytest.skip("a mask with a gap needs 3 cores")
    mask = {cores[0], cores[2]}
    restricted = {"preexec_fn": lambda: os.sched_setaffinity(0, mask)}
    with paused(outcore, ("scratch", "read", 9), *inversion.command(), **restricted) as process:
        for thread in os.listdir(f"/proc/{process.pid}/task"):
            assert os.sched_getaffinity(int(thread)) <= mask
        assert finish(process) == (0, "")
    inversion.check()


def test_two_runs_at_once_share_scratch_and_an_output(outcore, inversion, gpus):
    with paused(outcore, ("out", "write", 9), *inversion.command(), "--gpus", gpus) as first:
        inversion.succeeds("--gpus", gpus)
        assert finish(first) == (0, "")
    inversion.check()
    assert set(outcore.files()) == {"a.npy"}


def test_no_visible_device(outcore, inversion, gpus):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    report, _ = inversion.succeeds("--gpu-memory", "1GiB", env=hidden)
    assert report["tasks"]["gpu"] == 0
    assert "--gpus 1 was demanded" in outcore.refusal(5, *inversion.command(), "--gpus", 1, env=hidden)


HOLD_MEMORY = """
import sys
from cupy.cuda import runtime
runtime.malloc(runtime.memGetInfo()[0] - int(sys.argv[1]))
print("held", flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("gpus", [1], indirect=True, ids=["gpu"])
@pytest.mark.parametrize("mebibytes_left", [100, 900, 3000])
def test_another_process_holds_most_of_the_device(outcore, inversion, gpus, mebibytes_left):
    if importlib.util.find_spec("cupy") is None:
        pytest.skip("CuPy is not installed")
    first = os.environ | {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}
    command = [sys.executable, "-c", HOLD_MEMORY, str(mebibytes_left << 20)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=first) as holder:
        assert holder.stdout.readline() == b"held\n"
        report, notes = inversion.succeeds("--gpu-memory", "1000GiB", env=first)
        if report["tasks"]["gpu"] > 0:
            assert report["budget"]["gpu"] < mebibytes_left << 20
        else:
            assert mebibytes_left < 3000
            assert "does without it" in notes
            assert "--gpus 1" in outcore.refusal(5, *inversion.command(), "--gpus", 1, env=first)


@pytest.mark.parametrize("gpus", [1], indirect=True, ids=["gpu"])
@pytest.mark.parametrize("command", ["cholesky", "lu", "qr", "eigh --with-vectors"])
def test_a_variable_that_asks_for_tf32_is_named_and_costs_no_digits(outcore, gpus, command):
    job = *command.split(), "gen:kernel:6000", "--dtype", "f32", "--gpus", gpus, "--verify"
    plain = outcore.report(*job)["verify"]["residual"]
    done = outcore(*job, "--report", "r.json", env=os.environ | {"NVIDIA_TF32_OVERRIDE": "1"})
    assert "NVIDIA_TF32_OVERRIDE" in done.stderr
    assert json.loads((outcore.folder / "r.json").read_text())["verify"]["residual"] < 3 * plain
