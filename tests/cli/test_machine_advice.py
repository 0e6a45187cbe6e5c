"""Each hint about the machine is followed once, and leads to the right answer."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hazards import on_tmpfs
from saving import SAMPLES, start_slowly, steps_in
from simulation import INVERSE, checked_inverse

NO_GPU = {"env": os.environ | {"CUDA_VISIBLE_DEVICES": ""}}


def options_in(advice):
    """The options that a message names, with the values that it gives them."""
    return [word for pair in re.findall(r"(--[a-z-]+)(?: (\d\w*))?", advice) for word in pair if word]


def test_a_plan_for_a_gpu_that_is_not_there(outcore):
    job = "cholesky", "gen:spd:20000", "--gpus", 1
    advice = outcore.refusal(5, *job, "--dry-run", **NO_GPU).split("The command can plan")[1]
    assert "--ranks" in advice
    assert "on 1 GPU" in outcore(*job, *options_in(advice), **NO_GPU).stdout

    job += "--dry-run", "--ranks", 1
    advice = outcore.refusal(2, *job, **NO_GPU).split("such as")[1]
    assert "on 1 GPU" in outcore(*job, *options_in(advice), **NO_GPU).stdout


def test_a_run_without_the_gpu_that_it_demanded(outcore):
    assert "Leave --gpus out" in outcore.refusal(5, *INVERSE, "--gpus", 1, **NO_GPU)
    checked_inverse(outcore, **NO_GPU)


def test_more_address_space(outcore):
    # OpenBLAS's own threads take their buffers at a time of their choosing, which would blur the figure.
    steady = {"env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}}

    def limited(kibibytes):
        return {"launcher": ["prlimit", f"--as={kibibytes << 10}"]} | steady

    for kibibytes in range(200 << 10, 4 << 20, 200 << 10):
        done = outcore(*INVERSE, "--gpus", 0, status=None, **limited(kibibytes))
        if advice := re.search(r"raise `ulimit -v` by (\d+) KiB", done.stderr):
            checked_inverse(outcore, "--gpus", 0, **limited(kibibytes + int(advice[1])))
            return
    pytest.fail("no limit was refused")


def test_a_scratch_folder_that_is_missing(outcore):
    assert "create it" in outcore.refusal(2, *INVERSE, "--scratch", "new")
    (outcore.folder / "new").mkdir()
    checked_inverse(outcore, "--scratch", "new")


def test_a_scratch_folder_that_is_too_small(outcore):
    small = {"launcher": on_tmpfs(outcore, "small", "size=16k")}
    spilling = "--host-memory", "400KiB", "--gpus", 0
    message = outcore.refusal(5, *INVERSE, *spilling, "--scratch", "small", **small)
    assert "Name another folder with --scratch, or raise --host-memory" in message
    checked_inverse(outcore, *spilling, "--scratch", ".", **small)
    checked_inverse(outcore, "--host-memory", "8MiB", "--gpus", 0, "--scratch", "small", **small)


def test_doctors_cures(outcore):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("the Prescott kernels are only a fault on a processor with AVX2")
    if subprocess.check_output(["stat", "-fc", "%T", outcore.folder], text=True).strip() == "tmpfs":
        pytest.skip("the folder of the tests is in RAM")
    launcher = on_tmpfs(outcore, "ram", "size=1m")

    def findings(scratch, kernels):
        environment = os.environ | {"OPENBLAS_CORETYPE": kernels}
        return outcore("doctor", "--gpus", 0, "--scratch", scratch, launcher=launcher, env=environment).stdout

    ill = findings("ram", "Prescott")
    assert "name a disk with --scratch" in ill
    assert "WARNING" not in findings(".", re.search(r"set OPENBLAS_CORETYPE=(\w+)", ill)[1])


def test_an_interval_without_a_folder(outcore):
    assert "pass --checkpoint too" in outcore.refusal(2, *INVERSE, "--checkpoint-every", 0.01)
    checked_inverse(outcore, "--checkpoint-every", 0.01, "--checkpoint", "saved")


def test_a_checkpoint_of_another_job(outcore):
    folder = shutil.copytree(SAMPLES / "cholesky", outcore.folder / "saved")
    message = outcore.refusal(3, *INVERSE, "--checkpoint", "saved")
    assert "remove the outcore.* files there, or name another folder" in message
    checked_inverse(outcore, "--checkpoint", "other")
    for file in folder.glob("outcore.*"):
        file.unlink()
    checked_inverse(outcore, "--checkpoint", "saved")


def test_a_strangers_file_in_the_checkpoint_folder(outcore):
    (outcore.folder / "outcore.lock").write_text("a stranger's")
    name = re.search(r"(\S+) is damaged.*: remove it", outcore.refusal(3, *INVERSE, "--checkpoint", "."))[1]
    (outcore.folder / name).unlink()
    checked_inverse(outcore, "--checkpoint", ".")


def test_a_checkpoint_folder_that_is_in_use(outcore):
    job = "cholesky", "gen:minij:70", "--tile", "4", "--checkpoint", "saved", "-o", "l.npy"
    first = start_slowly(outcore, *job, until=lambda: steps_in(outcore.folder / "saved"))
    first.send_signal(signal.SIGSTOP)
    try:
        assert "wait for it, or name another" in outcore(*job, status=5).stderr
        checked_inverse(outcore, "--checkpoint", "other")
    finally:
        first.terminate()
        first.send_signal(signal.SIGCONT)
        first.communicate(timeout=60)
    assert outcore.report(*job)["resumed"]
    np.testing.assert_allclose(np.load(outcore.folder / "l.npy"), np.tri(70), atol=1e-12)
