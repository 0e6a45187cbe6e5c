"""Ways to put a run in trouble, and a job that has every kind of file to suffer from it."""

import contextlib
import json
import os
import signal
import subprocess

import numpy as np
import pytest


def in_namespace(*command):
    """A launcher whose mounts and privileges are its own."""
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("this system allows no private mount")
    return ["unshare", *command]


def with_mounts(script):
    return in_namespace("--map-root-user", "--mount", "sh", "-ec", script, "sh")


def on_tmpfs(outcore, folder, options):
    """A launcher that mounts `folder`, and prints what the run leaves there."""
    (outcore.folder / folder).mkdir(exist_ok=True)
    return with_mounts(f'mount -t tmpfs -o {options} none {folder}; trap "ls -A {folder}" EXIT; "$@"')


def with_stand_in(outcore, name, **settings):
    """The environment for one of the libraries in tests/faults."""
    library = outcore.binary.with_name(f"lib{name}.so")
    assert library.exists()
    preload = {"LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library}"}
    return os.environ | preload | {key: str(value) for key, value in settings.items()}


def disk_fault(outcore, path, calls=None, at=0, fault=0, once=False):
    """The environment for tests/faults/io_faults.cpp."""
    settings = {
        "IO_FAULT_PATH": (outcore.folder / path).resolve(),
        "IO_FAULT_CALLS": calls,
        "IO_FAULT_AT": at,
        "IO_FAULT": fault,
        "IO_FAULT_ONCE": once or None,
    }
    given = {key: value for key, value in settings.items() if value is not None}
    return with_stand_in(outcore, "io-faults", **given)


def calls_on(outcore, path, calls, *arguments):
    """The calls of a run without a fault, in order."""
    log = outcore.folder / "calls.log"
    outcore(*arguments, env=disk_fault(outcore, path, calls) | {"IO_FAULT_LOG": str(log)})
    names = log.read_text().split()
    log.unlink()
    return names


def points_among(calls):
    """Counted from 1: the first, middle and last of the reads and of the writes, and every other call."""
    points = []
    for kind in set(calls):
        numbers = [number for number, call in enumerate(calls, 1) if call == kind]
        is_frequent = kind in ("read", "write")
        points += [numbers[0], numbers[len(numbers) // 2], numbers[-1]] if is_frequent else numbers
    return sorted(set(points))


@contextlib.contextmanager
def running(outcore, *arguments, **options):
    command = [outcore.binary, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=outcore.folder, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def paused(outcore, point, *arguments, **options):
    """A run that stands still at `point`: a path, its calls and their number, as for disk_fault."""
    with running(outcore, *arguments, env=disk_fault(outcore, *point, "stop"), **options) as process:
        event = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert event.si_code == os.CLD_STOPPED, process.stderr.read()
        yield process


def finish(process):
    """The status and the messages of a paused run."""
    process.send_signal(signal.SIGCONT)
    _, messages = process.communicate(timeout=60)
    return process.returncode, messages


class Inversion:
    """The inverse of a.npy, spilled to scratch/ and written to out/."""

    def __init__(self, outcore):
        self.outcore = outcore
        root = np.random.default_rng(1).standard_normal((200, 200))
        self.matrix = root @ root.T + 200 * np.eye(200)
        outcore.save("a.npy", self.matrix)
        for name in ("scratch", "out"):
            (outcore.folder / name).mkdir()

    def command(self, source="a.npy", output="out/x.npy"):
        limits = ["--tile", 32, "--host-memory", "260KiB", "--scratch", "scratch"]
        return ["inverse", source, "--assume", "spd", "-o", output, *limits]

    def check(self, output="out/x.npy"):
        """Checks the result and removes it."""
        path = self.outcore.folder / output
        np.testing.assert_allclose(np.load(path), np.linalg.inv(self.matrix), rtol=0, atol=1e-15)
        path.unlink()

    def succeeds(self, *options, **surroundings):
        """The report and the messages of a run that gives the right answer and leaves nothing else."""
        before = self.outcore.files()
        done = self.outcore(*self.command(), *options, "--report", "r.json", **surroundings)
        self.check()
        after = self.outcore.files()
        report = json.loads(after.pop("r.json"))
        (self.outcore.folder / "r.json").unlink()
        assert after == before
        return report, done.stderr
