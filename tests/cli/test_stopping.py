"""Without a checkpoint folder, SIGTERM and SIGINT stop every operation within 5 seconds."""

import itertools
import os
import signal
import time
from pathlib import Path

import pytest
from hazards import running

JOBS = [
    "cholesky gen:spd:9000",
    "inverse gen:spd:7000 --assume spd",
    "inverse gen:random:6000",
    "solve gen:spd:9000 gen:random:9000x9 --assume spd",
    "solve gen:random:8000 gen:random:8000x9",
    "gemm gen:random:6000 gen:random:6000",
    "gram gen:random:7000",
    "lu gen:random:8000",
    "qr gen:random:20000x3000",
    "eigh gen:symmetric:7000",
    "eigh gen:symmetric:4000 --vectors v.npy",
    "power gen:spd:4000 --exponent 0.5",
    "svd gen:random:5000",
    "svd gen:random:3000 --u u.npy",
    "lstsq gen:random:9000x3000 gen:random:9000x9",
    "pinv gen:random:3000",
]
# The largest matrices that the plan makes one tile, and so few and long tasks.
LONG_TASKS = [
    "svd gen:random:2048 --u u.npy --dtype c128",
    "qr gen:random:4096 --q q.npy --dtype c128",
]


def wait_until_at_work(process):
    """Loading the libraries takes next to no time in user mode."""
    deadline = time.monotonic() + 60
    while int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) < 0.25 * os.sysconf("SC_CLK_TCK"):
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("job", "name"), list(zip(JOBS + LONG_TASKS, itertools.cycle(["SIGTERM", "SIGINT"]), strict=False))
)
def test_a_signal_stops_the_work_in_time(outcore, job, name):
    number = signal.Signals[name]
    options = "-o", "x.npy", "--scratch", ".", "--cpus", 1, "--gpus", 0
    with running(outcore, *job.split(), *options) as process:
        wait_until_at_work(process)
        process.send_signal(number)
        assert process.wait(timeout=5) == 128 + number
    assert outcore.files() == {}


def test_a_signal_that_nohup_ignores_stays_ignored(outcore):
    def ignore_hangups():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    job = "cholesky gen:spd:6000 --cpus 1 --gpus 0"
    with running(outcore, *job.split(), preexec_fn=ignore_hangups) as process:
        wait_until_at_work(process)
        assert process.poll() is None
        process.send_signal(signal.SIGHUP)
        assert process.wait(timeout=60) == 0
