"""Options, exit statuses and what the commands print."""

import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest


def test_vectors_stay_vectors(outcore, spd):
    x = np.arange(70.0)
    outcore.save("a.npy", spd)
    outcore.save("x.npy", x)
    for arguments, expected in [
        ("solve a.npy x.npy --assume spd", np.linalg.solve(spd, x)),
        ("inverse a.npy --assume spd --diagonal", np.diag(np.linalg.inv(spd))),
        ("gemm a.npy x.npy", spd @ x),
        ("gemm x.npy a.npy --add x.npy --beta -2", x @ spd - 2 * x),
        ("gemm x.npy x.npy", np.array([x @ x])),
        ("gemm x.npy x.npy --op-b t", np.outer(x, x)),
        ("gemm a.npy a.npy --alpha 1-2j --add a.npy", (1 - 2j) * spd @ spd + spd),
    ]:
        result = outcore.result(*arguments.split(), "--tile", 32, "--verify")
        np.testing.assert_allclose(result, expected, rtol=1e-9, strict=True, err_msg=arguments)


@pytest.mark.parametrize(
    ("a", "b", "result"), [("f4", "f4", "f4"), ("f4", "f8", "f8"), ("c8", "f8", "c16"), ("f2", "c8", "c8")]
)
def test_types_promote(outcore, a, b, result):
    files = outcore.save("a.npy", np.eye(3, dtype=a)), outcore.save("b.npy", np.eye(3, dtype=b))
    assert outcore.result("gemm", *files).dtype == result


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (2, "", "no command"),
        (2, "factor gen:spd:4", "no command 'factor'"),
        (2, "cholesky", "takes 1 input"),
        (2, "solve gen:spd:4 --assume spd", "takes 2 inputs"),
        (2, "cholesky gen:spd:4 --rows", "--rows"),
        (2, "cholesky gen:spd:4 --tile 0", "--tile takes"),
        (2, "cholesky gen:spd:4 --tile 2 --tile 3", "twice"),
        (2, "cholesky gen:spd:4 --report --verify", "report"),
        (2, "cholesky gen:spd:4 --dtype f16", "f32, f64, c64, c128"),
        (2, "cholesky gen:spd:4 --jitter -1", "not negative"),
        (2, "cholesky gen:spd:4 --scratch nowhere", "not a folder"),
        (2, "cholesky gen:spd:4 -o l.xlsx", "End the name with .npy"),
        (2, "cholesky gen:spd:4 -o nowhere/l.npy", "folder does not exist"),
        (2, "cholesky gen:hilbert:4", "no kind 'hilbert'"),
        (2, "cholesky gen:spd:4k", "'4k'"),
        (2, "cholesky gen:spd:4x5", "square"),
        (2, "inverse gen:spd:4 --assume cholesky --jitter 1", "cannot be added to a factor"),
        (2, "gemm gen:spd:4 gen:spd:4 --beta 2", "--add"),
        (2, "gemm gen:spd:4 gen:spd:4 --alpha 1j --dtype f64", "imaginary"),
        (3, "cholesky gen:random:4x5", "square matrix, and gen:random:4x5 is 4 x 5"),
        (3, "solve gen:spd:4 gen:random:5x2 --assume spd", "needs 4 rows, but it is 5 x 2"),
        (3, "gemm gen:random:4x5 gen:random:4x5", "5 columns but op(B) has 4 rows"),
        (3, "gemm gen:spd:4 gen:spd:4 --add gen:spd:5", "the product is 4 x 4"),
        (3, "inverse gen:spd:4 --assume cholesky", "not a lower Cholesky factor"),
        (3, "cholesky gen:spd:5000000000", "too large"),
        (4, "cholesky gen:symmetric:40 -o l.npy --report r.json --trace t.json", "not positive definite"),
        (5, "cholesky gen:spd:4 --gpus 99", "--gpus 99"),
        (5, "cholesky gen:spd:4000 --host-memory 1KiB", "at least --host-memory"),
        (5, "cholesky gen:spd:4000000 --host-memory 1GiB --gpus 0 --dry-run", "too little memory"),
    ],
)
def test_refusals(outcore, status, arguments, cause):
    assert cause in outcore.refusal(status, *arguments.split())


