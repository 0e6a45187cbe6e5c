"""Each hint in a message, followed as a user would, leads to the right answer."""

import json
import os
import re
import signal

import numpy as np
import pytest
from hazards import disk_fault


def hinted(message, option):
    """The option with the first value that the message gives it."""
    return option, re.search(rf"{option} ([\w.+-]*\w)", message)[1]


def test_a_complex_symmetric_matrix_is_sent_to_the_general_solver(outcore, spd):
    a = spd + 1j * np.fliplr(np.flipud(spd))
    outcore.save("a.npy", a)
    outcore.save("b.npy", np.ones(70))
    for options in (["--assume", "spd"], ["--assume", "spd", "--refine"]):
        message = outcore.refusal(3, "solve", "a.npy", "b.npy", *options)
        assert "--triangle" not in message
        np.testing.assert_allclose(
            a @ outcore.result("solve", "a.npy", "b.npy", *hinted(message, "--assume")), 1
        )
    assert "factor it with lu" in outcore.refusal(3, "cholesky", "a.npy")
    outcore("lu", "a.npy", "--verify")
    assert "svd takes any matrix" in outcore.refusal(3, "eigh", "a.npy")
    outcore("svd", "a.npy", "--verify")


@pytest.mark.parametrize("keep", [np.tril, np.triu])
def test_a_matrix_with_one_triangle_is_told_which(outcore, spd, keep):
    outcore.save("a.npy", keep(spd))
    message = outcore.refusal(3, "inverse", "a.npy", "--assume", "spd")
    found = outcore.result("inverse", "a.npy", "--assume", "spd", *hinted(message, "--triangle"))
    np.testing.assert_allclose(found @ spd, np.eye(70), atol=1e-12)


def test_an_upper_factor_and_a_matrix_that_is_no_factor(outcore, spd):
    for a, option in ((np.linalg.cholesky(spd).T, "--triangle"), (spd, "--assume")):
        outcore.save("a.npy", a)
        hint = hinted(outcore.refusal(3, "inverse", "a.npy", "--assume", "cholesky"), option)
        found = outcore.result("inverse", "a.npy", *([] if a is spd else ["--assume", "cholesky"]), *hint)
        np.testing.assert_allclose(found @ spd, np.eye(70), atol=1e-12)


def test_an_indefinite_matrix_is_sent_to_the_general_solver_only_if_it_is_whole(outcore, spd):
    a = spd - 50 * np.eye(70)
    outcore.save("a.npy", a)
    message = outcore.refusal(4, "inverse", "a.npy", "--assume", "spd")
    np.testing.assert_allclose(
        outcore.result("inverse", "a.npy", *hinted(message, "--assume")) @ a, np.eye(70), atol=1e-9
    )
    outcore.save("a.npy", np.tril(a))
    assert "general" not in outcore.refusal(4, "inverse", "a.npy", "--assume", "spd", "--triangle", "lower")


def test_a_matrix_that_rounding_makes_indefinite(outcore):
    outcore.save("a.npy", np.ones((9, 9)) + 1e-9 * np.eye(9))
    message = outcore.refusal(4, "cholesky", "a.npy", "--dtype", "f32")
    outcore("cholesky", "a.npy", *hinted(message, "--dtype"), "--verify")
    for option in re.findall(r"--jitter[\w-]*", message):
        outcore("cholesky", "a.npy", "--dtype", "f32", option, 1e-5, "--verify")


def test_a_singular_metric_is_offered_only_options_that_eigh_has(outcore):
    outcore.save("a.npy", np.eye(9))
    outcore.save("b.npy", np.ones((9, 9)) + 1e-9 * np.eye(9))
    message = outcore.refusal(4, "eigh", "a.npy", "--metric", "b.npy", "--dtype", "f32")
    assert re.findall(r"--[\w-]+", message) == ["--rcond", "--dtype"]
    kept = outcore.result("eigh", "a.npy", "--metric", "b.npy", "--dtype", "f32", "--rcond", 1e-5)
    np.testing.assert_allclose(kept, [1 / 9], rtol=1e-5)
    found = outcore.result("eigh", "a.npy", "--metric", "b.npy", *hinted(message, "--dtype"))
    np.testing.assert_allclose(found[1:], 1e9, rtol=1e-4)


