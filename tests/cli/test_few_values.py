"""A few eigenvalues or singular values, in commands, batches, checkpoints and on ranks."""

import contextlib
import json
import shutil
import signal

import numpy as np
import pytest
from hazards import disk_fault
from saving import SAMPLES, start_slowly, steps_in

KERNEL = "gen:kernel:120"
JOBS = {
    "eigh": ["eigh", KERNEL, "--largest", 3, "--method", "krylov", "--descending", "--certify"],
    "svd": ["svd", KERNEL, "--largest", 3, "--method", "krylov"],
    "interval": ["eigh", KERNEL, "--interval", "3:", "--descending"],
    "rcond": ["eigh", KERNEL, "--metric", "identity.npy", "--rcond", 0.5, "--largest", 3, "--descending"],
}


@pytest.fixture(params=JOBS)
def job(request, outcore):
    """The arguments of a job, and a check of the values that it writes."""
    outcore.save("identity.npy", np.eye(120))
    all_values = np.linalg.eigvalsh(outcore.result("convert", KERNEL))[::-1]
    expected = all_values[all_values > 3] if request.param == "interval" else all_values[:3]
    assert len(expected) > 0

    def check():
        np.testing.assert_allclose(np.load(outcore.folder / "w.npy"), expected, rtol=1e-12)

    return [*map(str, JOBS[request.param]), "--tile", "48", "--verify", "-o", "w.npy"], check


def test_on_several_ranks(outcore, mpirun, job):
    arguments, check = job
    outcore(*arguments, launcher=mpirun(3))
    check()


def test_killed_again_and_again(outcore, gpus, job):
    arguments, check = job
    whole = outcore.report(*arguments, "--gpus", gpus)
    arguments += ["--gpus", gpus, "--checkpoint", "saved"]
    stride = sum(whole["tasks"].values()) // 5
    for _ in range(3):
        before = steps_in(outcore.folder / "saved")
        kill = disk_fault(outcore, "saved", "rename", stride, "kill")
        outcore(*arguments, "--checkpoint-every", 0, status=-signal.SIGKILL, env=kill)
        assert steps_in(outcore.folder / "saved") == before + stride - 1
    resumed = outcore.report(*arguments)
    assert resumed["resumed"] and resumed["result"] == whole["result"]
    assert sum(resumed["tasks"].values()) < 0.75 * sum(whole["tasks"].values())
    check()


def test_a_checkpoint_of_the_direct_method_resumes_under_auto(outcore):
    """Release f512585 saved the sample. Without it, this job starts with the Krylov method."""
    job = ["eigh", "gen:minij:2048", "--largest", "2", "--gpus", "0", "-o", "w.npy"]
    assert outcore.report(*job)["result"]["method"] == "krylov"
    expected = np.load(outcore.folder / "w.npy")
    shutil.copytree(SAMPLES.with_name("checkpoint-before-krylov"), outcore.folder / "saved")
    resumed = outcore.report(*job, "--checkpoint", "saved")
    assert resumed["resumed"] and resumed["result"]["method"] == "direct"
    np.testing.assert_allclose(np.load(outcore.folder / "w.npy"), expected, rtol=1e-12)


def test_a_run_that_has_handed_over_resumes(outcore):
    job = ["eigh", "gen:minij:2048", "--smallest", "1", "--gpus", "0", "-o", "w.npy", "--checkpoint", "saved"]
    header = outcore.folder / "saved/outcore.checkpoint"

    def has_handed_over():
        with contextlib.suppress(FileNotFoundError):
            return '"fallback"' in header.read_text()

    process = start_slowly(outcore, *job, until=has_handed_over)
    process.kill()
    process.communicate()
    resumed = outcore.report(*job)
    assert resumed["resumed"] and resumed["result"]["method"] == "direct"
    assert np.load(outcore.folder / "w.npy") == pytest.approx([0.25], abs=1e-6)


def test_the_summary_has_a_handful_of_values(outcore):
    a = outcore.save("a.npy", np.diag(np.arange(40.0) - 1.5))
    summary = outcore("eigh", a, "--largest", 2, "--method", "krylov", "--certify", "-o", "w.csv").stdout
    assert (
        "values        36.5, 37.5\n" in summary and "passes\n" in summary and "no eigenvalue was" in summary
    )
    assert "values        -1.5, -0.5\n" in outcore("eigh", a, "--interval", "-inf:0").stdout
    assert "values        37.5\n" in outcore("svd", a, "--largest", 1, "--dtype", "f32").stdout
    assert "count         0\n" in outcore("eigh", a, "--interval", "99:").stdout
    assert outcore.report("eigh", a, "--interval", "0:")["result"]["count"] == 38
    assert "\nvalues" not in outcore("eigh", a).stdout


def test_a_late_result_fails_early_on_a_bad_path(outcore):
    message = outcore("eigh", "gen:spd:20000", "--interval", "0:1", "-o", "no/w.npy", status=None).stderr
    assert "no/w.npy" in message


def test_a_batch_passes_a_late_result_on(outcore, gpus):
    outcore.save("a.npy", np.diag(np.arange(50.0)))
    (outcore.folder / "jobs.toml").write_text("""
        [[job]]
        name = "pairs"
        command = "eigh"
        inputs = ["a.npy"]
        interval = "9.5:19.5"

        [[job]]
        command = "svd"
        inputs = ["@pairs.vectors"]
        largest = 1
        method = "krylov"
        tolerance = 1e-9
        output = "s.npy"
    """)
    outcore("run", "jobs.toml", "--gpus", gpus, "--report", "r.json")
    second = json.loads((outcore.folder / "r.json").read_text())["jobs"][1]
    assert second["shape"] == [50, 10] and second["result"]["method"] == "krylov"
    assert np.load(outcore.folder / "s.npy") == pytest.approx([1])


def test_a_fall_back_warns_of_a_file_only_once(outcore):
    (outcore.folder / "a.csv").write_text("1990,1991\n0.995,0.9955\n0.4975,0.49775\n")
    outcore.save("b.npy", np.ones(3))
    done = outcore("lstsq", "a.csv", "b.npy", "--report", "r.json")
    report = json.loads((outcore.folder / "r.json").read_text())
    assert (
        report["result"]["rank"] == 1 and done.stderr.count("a.csv") == 1 and "a.csv" in report["warnings"][0]
    )
