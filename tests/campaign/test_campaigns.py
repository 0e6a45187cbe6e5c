"""A quick slice of each campaign, and proof that they can fail."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from combinations import compute
from judge import Wrong, judge
from problems import MAKERS, Dice
from worker import Lost, Worker


@pytest.mark.parametrize(("script", "count"), [("combinations.py", 60), ("kills.py", 8)])
def test_a_slice(script, count):
    command = [sys.executable, Path(__file__).with_name(script), "--count", str(count), "--jobs", "2"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("script", "count"), [("ranks.py", 4), ("kills.py", 3)])
def test_a_slice_on_one_to_four_ranks(mpirun, script, count):
    command = [sys.executable, Path(__file__).with_name(script), "--count", str(count), "--ranks", "4"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("maker", MAKERS, ids=lambda maker: maker.__name__)
def test_the_judge_sees_one_wrong_entry_in_any_result(maker):
    for seed in range(6):
        problem = maker(Dice(seed, tiles=[4], extents=(9, 12), edges=0))
        results = compute(problem)
        judge(problem, results)
        for name, result in results.items():
            is_exact = name == "permutation"
            for error in [1] if is_exact else [np.nan, np.inf, 1e5 * np.finfo(result.dtype).eps]:
                spoiled = result.copy()
                spoiled.flat[0] += error * abs(result).max(initial=1)
                with pytest.raises(Wrong):
                    judge(problem, results | {name: spoiled})


@pytest.mark.parametrize(
    ("function", "patience", "cause"), [(os._exit, 60, "status 9"), (time.sleep, 0.2, "hung")]
)
def test_a_crash_or_a_hang_is_reported(function, patience, cause):
    with contextlib.closing(Worker(function, patience)) as worker, pytest.raises(Lost, match=cause):
        worker(9)
