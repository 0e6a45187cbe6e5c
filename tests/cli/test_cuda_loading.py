"""Where NVIDIA's libraries come from, and what happens without them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from simulation import checked_inverse

SMALL_BUDGET = "--gpu-memory", "16MiB"


def test_the_command_starts_without_nvidias_libraries_or_hdf5(outcore):
    linked = subprocess.check_output(["ldd", outcore.binary], text=True)
    assert "libstarpu" in linked and not re.search(r"libcu|libnv|hdf5", linked)


def test_a_run_goes_through_the_libraries_that_the_linker_finds(outcore, simulated_install):
    report, notes = checked_inverse(outcore, *SMALL_BUDGET, env=simulated_install[1])
    assert report["tasks"]["gpu"] > 0 and notes == ""


def test_the_doctor_names_the_files_that_are_loaded(outcore, simulated_install):
    text = outcore("doctor", "--gpus", 0, env=simulated_install[1]).stdout
    for library in ("libcudart", "libcublas", "libcublasLt", "libcusolver"):
        assert re.search(rf"^{library} +[\d.]+ at /\S+/libsimulated-cuda.so$", text, re.MULTILINE)


def test_cuda_home_names_a_toolkit(outcore, simulated_install):
    folder, machine = simulated_install
    if "libcudart" in subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True).stdout:
        (folder.parent / "broken").mkdir()  # The system's own toolkit would come first, unless this hides it.
        (folder.parent / "broken/libcudart.so.13").write_text("no library")
    machine["LD_LIBRARY_PATH"] = f"{outcore.folder}/driver:{folder.parent}/broken"
    report, _ = checked_inverse(outcore, *SMALL_BUDGET, env=machine | {"CUDA_HOME": str(folder.parent)})
    assert report["tasks"]["gpu"] > 0


def test_a_driver_that_is_too_old_loads_nothing(outcore, simulated_install):
    report, notes = checked_inverse(
        outcore, *SMALL_BUDGET, env=simulated_install[1] | {"SIMULATED_DRIVER": "11080"}
    )
    assert report["tasks"]["gpu"] == 0 and "needs a newer NVIDIA driver" in notes


@pytest.mark.parametrize("loaded_before", [False, True])
def test_python_takes_what_is_loaded_and_otherwise_pips_packages(outcore, simulated_install, loaded_before):
    folder, machine = simulated_install
    for name in ("pips", "loaded"):
        target = outcore.folder / name / "nvidia/cu13/lib"
        target.mkdir(parents=True)
        (target / "all.so").write_bytes((folder / "libcudart.so.13").read_bytes())
        for library in folder.iterdir():
            (target / library.name).symlink_to("all.so")
    # A copy of the simulated library has no soname, so it counts as loaded only if the search finds it too.
    machine["LD_LIBRARY_PATH"] = f"{outcore.folder}/driver" + f":{target}" * loaded_before
    machine["PYTHONPATH"] = f"{Path(__file__).parents[2]}/build/python:{outcore.folder}/pips"
    program = f"""
import ctypes, json, numpy, outcore
if {loaded_before}: ctypes.CDLL("libcublas.so.13")
with outcore.Runtime(gpus=1, tile=16, gpu_memory="16MiB"):
    assert abs(outcore.cholesky("gen:minij:50") - numpy.tri(50)).max() == 0
print(json.dumps(sorted({{line.split()[-1] for line in open("/proc/self/maps") if "all.so" in line}})))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], env=machine, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert [Path(file).parents[3].name for file in json.loads(done.stdout)] == [
        "loaded" if loaded_before else "pips"
    ]
