import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from campaign import BINARY, GPUS
from hazards import Inversion


class Outcore:
    """The command, run in a folder of the test's own."""

    def __init__(self, folder):
        self.folder = folder
        self.binary = BINARY

    def __call__(self, *arguments, status=0, launcher=(), **options):
        """A `status` of None accepts any. `launcher` is a command that runs the rest of its line."""
        done = subprocess.run(
            [*launcher, BINARY, *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )
        assert status in (None, done.returncode), done.stderr
        return done

    def report(self, *arguments, **options):
        return json.loads(self(*arguments, "--quiet", "--report", "/dev/stdout", **options).stdout)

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

    def require_gpu(self):
        """Skips the test if there is no GPU, unless OUTCORE_REQUIRE_GPU says that there must be one."""
        trial = self("cholesky", "gen:spd:9", "--dry-run", "--gpus=1", status=None)
        if trial.returncode != 0 and "OUTCORE_REQUIRE_GPU" not in os.environ:
            pytest.skip("no GPU")

    def save(self, name, array):
        np.save(self.folder / name, array)
        return name

    def files(self):
        paths = filter(Path.is_file, self.folder.rglob("*"))
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}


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
    return request.param * GPUS


@pytest.fixture
def simulate(outcore):
    """Gives the environment of a machine with simulated GPUs, as a keyword argument for a run."""
    library = outcore.binary.with_name("libsimulated-cuda.so")
    if not library.exists():
        pytest.skip("this build has no CUDA support")

    def environment(*free_mebibytes, **settings):
        gpus = " ".join(map(str, free_mebibytes))
        return {"env": os.environ | {"LD_PRELOAD": str(library), "SIMULATED_GPUS": gpus} | settings}

    return environment


@pytest.fixture
def simulated_install(outcore, simulate):
    """Gives the folder and the environment of a simulated driver and CUDA 13, which the loader must find."""
    folder = outcore.folder / "toolkit/lib64"
    folder.mkdir(parents=True)
    machine = simulate(1000)["env"]
    library = machine.pop("LD_PRELOAD")
    (outcore.folder / "driver").mkdir()
    (outcore.folder / "driver/libcuda.so.1").symlink_to(library)
    for name in ("cudart.so.13", "cublas.so.13", "cublasLt.so.13", "cusolver.so.12"):
        (folder / f"lib{name}").symlink_to(library)
    return folder, machine | {
        "LD_LIBRARY_PATH": f"{outcore.folder}/driver:{folder}",
        "SIMULATED_DRIVER": "13000",
    }


@pytest.fixture
def spd():
    root = np.random.default_rng(1).standard_normal((70, 70))
    return root @ root.T + 7 * np.eye(70)


@pytest.fixture
def inversion(outcore):
    return Inversion(outcore)
