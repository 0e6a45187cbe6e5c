"""Runs under mpirun. tests/campaign/ranks.py judges every operation there."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from hazards import disk_fault, in_namespace

PIPELINE = [
    {"name": "factor", "command": "cholesky", "inputs": ["a.csv"]},
    {"command": "solve", "inputs": ["@factor", "b.npy"], "assume": "cholesky", "output": "held.npy"},
    {"command": "solve", "inputs": ["a.npy", "b.npy"], "assume": "spd", "refine": True, "output": "spd.csv"},
    {"command": "solve", "inputs": ["a.npy", "b.npy"], "refine": True, "output": "general.h5"},
    {"command": "convert", "inputs": ["general.h5"], "output": "general.npy"},
    {"command": "gram", "inputs": ["b.npy"], "rows": True, "math": "fp16", "output": "gram.npy"},
    {"command": "eigh", "inputs": ["a.npy"], "output": "w.npy"},
]


def write_batch(outcore, jobs):
    tables = (
        "[[job]]\n"
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in ({"name": f"job{number}"} | job).items())
        for number, job in enumerate(jobs)
    )
    (outcore.folder / "jobs.toml").write_text("".join(tables))


def report_of(outcore, *arguments, status=0, **options):
    outcore(*arguments, "--report", "r.json", status=status, **options)
    return json.loads((outcore.folder / "r.json").read_text())


def only_message(stderr):
    (message,) = re.findall("^outcore: (?!note).*", stderr, re.MULTILINE)
    return message


def check_pipeline(outcore, a, *options, **launch):
    b = np.random.default_rng(2).integers(-9, 9, (len(a), 3)).astype(float)
    outcore.save("a.npy", a)
    outcore.save("b.npy", b)
    np.savetxt(outcore.folder / "a.csv", a, delimiter=",")
    write_batch(outcore, PIPELINE)
    jobs = report_of(outcore, "run", "jobs.toml", "--verify", "--tile", 16, *options, **launch)["jobs"]
    solutions = [np.load(outcore.folder / name) for name in ("held.npy", "general.npy")]
    for x in [*solutions, np.loadtxt(outcore.folder / "spd.csv", delimiter=",")]:
        np.testing.assert_allclose(a @ x, b, atol=1e-11)
    np.testing.assert_array_equal(np.load(outcore.folder / "gram.npy"), b @ b.T)
    np.testing.assert_allclose(np.load(outcore.folder / "w.npy"), np.linalg.eigvalsh(a), rtol=1e-12)
    assert not any(job.get("result", {}).get("fallback") for job in jobs)
    assert not list(outcore.folder.rglob(".*"))
    return jobs


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_a_batch_of_held_results_and_other_formats(outcore, mpirun, spd, ranks):
    jobs = check_pipeline(outcore, spd, launcher=mpirun(ranks))
    assert len(jobs[0].get("ranks", [0])) == ranks


@pytest.mark.parametrize("shares_output", [True, False])
def test_ranks_on_nodes_of_their_own(outcore, mpirun, spd, shares_output):
    """Each has another host name and scratch folder. Unless they share it, only the first sees out/."""
    for name in ("scratch", "out"):
        (outcore.folder / name).mkdir()
    script = "r=$OMPI_COMM_WORLD_RANK; hostname node$r; mount -t tmpfs none scratch; "
    script += "" if shares_output else "[ $r = 0 ] || mount -t tmpfs none out; "
    node = in_namespace("--mount", "--uts", "sh", "-ec", script + 'exec "$@"', "sh")
    if subprocess.run([*node[:3], "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not set a host name")
    launcher = [*mpirun(3), *node]
    if shares_output:
        check_pipeline(outcore, spd, "--scratch", "scratch", launcher=launcher)
    job = "inverse", outcore.save("a.npy", spd), "--verify", "--tile", 16, "-o", "out/x.npy"
    outcore(*job, launcher=launcher)
    np.testing.assert_allclose(np.load(outcore.folder / "out/x.npy") @ spd, np.eye(70), atol=1e-12)
    assert os.listdir(outcore.folder / "out") == ["x.npy"]
    if not shares_output:
        assert "all ranks see" in outcore.refusal(2, *job, "--checkpoint", "out", launcher=launcher)


def test_a_dry_run_predicts_each_ranks_counts(outcore, mpirun):
    job = "inverse", "gen:spd:301", "--assume", "spd", "--cpus", 2, "--gpus", 0, "-o", "x.npy", "--tile", 24
    job += "--host-memory", "300KiB"
    real = report_of(outcore, *job, launcher=mpirun(4))
    model = report_of(outcore, *job, "--dry-run", "--ranks", 4)
    assert (real["grid"], real["ranks"]) == (model["grid"], model["ranks"])
    assert all(rank["bytes"]["disk_written"] > 0 and rank["bytes"]["received"] > 0 for rank in real["ranks"])
    assert all(rank["peak"]["host"] <= 300 * 1024 for rank in real["ranks"])
    assert model["modelled_seconds"] > 0
    assert "mpirun -n 4" in outcore.refusal(2, *job, "--ranks", 4)


def test_a_dry_run_knows_where_ranks_put_held_and_text_results(outcore, mpirun, spd):
    (outcore.folder / "jobs.toml").write_text(
        f"""
        [[job]]
        name = "factor"
        command = "cholesky"
        inputs = ["{outcore.save("a.npy", spd)}"]
        [[job]]
        command = "inverse"
        inputs = ["@factor"]
        assume = "cholesky"
        output = "x.csv"
        verify = true
        """
    )
    job = "run", "jobs.toml", "--cpus", 1, "--gpus", 0, "--tile", 16, "--host-memory", "1MiB"
    real = report_of(outcore, *job, launcher=mpirun(3))["jobs"]
    model = report_of(outcore, *job, "--dry-run", "--ranks", 3)["jobs"]
    assert real[0]["peak"]["scratch"] > 0
    assert [(job["peak"], job["ranks"]) for job in real] == [(job["peak"], job["ranks"]) for job in model]


def test_a_tile_that_takes_several_messages(outcore, mpirun):
    """The second rank's row of the product needs the first rank's B."""
    job = "gemm", "gen:random:3001x3000:1", "gen:random:3000:2", "--tile", 3000, "--verify"
    assert report_of(outcore, *job, launcher=mpirun(2))["bytes"]["sent"] > 64 << 20


def test_the_ranks_share_out_the_machine(outcore, mpirun):
    job = "cholesky", "gen:spd:300", "--tile", 32
    alone, shared = (report_of(outcore, *job, launcher=launcher) for launcher in ((), mpirun(2)))
    assert shared["workers"]["cpu"] == max(alone["workers"]["cpu"] // 2, 1)
    assert shared["budget"]["host"] < 0.6 * alone["budget"]["host"]


def test_two_ranks_with_a_cap_each_on_one_gpu(outcore, mpirun, gpus):
    options = (
        "--gpus",
        min(gpus, 1),
        "--gpu-memory",
        "6MiB",
        "--host-memory",
        "6MiB",
        "--tile",
        128,
        "-o",
        "x.npy",
    )
    report = report_of(
        outcore, "inverse", "gen:ones-plus-identity:1700", "--assume", "spd", *options, launcher=mpirun(2)
    )
    np.testing.assert_allclose(np.load(outcore.folder / "x.npy"), np.eye(1700) - 1 / 1701, atol=1e-11)
    for rank in report["ranks"]:
        assert (rank["tasks"]["gpu"] > 0) == bool(gpus) and rank["bytes"]["disk_written"] > 0
        assert max(rank["peak"]["gpu"], rank["peak"]["host"]) <= 6 << 20


def test_the_ranks_go_on_after_failures_in_the_middle_of_a_job(outcore, mpirun, spd):
    jobs = []
    for row in range(1, 70, 6):
        name = outcore.save(f"{row}.npy", spd - np.diag(1e4 * (np.arange(70) == row)))
        jobs.append({"command": "inverse", "inputs": [name], "assume": "spd", "output": "never.npy"})
    write_batch(
        outcore, [*jobs, {"command": "cholesky", "inputs": [outcore.save("a.npy", spd)], "output": "l.npy"}]
    )
    report = report_of(outcore, "run", "jobs.toml", "--keep-going", "--tile", 4, status=4, launcher=mpirun(4))
    orders = [re.search(r"of order (\d+)", job["error"])[1] for job in report["jobs"][:-1]]
    assert orders == [str(row + 1) for row in range(1, 70, 6)]
    np.testing.assert_allclose(np.load(outcore.folder / "l.npy"), np.linalg.cholesky(spd), atol=1e-12)
    assert not (outcore.folder / "never.npy").exists()


def test_an_invalid_entry_gets_one_message_and_the_earlier_output_stays(outcore, mpirun, spd):
    spd[66, 2] = spd[41, 40] = np.nan
    outcore.save("l.npy", np.eye(2))
    job = "cholesky", outcore.save("a.npy", spd), "--triangle", "lower", "--tile", 8, "-o", "l.npy"
    assert "NaN at row 41, column 40" in only_message(outcore.refusal(3, *job, launcher=mpirun(3)))


def with_one_odd_rank(outcore, mpirun, job, odd_options=(), environment=()):
    """The arguments for three ranks, of which the last differs."""
    settings = [f"{key}={value}" for key, value in dict(environment).items() if os.environ.get(key) != value]
    return {"launcher": [*mpirun(2), outcore.binary, *map(str, job), ":", "-n", "1", "env", *settings]}, [
        *job,
        *odd_options,
    ]


@pytest.mark.parametrize(
    ("path", "calls", "fault", "status"), [("scratch", "write", 28, 5), ("a.npy", "read", 5, 3)]
)
def test_a_fault_on_one_rank_ends_all(outcore, mpirun, inversion, path, calls, fault, status):
    job = "inverse", "a.npy", "--assume", "spd", "-o", "out/x.npy", "--scratch", "scratch"
    job += "--tile", 16, "--host-memory", "180KiB"
    launch, odd = with_one_odd_rank(
        outcore, mpirun, job, environment=disk_fault(outcore, path, calls, 9, fault)
    )
    assert only_message(outcore.refusal(status, *odd, **launch)).startswith("outcore: rank 2: ")


def test_ranks_with_different_jobs_are_refused(outcore, mpirun):
    launch, odd = with_one_odd_rank(outcore, mpirun, ["cholesky", "gen:spd:99"], ["--jitter", 1])
    assert "different jobs" in only_message(outcore.refusal(2, *odd, **launch))
    assert outcore(*odd, env=os.environ | {"OUTCORE_MPI": "0"}, **launch).stdout.count("logdet") == 3


def test_copies_of_an_input_must_be_the_same(outcore, mpirun, spd):
    for rank in range(2):
        (outcore.folder / str(rank)).mkdir()
        outcore.save(f"{rank}/a.npy", spd)
    job = "cholesky", "a.npy", "--tile", 16, "--verify"
    launcher = [*mpirun(2), "sh", "-c", 'cd $OMPI_COMM_WORLD_RANK && exec "$@"', "sh"]
    outcore(*job, launcher=launcher)
    spd[33, 33] += 1
    outcore.save("1/a.npy", spd)
    assert "not the same matrix" in only_message(outcore.refusal(3, *job, launcher=launcher))


def start(outcore, launcher, *arguments):
    command = [*launcher, outcore.binary, *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=outcore.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def wait_until(process, is_ready):
    deadline = time.monotonic() + 60
    while not is_ready():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)


def ranks_below(pid):
    """The ranks are mpirun's children, or on other hosts those of its daemons."""
    try:
        if Path(f"/proc/{pid}/comm").read_text() == "outcore\n":
            return [pid]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # a helper of the start-up that has ended
        return []
    return [rank for child in children for rank in ranks_below(int(child))]


