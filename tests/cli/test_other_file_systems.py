"""File systems without locks or with large pages, as tests/faults/file_systems.cpp presents them."""

import errno
import signal

import numpy as np
import pytest
from hazards import with_stand_in
from saving import contents, start_slowly, steps_in

JOB = ["cholesky", "gen:minij:70", "-o", "l.npy", "--checkpoint", "saved"]


def without_locks(outcore, error=errno.ENOSYS):
    return {"env": with_stand_in(outcore, "file-systems", FLOCK_ERRNO=error)}


@pytest.mark.parametrize("error", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_a_folder_without_locks_works_with_a_note(outcore, error):
    done = outcore(*JOB, "--tile", 32, "--checkpoint-every", 0, **without_locks(outcore, error))
    assert "the file system of saved has no locks" in done.stderr
    np.testing.assert_allclose(np.load(outcore.folder / "l.npy"), np.tri(70), atol=1e-12)
    assert contents(outcore.folder / "saved") == {}


def test_a_lock_that_fails_for_another_reason_is_an_error(outcore):
    assert "Input/output error" in outcore(*JOB, status=5, **without_locks(outcore, errno.EIO)).stderr


def test_without_locks_a_live_run_keeps_its_folder_and_a_dead_one_does_not(outcore):
    folder = outcore.folder / "saved"
    first = start_slowly(
        outcore, *JOB, "--tile", "2", until=lambda: steps_in(folder), **without_locks(outcore)
    )
    first.send_signal(signal.SIGSTOP)
    try:
        assert "another run is using" in outcore.refusal(5, *JOB, **without_locks(outcore))
    finally:
        first.kill()
        first.communicate()
    assert "resuming" in outcore(*JOB, **without_locks(outcore)).stderr
    np.testing.assert_allclose(np.load(outcore.folder / "l.npy"), np.tri(70), atol=1e-12)


def test_a_claim_from_another_machine_does_not_keep_a_requeued_job_out(outcore):
    (outcore.folder / "saved").mkdir()
    (outcore.folder / "saved/outcore.lock").write_text("outcore lock 1 1 another-boot\n")
    outcore(*JOB, **without_locks(outcore))
    assert contents(outcore.folder / "saved") == {}


def test_scratch_that_refuses_our_alignment_goes_through_the_cache(outcore):
    log = outcore.folder / "refusals"
    large_pages = with_stand_in(outcore, "file-systems", DIRECT_ALIGNMENT=1 << 16, DIRECT_LOG=log)
    job = "cholesky", "gen:minij:1200", "--tile", 200, "--host-memory", "4MiB", "--scratch", ".", "--gpus", 0
    assert "scratch" in outcore(*job, "-o", "l.npy", env=large_pages).stdout
    np.testing.assert_allclose(np.load(outcore.folder / "l.npy"), np.tri(1200), atol=1e-9)
    if not log.exists():
        pytest.skip("the folder of the tests has no direct I/O")
    assert len(log.read_text().split()) <= 4, "each of the disk's threads may be refused once"
