import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

BINARY = Path(os.environ.get("OUTCORE_BINARY", Path(__file__).parents[2] / "build/bin/outcore")).resolve()


class Outcore:
    """The command, run in a folder of the test's own."""

    def __init__(self, folder):
        self.folder = folder
        self.binary = BINARY

    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run(
            [BINARY, *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def report(self, *arguments):
        return json.loads(self(*arguments, "--quiet", "--report", "/dev/stdout").stdout)

    def result(self, *arguments):
        self(*arguments, "-o", "result.npy")
        return np.load(self.folder / "result.npy")

    def refusal(self, status, *arguments, **options):
        """The message of a run that fails, prints nothing else and changes no file."""
        before = self.files()
        done = self(*arguments, status=status, **options)
        assert done.stdout == ""
        assert self.files() == before
        return done.stderr

    def save(self, name, array):
        np.save(self.folder / name, array)
        return name

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}


@pytest.fixture
def outcore(tmp_path):
    return Outcore(tmp_path)


@pytest.fixture(scope="session", params=[0, 1], ids=["cpu", "gpu"])
def gpus(request):
    """The value of --gpus, for a test that runs on both kinds of device."""
    trial = [BINARY, "cholesky", "gen:spd:9", "--dry-run", "--gpus", str(request.param)]
    done = subprocess.run(trial, capture_output=True, text=True, timeout=120)
    if done.returncode == 5 and "OUTCORE_REQUIRE_GPU" not in os.environ:
        pytest.skip("no GPU")
    assert done.returncode == 0, done.stderr
    return request.param


@pytest.fixture
def spd():
    root = np.random.default_rng(1).standard_normal((70, 70))
    return root @ root.T + 7 * np.eye(70)
