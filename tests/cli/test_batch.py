import json

import numpy as np
import pytest

CHAIN = """
[runtime]
host_memory = "1GiB"
verify = true

[[job]]
name = "factor"
command = "cholesky"
inputs = ["K.npy"]
jitter = 1e-6

[[job]]
name = 'weights, "quoted"'
command = "solve"
inputs = ["@factor", "y.npy"]
assume = "cholesky"
output = "alpha.npy"

[[job]]
name = "pairs"
command = "eigh"
inputs = ["K.npy"]
largest = 2
tile = 16

[[job]]
command = "gemm"
inputs = ["alpha.npy", "@pairs.vectors"]
output = "scores.npy"
"""


def batch(outcore, text):
    (outcore.folder / "jobs.toml").write_text(text)
    return "jobs.toml"


def job(command, *inputs, **keys):
    lines = {"command": command, "inputs": inputs, **keys}.items()
    return "[[job]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in lines)


def test_results_pass_from_job_to_job(outcore, spd, gpus):
    (folder := outcore.folder / "sub").mkdir()
    y = np.arange(70.0)
    np.save(folder / "K.npy", spd)
    np.save(folder / "y.npy", y)
    (folder / "jobs.toml").write_bytes(b"\xef\xbb\xbf" + CHAIN.replace("\n", "\r\n").encode())
    options = ["--gpus", gpus, "--host-memory", "64MiB", "--tile", 32]

    plans = outcore.report("run", "sub/jobs.toml", "--dry-run", *options)["jobs"]
    assert [plan["status"] for plan in plans] == ["planned"] * 4
    assert len(list(folder.iterdir())) == 3

    summary = outcore("run", "sub/jobs.toml", "--report", "r.json", "--trace", "t.json", *options).stdout
    jobs = json.loads((outcore.folder / "r.json").read_text())["jobs"]
    assert [entry["name"] for entry in jobs] == ["factor", 'weights, "quoted"', "pairs", "4"]
    assert [entry["tile"] for entry in jobs] == [32, 32, 16, 32]
    assert all(entry["budget"]["host"] == 2**26 and entry["verify"]["residual"] < 30 for entry in jobs)
    assert [entry["peak"] for entry in jobs] == [plan["peak"] for plan in plans]
    assert summary.count(" done ") == 4
    assert json.loads((outcore.folder / "t.json").read_text())["traceEvents"]
    assert {path.name for path in folder.iterdir()} == {
        "K.npy",
        "y.npy",
        "jobs.toml",
        "alpha.npy",
        "scores.npy",
    }
    alpha = np.linalg.solve(spd + 1e-6 * np.eye(70), y)
    np.testing.assert_allclose(np.load(folder / "alpha.npy"), alpha, atol=1e-11)
    np.testing.assert_allclose(
        abs(np.load(folder / "scores.npy")), abs(alpha @ np.linalg.eigh(spd)[1][:, -2:])
    )


def test_a_result_is_freed_after_its_last_use_and_spills_if_it_must(outcore):
    small = job("gram", "gen:random:9")
    jobs = batch(
        outcore,
        small
        + job("convert", "gen:minij:700", name="a")
        + small
        + job("cholesky", "@a", output="l.npy")
        + small,
    )
    peaks = [entry["peak"]["host"] for entry in outcore.report("run", jobs, "--gpus", 0)["jobs"]]
    assert (peaks[2], peaks[4]) == (peaks[0] + 700 * 700 * 8, peaks[0])

    tight = outcore.report("run", jobs, "--gpus", 0, "--host-memory", "2MiB")["jobs"]
    assert max(entry["peak"]["host"] for entry in tight) <= 2**21 < tight[1]["peak"]["scratch"]
    np.testing.assert_array_equal(np.load(outcore.folder / "l.npy"), np.tri(700))


@pytest.mark.parametrize(
    ("status", "text", "message"),
    [
        (
            2,
            job("cholesky", "gen:spd:9", jiter=1),
            "jobs.toml:8: cholesky has no option 'jiter'. Did you mean 'jitter'?",
        ),
        (2, job("cholesky", "gen:spd:9", jitter="some"), "jobs.toml:8: jitter takes a finite number"),
        (2, job("cholesky", "gen:spd:9", upper=1), "upper takes one of true, false"),
        (2, job("cholesky", "gen:spd:9", report="r.json"), "move it to [runtime]"),
        (
            2,
            job("choleski", "gen:spd:9"),
            "jobs.toml:6: there is no operation 'choleski'. Did you mean 'cholesky'?",
        ),
        (2, job("gram", "gen:spd:9", name="1"), "a name of its own"),
        (2, job("gram", "@b") + job("gram", "gen:spd:9", name="b"), "@b is no earlier job's result"),
        (2, job("gram", "gen:spd:9", output="absent/x.npy"), "there is no folder"),
        (
            2,
            '[[job]]\ncommand = "gram"\ninput = ["a.npy"]',
            "jobs.toml:7: a job has no key 'input'. Did you mean 'inputs'?",
        ),
        (2, '[[job]]\ncommand = "gram"\ninputs = "a.npy"', "jobs.toml:7: a job needs a list of inputs"),
        (
            2,
            "[runtime]\nhost-memory = 9",
            "jobs.toml:6: [runtime] has no option 'host-memory'. Did you mean 'host_memory'?",
        ),
        (2, "[runtime]\nreport = 'x.npy'", "would overwrite a file that this run uses"),
        (2, "[[jobs]]", "Did you mean 'job'?"),
        (2, "[[job]", "jobs.toml:5: "),
        (2, "a." * 100_000 + "a = 1", "at most 256 dots"),
        (2, "a = " + "[" * 100_000, "nested"),
        (3, job("gram", "absent.npy"), "jobs.toml:5: job '2': cannot open absent.npy"),
        (3, job("gemm", "x.npy", "gen:random:8"), "the shapes do not match"),
        (5, job("gram", "@1", host_memory=9), "at least host_memory="),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_the_whole_file_is_checked_first(outcore, status, text, message):
    assert message in outcore.refusal(
        status, "run", batch(outcore, job("gram", "gen:random:9", output="x.npy") + text)
    )


def test_all_faults_are_listed_at_once(outcore):
    message = outcore.refusal(3, "run", batch(outcore, job("gram", "a.npy") + job("gram", "b.npy")))
    assert "a.npy" in message
    assert "b.npy" in message
    assert "format_version 1 only" in outcore.refusal(2, "run", batch(outcore, "format_version = 2"))


@pytest.mark.parametrize(("options", "last"), [([], "skipped"), (["--keep-going"], "done")])
def test_a_failure_stops_the_batch_or_its_dependents(outcore, options, last):
    outcore.save("l.npy", np.eye(9))  # from an earlier run, and not to be taken for this one's
    text = job("cholesky", "gen:symmetric:9", output="l.npy") + job("gram", "@1") + job("gram", "l.npy")
    done = outcore(
        "run",
        batch(outcore, text + job("gram", "gen:spd:9", output="g.npy")),
        "--report",
        "r.json",
        *options,
        status=4,
    )
    jobs = json.loads((outcore.folder / "r.json").read_text())["jobs"]
    assert [entry["status"] for entry in jobs] == ["failed", "skipped", "skipped", last]
    assert "not positive definite" in jobs[0]["error"]
    assert jobs[0]["error"] in done.stderr
    assert (outcore.folder / "g.npy").exists() == (last == "done")
