"""A program that was written against release f512585 keeps working. Its samples are never edited."""

import json
import math
import os
import re
import subprocess
from pathlib import Path

import pytest
from interface import PARTS, RELEASE, signature_facts

ROOT = Path(__file__).parents[2]
RELEASED = json.loads((RELEASE / "interface.json").read_text())


def broken(released, current):
    """The released facts that no longer hold, with their former and their present values."""
    return {
        name: (value, current.get(name))
        for name, value in released.items()
        if current.get(name) != (pytest.approx(value, abs=1e-10) if name.endswith(": entries") else value)
    }


@pytest.mark.parametrize("part", PARTS)
def test_every_released_fact_still_holds(part, tmp_path):
    assert RELEASED[part]
    assert broken(RELEASED[part], dict(PARTS[part](ROOT, tmp_path))) == {}


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        (lambda a, b=1, new=0, *, c=2, newer=0: None, False),
        (lambda a, b=1: None, True),
        (lambda a, b=3, *, c=2: None, True),
        (lambda a, new=0, b=1, *, c=2: None, True),
        (lambda a, b=1, *, c=2, new: None, True),
        (lambda x, b=1, *, c=2: None, True),
    ],
)
def test_only_additions_pass(later, breaks):
    released = dict(signature_facts("f", lambda a, b=1, *, c=2: None))
    assert bool(broken(released, dict(signature_facts("f", later)))) == breaks


def output_of(example, compiler, folder, launcher=()):
    library = ROOT / "build/lib"
    flags = f"-I{ROOT}/runtime/include", f"-L{library}", f"-Wl,-rpath,{library}", "-loutcore", "-lm"
    flags += tuple(os.environ.get("LDFLAGS", "").split())
    subprocess.run([*compiler.split(), "-Wall", "-Werror", RELEASE / example, *flags], cwd=folder, check=True)
    return subprocess.check_output([*launcher, "./a.out"], cwd=folder, text=True, timeout=120)


def test_the_released_c_example(tmp_path):
    assert output_of("solve.c", "cc", tmp_path) == "x = 1 2, log det = 2.3979\n"


def test_the_released_c_example_on_ranks(tmp_path, mpirun):
    assert output_of("solve_on_ranks.c", "mpicc", tmp_path, mpirun(2)) == "0 of 1500 entries are wrong\n" * 2


def test_the_released_cpp_example(tmp_path):
    means = re.findall(r"f\(.*\) = (.*)", output_of("gaussian_process.cpp", "c++ -std=c++20", tmp_path))
    assert list(map(float, means)) == pytest.approx([math.sin(x) for x in (1, 2.5, 7)], abs=1e-3)
