"""Which jobs of a batch a second run skips, resumes or repeats."""

import shutil

import numpy as np
import pytest
from saving import SAMPLES, contents, start_slowly, steps_in

BATCH = """
[runtime]
checkpoint = "saved"

[[job]]
name = "factor"
command = "cholesky"
inputs = ["a.npy"]

[[job]]
name = "double"
command = "gemm"
inputs = ["b.npy", "two.npy"]
output = "b.npy"

[[job]]
name = "solve"
command = "solve"
inputs = ["@factor", "b.npy"]
assume = "cholesky"
output = "x.npy"
tile = 2
"""


def batch_inputs(outcore, a):
    outcore.save("a.npy", a)
    outcore.save("b.npy", np.ones((len(a), 9)))
    outcore.save("two.npy", 2 * np.eye(9))
    (outcore.folder / "jobs.toml").write_text(BATCH)


def states(outcore):
    jobs = outcore.report("run", "jobs.toml")["jobs"]
    assert {job["status"] for job in jobs} == {"done"}
    return ["earlier" if "done_earlier" in job else "resumed" if job["resumed"] else "run" for job in jobs]


@pytest.fixture
def killed_batch(outcore, spd):
    batch_inputs(outcore, spd)
    folder = outcore.folder / "saved"
    process = start_slowly(
        outcore, "run", "jobs.toml", until=lambda: any(steps_in(job) > 100 for job in folder.glob("*/"))
    )
    process.kill()
    process.communicate()
    return folder


def check_solution(outcore, a):
    np.testing.assert_allclose(a @ np.load(outcore.folder / "x.npy"), np.full((len(a), 9), 2.0), atol=1e-10)


def test_a_batch_skips_what_is_done(outcore, spd, killed_batch):
    assert states(outcore) == ["earlier", "earlier", "resumed"]
    check_solution(outcore, spd)
    assert set(contents(killed_batch)) == {"outcore.batch"}
    assert states(outcore) == ["earlier"] * 3

    outcore.save("a.npy", 2 * spd)
    assert states(outcore) == ["run", "earlier", "run"]
    check_solution(outcore, 2 * spd)
    (outcore.folder / "x.npy").unlink()
    assert states(outcore) == ["run", "earlier", "run"]
    (outcore.folder / "jobs.toml").write_text(BATCH.replace('["a.npy"]', '["a.npy"]\njitter = 1'))
    assert "its options have changed" in outcore("run", "jobs.toml").stderr
    check_solution(outcore, 2 * spd + np.eye(70))


def test_a_damaged_copy_of_a_held_result_is_made_again(outcore, spd, killed_batch):
    (copy,) = killed_batch.glob("*.npy")
    factor = np.load(copy)
    factor[5, 1] += 1
    np.save(copy, factor)
    assert "missing or damaged" in outcore("run", "jobs.toml").stderr
    check_solution(outcore, spd)


def test_an_interrupted_job_that_is_edited_or_removed_leaves_no_checkpoint(outcore, spd, killed_batch):
    (outcore.folder / "jobs.toml").write_text(BATCH.replace("tile = 2", 'dtype = "c128"'))
    assert "starts over" in outcore("run", "jobs.toml").stderr
    check_solution(outcore, spd)
    assert set(contents(killed_batch)) == {"outcore.batch"}


def test_a_job_is_never_applied_twice_to_its_own_input(outcore, spd):
    batch_inputs(outcore, spd)
    outcore("run", "jobs.toml", "--tile", "32")
    outcore.save("two.npy", 2 * np.eye(9))
    assert "job 'double' has replaced" in outcore.refusal(3, "run", "jobs.toml")
    outcore.save("b.npy", np.ones((70, 9)))
    outcore("run", "jobs.toml", "--tile", "32")
    check_solution(outcore, spd)


def run_steps(outcore, *steps, status=0):
    """A step is a job's name, input, factor and output, if any. Gives what y.npy then holds."""
    job = '[[job]]\nname = "{}"\ncommand = "gemm"\ninputs = ["{}", "gen:minij:1"]\nalpha = {}\n'
    tables = (job.format(*step) + "".join(f'output = "{name}"\n' for name in step[3:]) for step in steps)
    (outcore.folder / "jobs.toml").write_text("".join(tables))
    outcore("run", "jobs.toml", "--checkpoint", "saved", status=status)
    return np.load(outcore.folder / "y.npy").item() if status == 0 else None


MAKE, TRIPLE = ("make", "gen:minij:1", 2, "x.npy"), ("triple", "x.npy", 3, "x.npy")
REUSE, USE = ("reuse", "gen:minij:1", 7, "x.npy"), ("use", "x.npy", 1, "y.npy")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([MAKE, USE, REUSE], [MAKE, ("use", "x.npy", 5, "y.npy"), REUSE], (2, 10)),
        ([MAKE, TRIPLE, USE], [MAKE, USE], (6, 2)),
        ([MAKE, REUSE, USE], [MAKE, (*REUSE[:3], "z.npy"), USE], (7, 2)),
        ([MAKE, USE, TRIPLE], [MAKE, TRIPLE, USE], (2, 6)),
        ([MAKE, USE, (*REUSE[:3], "y.npy")], [MAKE, USE], (7, 2)),
    ],
)
def test_an_edited_batch_gives_what_a_fresh_one_would(outcore, first, second, expected):
    assert (run_steps(outcore, *first), run_steps(outcore, *second)) == expected


def test_the_copy_of_a_held_result_ends_when_its_job_runs_again(outcore):
    hold, use = ("hold", outcore.save("a.npy", np.eye(1)), 1), ("use", "@hold", 1, "y.npy")
    overflow = "overflow", outcore.save("huge.npy", 1e300 * np.eye(1)), 1e300
    run_steps(outcore, hold, overflow, use, status=4)
    outcore.save("a.npy", 5 * np.eye(1))
    run_steps(outcore, hold, overflow, status=4)
    assert run_steps(outcore, hold, use) == 5


def test_a_link_that_names_another_input_is_a_change(outcore):
    steps = ("other", outcore.save("b.npy", 4 * np.eye(1)), 1), ("use", "link.npy", 1, "y.npy")
    for target, expected in [(outcore.save("a.npy", np.eye(1)), 1), ("b.npy", 4)]:
        (outcore.folder / "link.npy").unlink(missing_ok=True)
        (outcore.folder / "link.npy").symlink_to(target)
        assert run_steps(outcore, *steps) == expected


def test_a_stored_ledger_opens(outcore):
    shutil.copytree(SAMPLES / "batch", outcore.folder, dirs_exist_ok=True)
    assert [job.get("done_earlier") for job in outcore.report("run", "jobs.toml")["jobs"]] == [True, None]
    np.testing.assert_allclose(np.load(outcore.folder / "x.npy"), np.eye(9) - 1 / 10, atol=1e-14)
