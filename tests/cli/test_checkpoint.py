"""What a checkpoint folder accepts, refuses and leaves alone. tests/campaign kills runs at random."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from saving import SAMPLES, contents, start_slowly, steps_in

JOB = ["cholesky", "a.npy", "-o", "l.npy", "--checkpoint", "saved"]


@pytest.fixture
def saved(outcore, spd):
    outcore.save("a.npy", spd)
    folder = outcore.folder / "saved"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    process = start_slowly(outcore, *JOB, "--tile", "3", until=lambda: steps_in(folder) > 50)
    process.terminate()
    assert "the same command continues" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + signal.SIGTERM
    assert not (outcore.folder / "l.npy").exists()
    return folder


def test_the_same_command_continues_and_tidies_up(outcore, spd, saved):
    outcore.save("a.npy", np.asfortranarray(spd))  # the same matrix in another file
    resumed = outcore.report(*JOB, "--host-memory", "400KiB", "--cpus", 1)
    np.testing.assert_allclose(np.load(outcore.folder / "l.npy"), np.linalg.cholesky(spd), atol=1e-12)
    assert (resumed["resumed"], resumed["tile"]) == (True, 3)
    assert resumed["result"]["logdet"] == pytest.approx(np.linalg.slogdet(spd)[1])
    assert contents(saved) == {"notes.txt": b"mine"}
    assert outcore.report(*JOB)["resumed"] is False


def test_a_signal_saves_before_the_first_interval(outcore):
    job = "inverse gen:ones-plus-identity:4000 --assume spd -o x.npy --checkpoint saved --cpus 1 --gpus 0"
    job = [*job.split(), "--host-memory", "24MiB"]
    for delay in (0.5, 1, 2, 4):
        process = subprocess.Popen([outcore.binary, *job], cwd=outcore.folder, stderr=subprocess.DEVNULL)
        time.sleep(delay)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) in (128 + signal.SIGINT, -signal.SIGINT)
        if steps_in(outcore.folder / "saved") > 0:
            break
    assert outcore.report(*job)["resumed"]
    np.testing.assert_allclose(np.load(outcore.folder / "x.npy"), np.eye(4000) - 1 / 4001, atol=1e-11)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (["cholesky", "a.npy", "--jitter", "1e-3"], "jitter was unset, and is now 0.001"),
        (["cholesky", "a.npy", "--dtype", "f32"], "dtype was f64"),
        (["inverse", "a.npy", "--assume", "spd"], "command was cholesky"),
        (["cholesky", "gen:spd:71"], "input 1 was 70 x 70"),
        (["cholesky", "b.npy"], "another input: the entries of b.npy"),
    ],
)
def test_another_job_is_named(outcore, spd, saved, change, cause):
    spd[69, 69] = np.nextafter(spd[69, 69], 0)
    outcore.save("b.npy", spd)
    before = contents(saved)
    assert cause in outcore.refusal(3, *change, "-o", "l.npy", "--checkpoint", "saved")
    assert contents(saved) == before


def test_damage_is_named(outcore, saved):
    whole = contents(saved)
    text, tiles = whole["outcore.checkpoint"], whole["outcore.tiles"]
    offset = int(text.splitlines()[-1].split()[3])

    def flipped(data, at):
        return data[:at] + bytes([data[at] ^ 2]) + data[at + 1 :]

    for name, data in [
        *(("outcore.checkpoint", flipped(text, at)) for at in (0, 19, 25, 60, len(text) - 2)),
        *(("outcore.checkpoint", text[:size]) for size in (0, 10, 38, len(text) - 1)),
        ("outcore.tiles", flipped(tiles, offset)),
        ("outcore.tiles", flipped(tiles, 0)),
        ("outcore.tiles", tiles[:-1]),
        ("outcore.tiles", b""),
    ]:
        (saved / name).write_bytes(data)
        message = outcore.refusal(3, *JOB)
        assert "damaged" in message and name in message
        assert contents(saved) == whole | {name: data}
        (saved / name).write_bytes(whole[name])
    (saved / "outcore.checkpoint").write_bytes(text.replace(b"checkpoint 2", b"checkpoint 3"))
    assert "format version 3" in outcore.refusal(3, *JOB)


def test_two_runs_cannot_share_a_folder(outcore, spd):
    outcore.save("a.npy", spd)
    first = start_slowly(outcore, *JOB, "--tile", "2", until=lambda: steps_in(outcore.folder / "saved") > 0)
    first.send_signal(signal.SIGSTOP)
    try:
        assert "another run is using" in outcore.refusal(5, *JOB)
    finally:
        first.kill()
        first.communicate()
    assert outcore.report(*JOB)["resumed"]


def test_a_file_of_our_name_that_is_not_ours_stays(outcore):
    (outcore.folder / "outcore.tiles").write_text("precious")
    done = outcore("cholesky", "gen:spd:9", "--checkpoint", ".", "--checkpoint-every", 0, "--quiet")
    assert "warning: a checkpoint was not saved" in done.stderr
    assert outcore.files() == {"outcore.tiles": b"precious"}


def test_a_numerical_failure_leaves_no_checkpoint_in_the_way(outcore, spd):
    spd[69, 69] = -1
    outcore.save("a.npy", spd)
    assert "order 70" in outcore.refusal(4, *JOB, "--tile", 32, "--checkpoint-every", 0)
    assert contents(outcore.folder / "saved") == {}


def test_options_that_make_no_sense(outcore):
    job = "cholesky", "gen:spd:9"
    assert "pass --checkpoint too" in outcore.refusal(2, *job, "--checkpoint-every", 5)
    assert "from 0 up" in outcore.refusal(2, *job, "--checkpoint", "c", "--checkpoint-every=-1")
    assert "not a folder" in outcore.refusal(2, *job, "--checkpoint", outcore.save("a.npy", 1))
    outcore(*job, "--checkpoint", "c", "--dry-run")
    assert not (outcore.folder / "c").exists()


@pytest.mark.parametrize(
    "line", (SAMPLES / "commands.txt").read_text().splitlines(), ids=lambda line: line.split()[0]
)
def test_stored_checkpoints_resume(outcore, line):
    name, *job = line.split()
    expected = outcore.result(*job)
    shutil.copytree(SAMPLES / name, outcore.folder / "saved")
    assert outcore.report(*job, "--checkpoint", "saved", "-o", "resumed.npy")["resumed"]
    found = np.load(outcore.folder / "resumed.npy")
    np.testing.assert_allclose(found, expected, atol=1e4 * np.finfo(found.dtype).eps * abs(expected).max())
    assert np.isfinite(found).all()


def test_the_manuals_slurm_script_saves_and_requeues(outcore, spd):
    manual = (Path(__file__).parents[2] / "docs/reference/reliability.md").read_text()
    script = manual.split("### SLURM")[1].split("```")[1].removeprefix("sh\n")
    stand_ins = f"""
        outcore() {{ exec {outcore.binary} "$@" $EXTRA; }}
        scontrol() {{ echo "$@" > asked; }}
    """
    outcore.save("K.npy", spd)
    command = ["bash", "-c", stand_ins + script]
    environment = os.environ | {"HOME": str(outcore.folder), "SLURM_JOB_ID": "7"}
    slowly = environment | {"EXTRA": "--tile 8 --checkpoint-every 0"}
    with subprocess.Popen(command, cwd=outcore.folder, env=slowly) as job:
        while steps_in(outcore.folder / "saved/7") == 0 and job.poll() is None:
            time.sleep(0.001)
        job.terminate()
    assert (job.returncode, (outcore.folder / "asked").read_text()) == (143, "requeue 7\n")
    done = subprocess.run(command, cwd=outcore.folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "resumed" in done.stdout
    np.testing.assert_allclose(np.load(outcore.folder / "w.npy"), np.linalg.eigvalsh(spd))


@pytest.mark.parametrize(("falls_back", "saves_fallback"), [(False, False), (True, False), (True, True)])
def test_a_refined_solve_resumes_in_either_precision(outcore, spd, falls_back, saves_fallback):
    a = np.ones((70, 70)) + 1e-10 * spd if saves_fallback else spd.copy()
    if falls_back and not saves_fallback:  # single precision breaks down only at the last rows
        a[-10:], a[:, -10:] = 0, 0
        a[-10:, -10:] = 1 + 1e-10 * spd[:10, :10]
    b = a[0] + a[-1]
    job = "solve", outcore.save("a.npy", a), outcore.save("b.npy", b), "--assume", "spd", "--refine"
    job += "--checkpoint", "saved", "-o", "x.npy"
    text = outcore.folder / "saved/outcore.checkpoint"

    def is_saved():
        with contextlib.suppress(FileNotFoundError):
            return ("fallback" in text.read_text()) == saves_fallback

    process = start_slowly(outcore, *job, "--tile", "4", until=is_saved)
    process.kill()
    process.communicate()
    report = outcore.report(*job)
    assert (report["resumed"], report["result"]["fallback"]) == (True, falls_back)
    np.testing.assert_allclose(a @ np.load(outcore.folder / "x.npy"), b, rtol=1e-12, atol=1e-12)
