"""Paths that Python reads through Zarr's and PyTorch's own packages, and labels."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import outcore

A = np.arange(70.0 * 50).reshape(70, 50)


@pytest.mark.parametrize("version", [2, 3])
def test_zarr(tmp_path, version):
    zarr = pytest.importorskip("zarr")
    zarr.create_array(tmp_path / "a.zarr", data=A, chunks=(16, 24), zarr_format=version)
    np.testing.assert_array_equal(outcore.convert(tmp_path / "a.zarr", runtime=outcore.Runtime(tile=32)), A)
    np.testing.assert_array_equal(outcore.matmul(tmp_path / "a.zarr", np.eye(50)), A)
    group = tmp_path / "group"
    for path, array in {"layers/x": A, "y": A[0]}.items():
        zarr.save_array(group, array, path=path, zarr_format=version)
    for name, expected in {"": A, ":/layers/x": A, "/layers/x": A, ":y": A[0]}.items():
        np.testing.assert_array_equal(np.asarray(2 * outcore.open(f"{group}{name}")), 2 * expected)
    zarr.save_array(group, A, path="z", zarr_format=version)
    for name, cause in {"": "several arrays: layers/x .70 x 50., z", ":w": "no array named 'w'"}.items():
        with pytest.raises(outcore.InputError, match=cause):
            outcore.convert(f"{group}{name}")


def test_zarr_chunks_that_are_pickles_are_never_decoded(tmp_path):
    pytest.importorskip("zarr")
    description = {
        "zarr_format": 2,
        "shape": [1],
        "chunks": [1],
        "dtype": "<f8",
        "filters": [{"id": "pickle"}],
    }
    (tmp_path / ".zarray").write_text(json.dumps(description))
    with pytest.raises(outcore.InputError, match="could run code"):
        outcore.convert(tmp_path)


@pytest.mark.parametrize(("package", "name"), [("zarr", "."), ("torch", "a.pt")])
def test_a_missing_package_is_named(tmp_path, monkeypatch, package, name):
    for file in ("zarr.json", "a.pt"):
        (tmp_path / file).touch()
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(outcore.InputError, match=f"pip install {package}"):
        outcore.convert(tmp_path / name)


def test_pytorch(tmp_path):
    torch = pytest.importorskip("torch")
    path, a = tmp_path / "a.pt", torch.tensor(A)
    for tensor in (a, a.T[3:], a.bfloat16(), torch.nn.Parameter(a)):
        torch.save(tensor, path)
        np.testing.assert_array_equal(outcore.convert(path), tensor.detach().double())
    torch.save({"epoch": 3, "model": {"weight": a, "bias": a[0]}}, path)
    np.testing.assert_array_equal(outcore.convert(path), A)
    np.testing.assert_array_equal(outcore.convert(f"{path}:model.bias"), A[0])
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(outcore.InputError, match="truncated"):
        outcore.convert(path)


def test_the_command_that_converts_a_pytorch_checkpoint(tmp_path):
    torch = pytest.importorskip("torch")
    pytest.importorskip("safetensors")
    path, a = tmp_path / "a.pt", torch.tensor(A)
    torch.save({"epoch": 3, "model": {"weight": a, "tied": a, "view": a.T}}, path)
    binary = Path(__file__).parents[2] / "build/bin/outcore"
    message = subprocess.run([binary, "info", path], capture_output=True, text=True, timeout=60).stderr
    command = shlex.split(message.split("This command converts it: python ")[1])
    subprocess.run([sys.executable, *command], check=True, timeout=120)
    for name, expected in {"weight": A, "tied": A, "view": A.T}.items():
        np.testing.assert_array_equal(outcore.convert(f"{path}.safetensors:model.{name}"), expected)


def test_a_pickle_in_a_pytorch_file_never_runs(tmp_path):
    torch = pytest.importorskip("torch")

    class CreatesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "created"), "w")

    torch.save({"weight": torch.eye(2), "extra": CreatesAFile()}, tmp_path / "a.pt")
    with pytest.raises(outcore.InputError, match="could run code"):
        outcore.convert(tmp_path / "a.pt")
    assert not (tmp_path / "created").exists()


def test_labels_pass_through_a_held_result(tmp_path):
    (tmp_path / "x.csv").write_text("ann,1.0,0.0\nbo,0.0,2.0\n")
    held = outcore.gram(tmp_path / "x.csv", rows=True, out=outcore.Matrix())
    outcore.cholesky(held, out=tmp_path / "l.csv", labels=True)
    assert (tmp_path / "l.csv").read_text() == "ann,1.0,0.0\nbo,0.0,2.0\n"


def test_labels_of_a_file_that_has_changed_are_refused(tmp_path):
    (tmp_path / "x.csv").write_text("ann,1.0\nbo,2.0\n")
    held = outcore.convert(tmp_path / "x.csv", out=outcore.Matrix())
    (tmp_path / "x.csv").write_text("cyd,3.0\ndora,4.0\n")
    with pytest.raises(outcore.InputError, match="labels may not fit"):
        outcore.convert(held, out=tmp_path / "y.csv", labels=True)
