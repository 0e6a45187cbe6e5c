"""A checkpoint that cannot be saved costs neither the run nor the checkpoint before it."""

import errno
import signal

import pytest
from hazards import disk_fault, on_tmpfs

CHECKPOINT = "--checkpoint", "saved", "--checkpoint-every", 0


def test_a_full_checkpoint_disk_only_warns(outcore, inversion):
    small_disk = on_tmpfs(outcore, "saved", "size=64k")
    done = outcore(*inversion.command(), *CHECKPOINT, "--quiet", launcher=small_disk)
    assert "warning" in done.stderr
    assert "checkpoint" in done.stderr
    assert done.stdout == ""
    inversion.check()


@pytest.mark.parametrize("calls", ["write", "sync", "rename"])
def test_failing_saves_only_warn(outcore, inversion, calls):
    _, messages = inversion.succeeds(*CHECKPOINT, env=disk_fault(outcore, "saved", calls, 9, errno.EIO))
    assert "warning" in messages
    assert "Input/output error" in messages
    assert len(messages.splitlines()) < 5


@pytest.mark.parametrize("calls", ["write", "sync", "rename"])
def test_the_earlier_checkpoint_outlasts_failing_saves(outcore, inversion, calls):
    job = *inversion.command(), *CHECKPOINT
    outcore(*job, status=-signal.SIGKILL, env=disk_fault(outcore, "saved", "rename", 20, "kill"))
    failing = disk_fault(outcore, "saved", calls, 2, errno.ENOSPC)
    # The report fails after all the work, so that the run leaves its folder as the failing saves did.
    assert "/dev/full" in outcore(*job, "--report", "/dev/full", status=5, env=failing).stderr
    assert outcore.report(*job)["resumed"]
    inversion.check()
    assert set(outcore.files()) == {"a.npy"}
