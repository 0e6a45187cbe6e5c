"""Stacks of matrices, and NumPy's own tests of numpy.linalg with our functions in its place."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import outcore


@pytest.mark.parametrize("leading", [(3,), (2, 1), (0,)])
def test_stacks(random, same, leading):
    a, b = random(*leading, 4, 4), random(1, 4, 2)
    spd = a @ a.swapaxes(-1, -2) + np.eye(4)
    for name, arguments in [
        ("cholesky", [spd]),
        ("inv", [spd]),
        ("solve", [spd, b]),
        ("solve", [spd, b[0, :, 0]]),
        ("eigvalsh", [spd]),
        ("svdvals", [a]),
        ("pinv", [spd]),
        ("matmul", [a, b]),
    ]:
        same(getattr(outcore, name)(*arguments), getattr(np.linalg, name)(*arguments))
    same(outcore.slogdet(a).logabsdet, np.linalg.slogdet(a).logabsdet)
    q, r = outcore.qr(a)
    same(q @ r, a)


def test_a_stack_has_its_own_out_and_names_a_bad_member(definite, same):
    a = np.stack([definite(5), definite(5)])
    values = np.empty((2, 5))
    w, v = outcore.eigh(a.tolist(), out=(values, None))
    assert w is values
    same(a @ v, v * w[:, None])
    with pytest.raises(outcore.UsageError, match="starts with"):
        outcore.inv(a, out="x.npy")
    a[1, 2, 2] = -1
    with pytest.raises(outcore.NumericalError, match=r"at index \(1,\) of the stack"):
        outcore.cholesky(a)
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        outcore.inv(a[:, :3])


REPLACE = """
import functools
import numpy as np, outcore, pytest

reached = []

def counted(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        reached.append(function)
        return function(*arguments, **keywords)
    return wrapper

for name in "cholesky inv solve slogdet eigh eigvalsh qr svd svdvals lstsq pinv matmul".split():
    setattr(np.linalg, name, counted(getattr(outcore, name)))

@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    reached.clear()
    outcome = "fails"
    try:
        yield
        outcome = "passes"
    finally:
        if reached:
            print(f"\\n{outcome}: {item.nodeid}")
"""


def test_numpys_own_tests(tmp_path):
    """The others want NumPy's defaults, its messages, or subclasses of arrays."""
    (tmp_path / "replace.py").write_text(REPLACE)
    suite = Path(np.linalg.__file__).with_name("tests") / "test_linalg.py"
    paths = os.pathsep.join([str(tmp_path), str(Path(outcore.__file__).parents[1])])
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qs",
        "--tb=no",
        "--noconftest",
        "-p",
        "replace",
        "-p",
        "no:cacheprovider",
        suite,
        "-k",
        "not big and not blas64 and not sdot",
    ]
    done = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert len(re.findall("^passes", done.stdout, re.M)) >= 185, (
        re.findall("^fails.*", done.stdout, re.M) or done.stderr
    )