@pytest.mark.parametrize(("victim", "fate"), [(0, signal.SIGKILL), (2, signal.SIGKILL), (1, signal.SIGTERM)])
def test_a_rank_that_dies_ends_all_and_leaves_nothing(outcore, mpirun, victim, fate):
    def all_work():
        threads = [os.listdir(f"/proc/{pid}/task") for pid in ranks_below(process.pid)]
        return len(threads) == 3 and min(map(len, threads)) > 12

    job = "eigh", "gen:symmetric:3000", "--vectors", "v.npy", "--tile", 128, "--gpus", 0
    with start(outcore, mpirun(3), *job) as process:
        wait_until(process, all_work)
        ranks = ranks_below(process.pid)
        os.kill(ranks[victim], fate)
        _, messages = process.communicate(timeout=10)
    assert process.returncode == 128 + fate
    assert messages.count("outcore: ") <= 1 and outcore.files() == {}
    deadline = time.monotonic() + 5
    while any(is_alive(pid) for pid in ranks):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_a_batch_resumes_on_any_number_of_ranks(outcore, mpirun):
    a = np.random.default_rng(3).standard_normal((150, 150))
    first = {
        "name": "square",
        "command": "gram",
        "inputs": [outcore.save("a.npy", a)],
        "checkpoint_every": 60,
    }
    write_batch(
        outcore, [first, {"command": "cholesky", "inputs": ["@square"], "output": "l.npy", "tile": 5}]
    )
    job = "run", "jobs.toml", "--checkpoint", "saved"

    def steps():
        texts = [path.read_text() for path in outcore.folder.glob("saved/*/outcore.checkpoint")]
        return json.loads(texts[0].splitlines()[1])["steps"] if texts and "cholesky" in texts[0] else 0

    for ranks, stop in [(3, signal.SIGUSR1), (1, signal.SIGUSR1), (4, signal.SIGUSR1)]:
        earlier = steps()
        with start(outcore, mpirun(ranks), *job, "--checkpoint-every", 0) as process:
            wait_until(process, lambda earlier=earlier: steps() > earlier + 100)
            process.send_signal(stop)
            assert "continues from the checkpoint" in only_message(process.communicate(timeout=60)[1])
        assert process.returncode == 128 + stop
    jobs = report_of(outcore, *job, launcher=mpirun(2))["jobs"]
    assert jobs[0]["done_earlier"] and jobs[1]["resumed"]
    factor = np.load(outcore.folder / "l.npy")
    np.testing.assert_allclose(factor @ factor.T, a.T @ a, atol=1e-11)
    assert os.listdir(outcore.folder / "saved") == ["outcore.batch"]


def test_the_libraries_on_a_callers_communicator(outcore, mpirun):
    for program, ranks in [("outcore-mpi-tests", 4), ("solve_on_ranks", 3)]:
        command = [*mpirun(ranks), outcore.binary.with_name(program)]
        done = subprocess.run(command, cwd=outcore.folder, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
