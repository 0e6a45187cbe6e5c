"""The binary wheel that OUTCORE_WHEEL names. It takes too long to build for every run of the tests."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import scipy.io

ROOT = Path(__file__).parents[1]
CLEAN = {"PATH": "/usr/bin:/bin"}


def run(*command, **variables):
    done = subprocess.run(
        command, env=CLEAN | variables, capture_output=True, text=True, timeout=300, cwd="/"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheel():
    if "OUTCORE_WHEEL" not in os.environ:
        pytest.skip("OUTCORE_WHEEL is unset: it names a wheel from scripts/wheel")
    return Path(os.environ["OUTCORE_WHEEL"]).resolve()


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q", wheel], check=True
    )
    return folder


def test_its_size_tags_and_contents(wheel):
    assert wheel.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl") and wheel.stat().st_size < 100e6
    names = " ".join(zipfile.ZipFile(wheel).namelist())
    for part in (
        "include/outcore/outcore.h",
        "_core.abi3.so",
        "cpython-310",
        "cpython-311",
        "licenses/NOTICE",
        "COPYING.LGPL",
    ):
        assert part in names
    assert "libcublas" not in names and "libcudart" not in names


def test_its_openblas_has_only_private_names(venv):
    (openblas,) = venv.glob("lib/*/site-packages/outcore.libs/libopenblas*")
    names = run("nm", "-Dj", "--defined-only", openblas).stdout.split()
    assert "outcore_cblas_dgemm" in names and not any(
        "gemm" in name and not name.startswith("outcore_") for name in names
    )


def test_no_search_path_leads_out_of_the_wheel(venv):
    files = [*venv.glob("lib/*/site-packages/outcore*/**/*.so*"), *venv.glob("lib/*/*/outcore/bin/outcore")]
    paths = re.findall(r"PATH\).*\[(.*)\]", run("readelf", "--dynamic", *files).stdout)
    assert paths and all(folder.startswith("$ORIGIN") for path in paths for folder in path.split(":"))


def test_the_command_and_hdf5(venv, tmp_path):
    run(venv / "bin/outcore", "convert", "gen:spd:200", "-o", tmp_path / "a.h5")
    assert (
        "passed"
        in run(
            venv / "bin/outcore", "eigh", tmp_path / "a.h5", "--with-vectors", "--verify", "--tile=48"
        ).stdout
    )


def test_compressed_text_and_matlab(venv, tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"A": [[1.5, 2]]}, do_compression=True)
    for suffix in ("gz", "bz2", "xz", "zst"):
        run(venv / "bin/outcore", "convert", tmp_path / "a.mat", "-o", tmp_path / f"a.csv.{suffix}")
        assert (
            run(venv / "bin/outcore", "convert", tmp_path / f"a.csv.{suffix}", "-o", "-").stdout
            == "1.5\t2.0\n"
        )


@pytest.mark.parametrize("major", [12, 13])
def test_either_cuda_from_pips_packages(venv, tmp_path, major):
    simulated = ROOT / "build/bin/libsimulated-cuda.so"
    if not simulated.exists():
        pytest.skip("this build has no CUDA support")
    parts = {"cudart": "cuda_runtime", "cublas": "cublas", "cublasLt": "cublas", "cusolver": "cusolver"}
    for library, package in parts.items():
        folder = tmp_path / "nvidia" / (package if major == 12 else "cu13") / "lib"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"lib{library}.so.{major - (library == 'cusolver')}").symlink_to(simulated)
    (tmp_path / "libcuda.so.1").symlink_to(simulated)
    machine = {"LD_LIBRARY_PATH": str(tmp_path), "SIMULATED_GPUS": "1000", "SIMULATED_DRIVER": f"{major}090"}
    program = """
import json, numpy, outcore
with outcore.Runtime(tile=16, gpu_memory="16MiB"):
    assert abs(outcore.cholesky("gen:minij:50") - numpy.tri(50)).max() == 0
print(json.dumps(outcore.last_report()))
"""
    report = json.loads(run(venv / "bin/python", "-c", program, PYTHONPATH=str(tmp_path), **machine).stdout)
    assert report["tasks"]["gpu"] > 0
    if major == 12 and not Path("/usr/local/cuda/lib64/libcudart.so.12").exists():
        report = json.loads(run(venv / "bin/python", "-c", program, **machine).stdout)
        assert report["tasks"]["gpu"] == 0 and "pip install 'outcore[cu12]'" in report["notes"][0]
