"""Extreme shapes take few tasks, and a job that cannot fit is refused without a plan."""

import numpy as np
import pytest


@pytest.mark.parametrize("command", ["solve", "solve --assume spd", "solve --refine", "lstsq"])
def test_a_small_matrix_with_a_million_right_hand_sides(outcore, gpus, command):
    inputs = "gen:spd:3", "gen:random:3x1000000"
    report = outcore.report(*command.split(), *inputs, "--host-memory", "2GiB", "--gpus", gpus, "-o", "x.npy")
    assert sum(report["tasks"].values()) < 20_000
    x = np.load(outcore.folder / "x.npy")
    a, b = (outcore.result("convert", name) for name in inputs)
    assert np.abs(a @ x - b).max() < 1e-14


def test_an_output_that_no_disk_holds_is_refused_before_the_plan(outcore):
    # With this tile the plan would refuse the job for another reason.
    message = outcore.refusal(5, "cholesky", "gen:spd:100000000", "--tile", 2, "-o", "l.npy")
    assert "no space for l.npy" in message


@pytest.mark.parametrize("command", ["cholesky", "inverse", "lu", "qr", "svd", "eigh", "pinv"])
def test_a_matrix_that_no_scratch_folder_holds_is_refused_before_the_plan(outcore, command):
    message = outcore.refusal(5, command, "gen:spd:100000000", "--tile", 2, "--scratch", ".")
    assert "too little scratch space: this run needs at least" in message


def test_the_slices_of_an_inverse_do_not_evict_each_other(outcore):
    machine = "--gpu-memory", "8GiB", "--host-memory", "100GiB", "--cpus", 16, "--dry-run", "--ranks", 1
    report = outcore.report("inverse", "gen:random:65536", *machine)
    # The factors and the inverse each leave the GPU once.
    assert report["bytes"]["from_gpu"] < 2.1 * 8 * 65536**2