def test_report_trace_and_dry_run_agree(outcore):
    job = [
        "cholesky",
        "gen:ones-plus-identity:600",
        "--host-memory",
        "1MiB",
        "--gpus",
        0,
        "--verify",
        "-o",
        "l.npy",
    ]
    assert "peak scratch" in outcore(*job, "--dry-run").stdout
    assert outcore.files() == {}
    plan = outcore.report(*job, "--dry-run")
    report = outcore.report(*job, "--trace", "trace.json")

    assert all(report[key] == plan[key] for key in ["tile", "flops", "bytes", "peak", "tasks"])
    assert (report["command"], report["dtype"], report["shape"]) == ("cholesky", "f64", [600, 600])
    assert report["result"].pop("rcond") == pytest.approx(1 / 601 / 599**0.5, rel=0.5)
    assert report["result"] == {"logdet": pytest.approx(np.log(601)), "sign": 1, "jitter": 0}
    assert 0 < report["seconds"]["setup"] + report["seconds"]["compute"] < report["seconds"]["total"]

    events = [
        e for e in json.loads((outcore.folder / "trace.json").read_text())["traceEvents"] if e["ph"] == "X"
    ]
    assert sum(e["cat"] != "disk" for e in events) == report["tasks"]["cpu"]
    assert (
        sum(e["args"]["bytes"] for e in events if e["name"] == "scratch read")
        == report["bytes"]["disk_read"]
        > 0
    )


def test_progress_shows_on_a_terminal_only(outcore):
    job = ["cholesky", "gen:spd:5000", "--cpus", "1", "--gpus", "0", "-o", "l.npy"]
    reader, terminal = pty.openpty()
    subprocess.run(
        [outcore.binary, *job], cwd=outcore.folder, stdout=subprocess.DEVNULL, stderr=terminal, check=True
    )
    shown = os.read(reader, 65536).decode()
    percentages = [int(number) for number in re.findall(r"(\d+)%", shown)]
    assert percentages == sorted(percentages)
    assert re.search(r"\d:\d\d left", shown)
    assert outcore("cholesky", "gen:spd:500").stderr == ""


def test_stray_starpu_variables_and_a_missing_home_change_nothing(outcore):
    stray = {"STARPU_NCPU": "0", "STARPU_SCHED": "dmdas", "STARPU_WORKER_STATS": "1", "HOME": "/nonexistent"}
    done = outcore("cholesky", "gen:spd:300", "--tile", 32, "--verify", "--quiet", env=os.environ | stray)
    assert (done.stdout, done.stderr) == ("", "")


def test_verify_says_when_its_own_sums_overflow(outcore):
    outcore.save("a.npy", (1 + np.eye(50, dtype="f4")) * np.float32(1e38))
    assert "cannot judge" in outcore.refusal(4, "cholesky", "a.npy", "--verify")


@pytest.mark.parametrize(("dtype", "size"), [("f4", 1e25), ("c8", 1e21), ("f8", 1e200), ("c16", 1e158)])
@pytest.mark.parametrize("command", ["solve", "solve --assume spd", "solve --refine", "lstsq"])
def test_verify_says_when_the_result_underflows(outcore, command, dtype, size):
    outcore.save("a.npy", ((1 + np.eye(5)) * size).astype(dtype))
    outcore.save("b.npy", (np.arange(1, 6) / size).astype(dtype))
    assert "underflows" in outcore.refusal(4, *command.split(), "a.npy", "b.npy", "--verify")


def test_doctor(outcore):
    text = outcore("doctor").stdout
    assert all(re.search(rf"cpu {dtype} +ok", text) for dtype in ["f32", "f64", "c64", "c128"])
    libraries = re.findall(r"^libcu\w+ +[\d.]+ at (.+)$", text, re.MULTILINE)
    assert libraries or "no CUDA support" in text or "no NVIDIA driver" in text
    assert all(os.path.isfile(path) for path in libraries)


def test_the_manual_has_every_option(outcore, request):
    manual = "".join(
        (request.config.rootpath / f"docs/reference/{page}.md").read_text() for page in ("cli", "formats")
    )
    commands = re.findall(r"^  outcore (\w+)", outcore("--help").stdout, re.MULTILINE)
    assert "cholesky" in commands
    option = r"--[a-z][a-z-]*"
    for command in commands:
        assert re.search(f"`{command}[ `]", manual)
        assert set(re.findall(option, outcore(command, "--help").stdout)) <= set(re.findall(option, manual))
