"""The package's functions pass on every option and result that an operation declares."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import outcore
from outcore import calls, factorizations, linalg

BINARY = Path(__file__).parents[2] / "build/bin/outcore"
A = np.eye(2)
# For each command, this is the call that asks for all of its results.
CALLS = {
    "cholesky": lambda: outcore.cholesky(A),
    "inverse": lambda: outcore.inv(A),
    "solve": lambda: outcore.solve(A, A),
    "gemm": lambda: outcore.matmul(A, A),
    "gram": lambda: outcore.gram(A),
    "eigh": lambda: outcore.eigh(A),
    "power": lambda: outcore.power(A, 2),
    "lu": lambda: outcore.lu(A),
    "qr": lambda: outcore.qr(A),
    "svd": lambda: outcore.svd(A),
    "lstsq": lambda: outcore.lstsq(A, A),
    "pinv": lambda: outcore.pinv(A),
    "kernel": lambda: outcore.kernel(A, out=outcore.Matrix()),
    "convert": lambda: outcore.convert(A),
}


def help_of(*command):
    return subprocess.check_output([BINARY, *command, "--help"], text=True)


def keys_of(command):
    return {flag.replace("-", "_") for flag in re.findall(r"^  (?:-o, )?--([\w-]+)", help_of(command), re.M)}


def test_every_operation_has_a_function():
    commands = re.findall(r"^  outcore (\w+)", help_of(), re.M)
    assert {command for command in commands if "output" in keys_of(command)} == CALLS.keys()


@pytest.mark.parametrize("command", CALLS)
def test_a_function_passes_on_every_declared_key(command, monkeypatch):
    passed, call = set(), calls.call

    def spy(name, inputs, outputs, options, **settings):
        assert name == command
        passed.update(outputs, settings, settings.get("further", {}))
        return call(name, inputs, outputs, options, **settings)

    for module in (calls, factorizations, linalg):
        monkeypatch.setattr(module, "call", spy)
    CALLS[command]()
    # The choice of function takes the place of with_vectors.
    assert keys_of(command) - keys_of("run") - {"with_vectors"} - {"math"} == passed - {
        "further",
        "spare",
        "spare_for",
        "math",
    }


def test_the_common_keys_are_options_or_limits():
    of_the_command_line = {"dry_run", "ranks", "report", "trace", "quiet", "keep_going"}
    limits = outcore.Runtime.__init__.__annotations__.keys()
    assert keys_of("run") - of_the_command_line <= calls.Options.__annotations__.keys() | limits