@pytest.mark.parametrize("least", [0, -1.04e-9, -9.99e-5, -0.3])
def test_the_cutoff_that_power_offers_is_enough(outcore, least):
    outcore.save("a.npy", np.diag([4, 2, 4 * least]))
    message = outcore.refusal(4, "power", "a.npy", "--exponent", -0.5)
    found = outcore.result("power", "a.npy", "--exponent", -0.5, *hinted(message, "--rcond"))
    np.testing.assert_allclose(found, np.diag([0.5, 0.5**0.5, 0]))


def test_power_offers_no_cutoff_for_a_matrix_that_is_plainly_indefinite(outcore):
    outcore.save("a.npy", np.diag([1.0, -1]))
    assert "--rcond" not in outcore.refusal(4, "power", "a.npy", "--exponent", 0.5)


def test_a_system_that_single_precision_cannot_solve(outcore):
    a = 1 / (np.arange(8)[:, None] + np.arange(8) + 1)
    outcore.save("a.npy", a)
    message = outcore("inverse", "a.npy", "--dtype", "f32").stderr
    assert "singular to working precision" in message
    assert outcore("inverse", "a.npy", *hinted(message, "--dtype"), "-o", "x.npy").stderr == ""
    np.testing.assert_allclose(np.load(outcore.folder / "x.npy") @ a, np.eye(8), atol=1e-3)


def failing(outcore, routines):
    """The environment for tests/faults/lapack_faults.cpp."""
    library = outcore.binary.with_name("liblapack-faults.so")
    assert library.exists()
    return os.environ | {
        "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library}",
        "LAPACK_FAULTS": routines,
    }


@pytest.mark.parametrize("n", [2, 70])
@pytest.mark.parametrize(
    ("command", "routines", "expected"),
    [
        ("eigh", "syevd", np.linalg.eigvalsh),
        ("eigh --with-vectors", "syevd stedc", np.linalg.eigvalsh),
        ("svd --with-vectors", "gesdd stedc", np.linalg.svdvals),
        ("pinv --rcond 0.5 --checkpoint saved", "gesdd", lambda a: np.linalg.pinv(a, 0.5)),
    ],
)
def test_a_vendor_routine_that_does_not_converge_gets_another_method(
    outcore, spd, n, command, routines, expected
):
    a = spd[:n, :n]
    outcore.save("a.npy", a)
    done = outcore(
        *command.split(), "a.npy", "--gpus", 0, "--verify", "-o", "x.npy", env=failing(outcore, routines)
    )
    assert "did not converge (status 1), so the job runs again with Outcore's own method" in done.stderr
    np.testing.assert_allclose(np.load(outcore.folder / "x.npy"), expected(a), atol=1e-11)


def test_a_job_that_starts_again_on_smaller_tiles_has_not_resumed(outcore, spd):
    job = "eigh", outcore.save("a.npy", spd), "--gpus", 0, "--checkpoint", "saved"
    killed = disk_fault(outcore, "saved", "rename", 2, "kill")
    outcore(*job, "--checkpoint-every", 0, status=-signal.SIGKILL, env=killed)
    done = outcore(*job, "--report", "report.json", env=failing(outcore, "syevd"))
    assert "own method" in done.stderr
    assert json.loads((outcore.folder / "report.json").read_text())["resumed"] is False


def test_the_ranks_agree_to_take_another_method(outcore, spd, mpirun):
    outcore.save("a.npy", spd)
    done = outcore(
        "svd", "a.npy", "--gpus", 0, "-o", "s.npy", launcher=mpirun(2), env=failing(outcore, "gesdd")
    )
    assert "own method" in done.stderr
    np.testing.assert_allclose(np.load(outcore.folder / "s.npy"), np.linalg.svdvals(spd))


def test_a_bidiagonal_matrix_on_which_lapack_has_failed(outcore):
    above = np.where((np.arange(428) % 21 == 0) & (np.arange(428) > 0), 1e-4, 1)
    a = np.diag(abs(np.arange(429) % 21 - 10) + 1.0) + np.diag(above, 1)
    found = outcore.result("svd", outcore.save("a.npy", a), "--verify")
    np.testing.assert_allclose(found, np.linalg.svdvals(a), rtol=1e-12)
