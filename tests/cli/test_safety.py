"""Nothing is lost, nothing is left behind, and the host budget holds as the system sees it."""

import json
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from hazards import finish, on_tmpfs, paused


def test_the_output_may_name_the_input(outcore, spd):
    outcore.save("a.npy", spd)
    os.link(outcore.folder / "a.npy", outcore.folder / "same_inode.npy")
    (outcore.folder / "a.npy").chmod(0o600)
    outcore("gemm", "a.npy", "a.npy", "-o", "a.npy", "--tile", 16, "--host-memory", "120KiB", "--verify")
    np.testing.assert_allclose(np.load(outcore.folder / "a.npy"), spd @ spd, atol=1e-10)
    np.testing.assert_array_equal(np.load(outcore.folder / "same_inode.npy"), spd)
    assert (outcore.folder / "a.npy").stat().st_mode & 0o777 == 0o600
    assert set(outcore.files()) == {"a.npy", "same_inode.npy"}


def test_a_failure_keeps_the_earlier_output(outcore, spd):
    outcore.save("l.npy", np.arange(3))
    spd[69, 69] = -1
    outcore.save("a.npy", spd)
    for output in ("l.npy", "a.npy"):
        assert "order 70" in outcore.refusal(4, "cholesky", "a.npy", "-o", output, "--tile", 16)


def test_a_report_never_replaces_a_matrix(outcore, spd):
    (outcore.folder / "link.json").symlink_to(outcore.save("a.npy", spd))
    for option, name in [("--report", "./a.npy"), ("--trace", "link.json"), ("--report", "l.npy")]:
        assert "would overwrite" in outcore.refusal(2, "cholesky", "a.npy", "-o", "l.npy", option, name)


def test_output_goes_through_a_symbolic_link(outcore):
    (outcore.folder / "link.npy").symlink_to("target.npy")
    outcore("convert", "gen:minij:2", "-o", "link.npy")
    assert (outcore.folder / "link.npy").is_symlink()
    np.testing.assert_array_equal(np.load(outcore.folder / "target.npy"), [[1, 1], [1, 2]])


def test_a_file_size_limit(outcore):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    job = ["cholesky", "gen:spd:600", "--scratch", "."]
    assert "ulimit -f" in outcore.refusal(5, *job, "-o", "l.npy", preexec_fn=limit)
    assert "--scratch" in outcore.refusal(5, *job, "--host-memory", "500KiB", preexec_fn=limit)
    assert "t.json" in outcore.refusal(5, *job, "--tile", 16, "--trace", "t.json", preexec_fn=limit)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o disk/l.npy", "no space for disk/l.npy"),
        ("--scratch disk --host-memory 1MiB", "too little scratch space"),
        ("--trace disk/t.json --tile 16", "No space left"),
    ],
)
def test_a_full_disk(outcore, options, cause):
    small_disk = on_tmpfs(outcore, "disk", "size=1m")
    assert cause in outcore.refusal(5, "cholesky", "gen:spd:1000", *options.split(), launcher=small_disk)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing(outcore, number):
    job = "cholesky gen:spd:12000 -o l.npy --scratch . --host-memory 32MiB --cpus 1 --gpus 0"
    # The tenth write shows that tiles are on their way to the output and to scratch.
    with paused(outcore, (".", "write", 10), *job.split()) as process:
        process.send_signal(number)
        assert finish(process)[0] == (-number if number == signal.SIGKILL else 128 + number)
    assert outcore.files() == {}


def test_a_signal_stops_the_planning(outcore):
    process = subprocess.Popen([outcore.binary, "cholesky", "gen:spd:4000", "--tile", "10", "--dry-run"])
    time.sleep(1)
    process.terminate()
    assert process.wait(timeout=30) == 128 + signal.SIGTERM


def test_an_address_space_limit_never_hangs(outcore):
    statuses = set()
    for mebibytes in [*range(200, 3200, 150), 8000, 32000]:
        script = f'ulimit -v {mebibytes * 1024}; exec "$0" cholesky gen:spd:1000 --gpus 0 --verify'
        done = subprocess.run(
            ["sh", "-c", script, outcore.binary], capture_output=True, text=True, timeout=60
        )
        if done.returncode == 0 or done.stderr.startswith(
            "outcore: "
        ):  # else the libraries did not even load
            assert done.returncode == 0 or "ulimit -v" in done.stderr
            statuses.add(done.returncode)
    assert statuses == {0, 5}


def peak_rss(outcore, *arguments):
    # A child's own peak starts at its parent's, so a small process starts it.
    command = [
        "time",
        "-f",
        "%M",
        outcore.binary,
        *arguments,
        "--quiet",
        "--gpus",
        "0",
        "--cpus",
        "2",
    ]
    done = subprocess.run(command, cwd=outcore.folder, capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) * 1024


def test_rss_stays_within_the_budget_on_a_matrix_ten_times_larger(outcore):
    budget = 24 * 2**20
    outcore("convert", "gen:spd:5700", "-o", "a.npy")
    assert (outcore.folder / "a.npy").stat().st_size > 10 * budget
    job = ["inverse", "--assume", "spd", "-o", "x.npy", "--verify"]
    libraries = peak_rss(outcore, *job, "gen:spd:20", "--tile", "8")
    assert peak_rss(outcore, *job, "a.npy", "--host-memory", str(budget)) - libraries <= budget
    assert peak_rss(outcore, "cholesky", "a.npy") - libraries > 3 * budget, (
        "the measurement must be able to see tiles"
    )


def test_eigenvectors_stay_within_the_budget(outcore):
    budget = 10 * 2**20
    job = ["eigh", "--vectors", "v.npy", "--verify", "--report", "r.json", "--host-memory", str(budget)]
    libraries = peak_rss(outcore, *job, "gen:symmetric:20", "--tile", "8")
    assert peak_rss(outcore, *job, "gen:symmetric:2000") - libraries <= budget
    assert json.loads((outcore.folder / "r.json").read_text())["bytes"]["disk_read"] > budget
