"""The installed packages, used from outside the checkout, and the examples."""

import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
# With the build's own compiler and flags, a wheel takes nearly all of its objects from ccache.
BUILD = shlex.split(json.loads((ROOT / "build/compile_commands.json").read_text())[0]["command"])
CLEAN["CXX"] = BUILD[0]
CLEAN["CMAKE_ARGS"] = f"-DOUTCORE_WERROR={'-Werror' in BUILD}"


def run(*command, cwd=None, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=CLEAN | variables, capture_output=True, text=True, timeout=1800
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def last_number(text):
    return float(text.split()[-1])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An install that has been moved."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_a_cmake_project_uses_the_install(prefix, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "source")
    run("cmake", "-S", "source", "-B", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", ".", cwd=tmp_path)
    means = re.findall(r"f\((.*)\) = (.*)", run(tmp_path / "gaussian_process"))
    assert [float(mean) for _, mean in means] == pytest.approx([math.sin(x) for x in (1, 2.5, 7)], abs=1e-3)
    for program in (tmp_path / "solve", prefix / "bin/outcore"):
        assert re.search(f"libstarpu.* => {prefix}", run("ldd", program))


@pytest.mark.parametrize(
    ("compiler", "example", "expected"),
    [("cc", "solve.c", "x = 1 2, log det = 2.3979"), ("gfortran", "eigenvalues.f90", "1.00  3.00")],
)
def test_pkg_config_serves_c_and_fortran(prefix, tmp_path, compiler, example, expected):
    folder = str(next(prefix.rglob("outcore.pc")).parent)
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "outcore", PKG_CONFIG_PATH=folder))
    flags += shlex.split(os.environ.get("LDFLAGS", ""))
    run(compiler, "-Wall", "-Werror", ROOT / "examples" / example, *flags, cwd=tmp_path)
    assert run(tmp_path / "a.out").strip() == expected


def test_the_library_exports_its_interface_alone(prefix):
    names = run("nm", "-DCj", "--defined-only", next(prefix.rglob("liboutcore.so")))
    ours = set(re.findall(r"^outcore::(\w+)", names, re.MULTILINE))
    headers = "".join(path.read_text() for path in (prefix / "include/outcore").iterdir())
    assert {"Runtime", "Matrix"} <= ours <= set(re.findall(r"\w+", headers))
    assert not re.search(r"^(H5|inflate)", names, re.MULTILINE)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that changes are tested before they are committed."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(
        ROOT,
        folder,
        ignore=shutil.ignore_patterns(".*", "build", "build-wheel", "build-portable", "dist", "__pycache__"),
        dirs_exist_ok=True,
    )
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "."],
    ):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip_installs_the_package_and_the_command(repository, tmp_path, way):
    source = f"git+file://{repository}"
    if way == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        shutil.rmtree(repository / "build-wheel")
        source = next(tmp_path.glob("outcore-*.whl"))
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", source)

    assert "logdet" in run(
        "outcore", "cholesky", "gen:spd:99", "--tile", "32", cwd=tmp_path, PATH=str(python.parent)
    )
    assert len(list(tmp_path.glob("venv/lib/*/site-packages/outcore/py.typed"))) == 1
    example, bounds = {"wheel": ("relationship_pca.py", (0.95, 1)), "git": ("damped_hessian.py", (0, 0.8))}[
        way
    ]
    assert bounds[0] < last_number(run(python, ROOT / "examples" / example, cwd=tmp_path)) <= bounds[1]
