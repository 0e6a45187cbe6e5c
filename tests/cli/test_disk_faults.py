"""A disk that fills up, fails or corrupts data ends a run with a clear error, and every file as it was."""

import errno
import os
import re

import numpy as np
import pytest
from hazards import calls_on, disk_fault, in_namespace, on_tmpfs, points_among

CHANGES = "allocate write sync link rename"


def put_earlier_files(outcore, *names):
    for name in names:
        (outcore.folder / name).write_text("earlier")


def messages_at_every_point(outcore, status, job, path, calls, fault, earlier=(), once=False):
    put_earlier_files(outcore, *earlier)
    points = points_among(calls_on(outcore, path, calls, *job))
    for output in (outcore.folder / "out").iterdir():
        output.unlink()
    put_earlier_files(outcore, *earlier)
    faults = [disk_fault(outcore, path, calls, at, fault, once) for at in points]
    return [outcore.refusal(status, *job, env=environment) for environment in faults]


@pytest.mark.parametrize(
    ("output", "replaces"), [("x.npy", True), ("x.csv", True), ("x.h5", False), ("x.safetensors", False)]
)
def test_the_output_disk_fills_at_any_point(outcore, inversion, output, replaces):
    job, earlier = inversion.command(output=f"out/{output}"), [f"out/{output}"] * replaces
    for message in messages_at_every_point(outcore, 5, job, "out", CHANGES, errno.ENOSPC, earlier):
        assert output in message
        assert "No space left" in message


@pytest.mark.parametrize("calls", ["allocate write", "sync", "link rename"])
def test_several_results_appear_together_or_not_at_all(outcore, inversion, calls):
    job = "svd gen:random:40x30 --tile 16 -o out/s.txt --u out/u.npy --vh out/vh.npy --report out/r.json"
    earlier = ["out/s.txt", "out/vh.npy", "out/r.json"]
    for message in messages_at_every_point(
        outcore, 5, job.split(), "out", calls, errno.EDQUOT, earlier, True
    ):
        assert "quota" in message


def test_a_new_output_never_has_a_temporary_name(outcore, inversion):
    outcore(*inversion.command(output="out/x.npy"), env=disk_fault(outcore, "out", "rename", 1, "kill"))
    assert [path.name for path in (outcore.folder / "out").iterdir()] == ["x.npy"]


def test_a_text_output_fills_a_real_disk(outcore, inversion):
    small_disk = on_tmpfs(outcore, "out", "size=400k")
    assert "No space left" in outcore.refusal(5, *inversion.command(output="out/x.csv"), launcher=small_disk)


@pytest.mark.parametrize("files", [("a.npy", "out/x.npy"), ("a.csv", "out/x.mtx")], ids=["binary", "text"])
def test_the_scratch_disk_fills_at_any_point(outcore, inversion, files):
    np.savetxt(outcore.folder / "a.csv", inversion.matrix, delimiter=",")
    job = inversion.command(*files)
    for message in messages_at_every_point(outcore, 5, job, "scratch", CHANGES, errno.ENOSPC):
        assert "scratch" in message
        assert "No space left" in message


@pytest.mark.parametrize(
    ("source", "path", "status"), [("a.npy", "a.npy", 3), ("a.csv", "a.csv", 3), ("a.npy", "scratch", 5)]
)
def test_a_read_error(outcore, inversion, source, path, status):
    np.savetxt(outcore.folder / "a.csv", inversion.matrix, delimiter=",")
    for message in messages_at_every_point(
        outcore, status, inversion.command(source), path, "read", errno.EIO
    ):
        assert path in message
        assert "Input/output error" in message


@pytest.mark.parametrize(("path", "calls"), [("scratch", "read"), ("out", "write")])
def test_an_interrupted_call_is_repeated(outcore, inversion, path, calls):
    inversion.succeeds(env=disk_fault(outcore, path, calls, 5, errno.EINTR, once=True))


@pytest.mark.parametrize("calls", ["read", "write"])
def test_a_flipped_bit_in_a_spilled_tile(outcore, inversion, gpus, calls):
    job = *inversion.command(), "--gpus", gpus
    if gpus:
        job += re.search(r"(--gpu-memory) (\w+)", outcore.refusal(5, *job, "--gpu-memory", 1)).groups()
    for at in (1, 7):
        assert "checksum" in outcore.refusal(5, *job, env=disk_fault(outcore, "scratch", calls, at, "flip"))


@pytest.mark.parametrize("files", [("a.csv", "out/x.npy"), ("a.npy", "out/x.csv")], ids=["input", "output"])
def test_a_flipped_bit_in_the_scratch_copy_of_a_text_file(outcore, inversion, files):
    np.savetxt(outcore.folder / "a.csv", inversion.matrix, delimiter=",")
    flip = disk_fault(outcore, "scratch", "write", 1, "flip")
    assert "checksum" in outcore.refusal(
        5, "convert", files[0], "-o", files[1], "--scratch", "scratch", env=flip
    )


@pytest.fixture
def doomed(outcore):
    """A job that would end with status 3 once it read its input."""
    return "svd", outcore.save("nan.npy", np.full((9, 9), np.nan))


@pytest.mark.parametrize(
    "option", ["-o s.npy", "-o s.csv", "--u u.h5", "--vh vh.safetensors", "--report r.json", "--trace t.json"]
)
def test_an_output_on_a_read_only_disk_is_found_before_the_work(outcore, doomed, option):
    option, name = option.split()
    message = outcore.refusal(5, *doomed, option, f"out/{name}", launcher=on_tmpfs(outcore, "out", "ro"))
    assert f"out/{name}: Read-only file system" in message


def test_an_output_without_permission_is_found_before_the_work(outcore, doomed):
    (outcore.folder / "locked").mkdir(mode=0o555)
    os.chmod(outcore.folder / outcore.save("locked.npy", np.arange(3)), 0o444)
    unprivileged = in_namespace("--user")
    for output in ("locked/s.npy", "locked.npy"):
        assert f"{output}: Permission denied" in outcore.refusal(
            5, *doomed, "-o", output, launcher=unprivileged
        )
    assert "NaN" in outcore.refusal(3, *doomed, "-o", "s.npy", launcher=unprivileged)


def test_a_read_only_scratch_folder(outcore, inversion):
    assert "--scratch" in outcore.refusal(
        5, *inversion.command(), launcher=on_tmpfs(outcore, "scratch", "ro")
    )
