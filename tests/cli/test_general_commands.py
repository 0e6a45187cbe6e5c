"""The files, messages and checks of lu, qr, svd, lstsq and pinv. tests/python judges their accuracy."""

import numpy as np
import pytest


@pytest.fixture
def a(outcore):
    matrix = np.random.default_rng(1).standard_normal((60, 90)) @ np.diag(1j ** np.arange(90))
    outcore.save("a.npy", matrix)
    outcore.save("square.npy", matrix[:, :60])
    return matrix


def test_each_result_has_its_file(outcore, a, gpus):
    def results(*arguments, **files):
        options = [word for key in files for word in (f"--{key}", f"{key}.npy")]
        main = outcore.result(*arguments, *options, "--gpus", gpus, "--tile", 32, "--verify")
        return main, *(np.load(outcore.folder / f"{key}.npy") for key in files)

    packed, p = results("lu", "square.npy", permutation=True)
    np.testing.assert_allclose((np.tril(packed, -1) + np.eye(60)) @ np.triu(packed), a[p, :60], atol=1e-12)
    r, q = results("qr", "a.npy", q=True)
    np.testing.assert_allclose(q @ r, a, atol=1e-12)
    s, u, vh = results("svd", "a.npy", u=True, vh=True)
    np.testing.assert_allclose(u * s @ vh, a, atol=1e-12)
    np.testing.assert_allclose(*results("pinv", "a.npy"), np.linalg.pinv(a), atol=1e-12)
    np.testing.assert_allclose(
        *results("lstsq", "a.npy", "square.npy"), np.linalg.pinv(a) @ a[:, :60], atol=1e-12
    )

    outcore("svd", "a.npy", "--vh", "alone.npy", "--largest", 2, "--gpus", gpus)
    np.testing.assert_allclose(abs(np.load(outcore.folder / "alone.npy")), abs(vh[:2]), atol=1e-10)


def test_a_batch_passes_any_result_on(outcore, a):
    (outcore.folder / "jobs.toml").write_text("""
        [[job]]
        name = "f"
        command = "svd"
        inputs = ["a.npy"]
        [[job]]
        command = "gemm"
        inputs = ["@f.u", "@f.vh"]
        output = "polar.npy"
    """)
    outcore("run", "jobs.toml")
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    np.testing.assert_allclose(np.load(outcore.folder / "polar.npy"), u @ vh, atol=1e-12)


def test_near_singularity_is_said_even_when_quiet(outcore):
    hilbert = outcore.save("h.npy", 1 / (1 + np.add.outer(range(14), range(14))))
    assert (
        "warning: the matrix is singular to working precision"
        in outcore("inverse", hilbert, "--quiet").stderr
    )
    assert outcore.report("solve", hilbert, "gen:random:14x1")["warnings"]


def test_verify_catches_pivot_growth(outcore):
    a = np.eye(80) - np.tri(80, k=-1)
    a[:, -1] = 1  # it doubles with each step
    assert "--verify failed" in outcore.refusal(
        4, "solve", outcore.save("a.npy", a), "gen:random:80x1", "--verify"
    )


@pytest.mark.parametrize(
    ("status", "arguments", "message"),
    [
        (3, "lu gen:random:4x3", "needs a square matrix"),
        (3, "lstsq gen:random:4x3 gen:random:3x1", "needs 4 rows"),
        (2, "svd gen:random:4x3 --largest 4", "has 3 singular values"),
        (2, "pinv gen:random:4 --rcond 1", "below 1"),
        (2, "inverse gen:random:4 --triangle lower", "--assume spd"),
        (2, "svd gen:random:4 --u x.npy --vh x.npy", "give each its own file"),
    ],
)
def test_refusals(outcore, status, arguments, message):
    assert message in outcore.refusal(status, *arguments.split())


@pytest.mark.parametrize("shape", ["72x1", "1x72", "1x516", "2x37"])
def test_the_least_budget_of_a_thin_matrix_is_enough(outcore, shape):
    for command in (["pinv", "--dtype", "f32", "--tile", 17], ["qr", "--q", "q.npy", "--tile", 64]):
        job = *command, f"gen:random:{shape}", "--cpus", 2, "--verify", "--host-memory"
        least = outcore.refusal(5, *job, 0).split("--host-memory ")[1].split()[0]
        assert outcore.report(*job, least)["verify"]["residual"] < 30
