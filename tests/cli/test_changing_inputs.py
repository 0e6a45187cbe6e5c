"""An input that changes in mid-run never gives a mixture of two matrices."""

import io
import os

import h5py
import numpy as np
import pytest
from hazards import calls_on, finish, paused


def save(path, matrix):
    """Writes into the file that is there, and always the same number of bytes."""
    content = io.BytesIO()
    if path.suffix == ".npy":
        np.save(content, matrix)
    elif path.suffix == ".csv":
        np.savetxt(content, matrix, "%+.17e", delimiter=",")
    else:
        with h5py.File(content, "w") as container:
            container.create_dataset("a", data=matrix, chunks=(50, 50))
    with open(path, "r+b" if path.exists() else "wb") as file:
        file.write(content.getvalue())


def overwrite(path, matrix):
    save(path, 2 * matrix)


def truncate(path, _):
    os.truncate(path, path.stat().st_size // 3)


def replace(path, matrix):
    save(path.with_stem("new"), 2 * matrix)
    path.with_stem("new").replace(path)


def unlink(path, _):
    path.unlink()


def run_with_change(outcore, inversion, source, change, progress):
    """Stops the run at that share of its reads of the input, for the change."""
    save(outcore.folder / source, inversion.matrix)
    job = inversion.command(source)
    reads = len(calls_on(outcore, source, "read", *job))
    inversion.check()
    with paused(outcore, (source, "read", round(reads * progress)), *job) as process:
        change(outcore.folder / source, inversion.matrix)
        return finish(process)


@pytest.mark.parametrize("source", ["a.npy", "a.csv", "a.h5"])
@pytest.mark.parametrize(("change", "progress"), [(overwrite, 0.6), (overwrite, 1), (truncate, 0.6)])
def test_a_changed_input_is_refused(outcore, inversion, source, change, progress):
    status, message = run_with_change(outcore, inversion, source, change, progress)
    assert status == 3, message
    assert source in message
    assert "changed" in message
    assert set(outcore.files()) == {"a.npy", source}


@pytest.mark.parametrize(("source", "change"), [("a.npy", replace), ("a.npy", unlink), ("a.csv", replace)])
def test_an_input_that_loses_its_name_is_still_read(outcore, inversion, source, change):
    assert run_with_change(outcore, inversion, source, change, 0.6) == (0, "")
    inversion.check()


def replace_hdf5_at(point, outcore, inversion):
    save(outcore.folder / "a.h5", inversion.matrix)
    with paused(outcore, point, *inversion.command("a.h5")) as process:
        replace(outcore.folder / "a.h5", inversion.matrix)
        return finish(process)


def test_an_hdf5_file_that_is_replaced_while_its_entries_are_copied_is_still_read(outcore, inversion):
    assert replace_hdf5_at(("scratch", "write", 1), outcore, inversion) == (0, "")
    inversion.check()


def test_an_hdf5_file_that_is_replaced_before_that_is_refused(outcore, inversion):
    status, message = replace_hdf5_at(("a.h5", "read", 1), outcore, inversion)
    assert status == 3 and "a.h5 was replaced" in message
