"""How CMake finds a library that has no file for pkg-config, as HDF5 from conda-forge has none."""

import os
import subprocess
from pathlib import Path

import pytest

CMAKE = Path(__file__).parents[1] / "cmake"


def configure(folder, version):
    """Runs the build's own search for an HDF5 of that version, of which pkg-config knows nothing."""
    parts = zip(("MAJOR", "MINOR", "RELEASE"), version.split("."), strict=True)
    (search,) = (line for line in (CMAKE / "Dependencies.cmake").read_text().splitlines() if "(hdf5 " in line)
    files = {
        "include/H5public.h": "\n".join(f"#define H5_VERS_{name}  {part} /* 0 */" for name, part in parts),
        "lib/libhdf5.so": "",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.22)\nproject(trial C)\nfind_package(PkgConfig)\n"
        f'include("{CMAKE}/FindByHeader.cmake")\n{search}',
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text + "\n")
    variables = os.environ | dict.fromkeys(
        ["PKG_CONFIG_LIBDIR", "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH"], folder
    )
    command = ["cmake", "-S", folder, "-B", folder / "build"]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("version", ["1.10.7", "1.14.6", "2.0.0"])
def test_hdf5_is_found_by_its_header(tmp_path, version):
    done = configure(tmp_path, version)
    assert done.returncode == 0, done.stderr
    assert f"Found hdf5 {version}: {tmp_path}/lib/libhdf5.so" in done.stdout


def test_an_old_hdf5_is_refused_before_anything_is_built(tmp_path):
    done = configure(tmp_path, "1.8.21")
    assert done.returncode != 0
    message = " ".join(done.stderr.split())
    assert "needs hdf5 1.10.7 or later" in message and "is of version 1.8.21" in message
