"""Checkpoints that a kill left behind, on the cores, on a GPU and on three simulated GPUs."""

import shutil
import signal

import numpy as np
import pytest
from hazards import disk_fault
from saving import SAMPLES, steps_in

BEGUN_ON_A_GPU = SAMPLES.with_name("checkpoint-1-gpu")
JOBS = {
    name: job for name, *job in map(str.split, (BEGUN_ON_A_GPU / "commands.txt").read_text().splitlines())
}
SAVED_TILE = 16
FOLDERS = {
    "checkpoint-1-gpu": JOBS,
    "checkpoint-2": JOBS,
    "checkpoint-2-gpu": JOBS,
    "checkpoint-2-several-gpus": ["eigh", "svd-vectors", "lu", "inverse", "qr", "lstsq"],
}
pytestmark = pytest.mark.parametrize(
    ("samples", "name"),
    [
        pytest.param(SAMPLES.with_name(folder), name, id=f"{folder}-{name}")
        for folder, names in FOLDERS.items()
        for name in names
    ],
)


def packed_lu(a):
    lu = a.copy()
    for k in range(len(lu)):
        pivot = k + np.argmax(abs(lu[k:, k]))
        lu[[k, pivot]] = lu[[pivot, k]]
        lu[k + 1 :, k] /= lu[k, k]
        lu[k + 1 :, k + 1 :] -= np.outer(lu[k + 1 :, k], lu[k, k + 1 :])
    return lu


def triangle_of_qr(a):
    r = np.linalg.qr(a, "r")
    return r * np.sign(np.diag(r))[:, None]


def generalized_eigenvalues(a, metric):
    whitening = np.linalg.inv(np.linalg.cholesky(metric))
    return np.linalg.eigvalsh(whitening @ a @ whitening.T)


def inverse_root(a):
    w, v = np.linalg.eigh(a)
    return v / np.sqrt(w) @ v.T


def singular_values(a):
    return np.linalg.svd(a, compute_uv=False)


EXPECTED = {
    "cholesky": np.linalg.cholesky,
    "inverse-spd": np.linalg.inv,
    "inverse": np.linalg.inv,
    "lu": packed_lu,
    "qr": triangle_of_qr,
    "eigh": np.linalg.eigvalsh,
    "eigh-vectors": np.linalg.eigvalsh,
    "eigh-largest": lambda a: np.linalg.eigvalsh(a)[-5:],
    "eigh-metric": generalized_eigenvalues,
    "power": inverse_root,
    "svd": singular_values,
    "svd-vectors": singular_values,
    "lstsq": lambda a, b: np.linalg.lstsq(a, b, rcond=None)[0],
    "pinv": np.linalg.pinv,
    "gram": lambda x: x.T @ x,
    "solve-refined": np.linalg.solve,
}


def resuming(outcore, samples, name, gpus):
    shutil.copytree(samples / name, outcore.folder / "saved")
    return *JOBS[name], "--gpus", gpus, "--checkpoint", "saved"


def test_the_result_is_right(outcore, samples, name, gpus):
    inputs = [outcore.result("convert", word) for word in JOBS[name] if word.startswith("gen:")]
    outputs = ["-o", "x.npy"]
    if "--with-vectors" in JOBS[name]:
        outputs += ["--vectors", "v.npy"] if name.startswith("eigh") else ["--u", "u.npy", "--vh", "vh.npy"]
    resumed = outcore.report(*resuming(outcore, samples, name, gpus), *outputs)
    assert (resumed["resumed"], resumed["tile"]) == (True, SAVED_TILE)

    found = {file.stem: np.load(file) for file in outcore.folder.glob("*.npy")}
    expected = EXPECTED[name](*inputs)
    close = {"rtol": 0, "atol": 1e-11 * abs(expected).max()}
    np.testing.assert_allclose(found["x"], expected, **close)
    if "v" in found:
        np.testing.assert_allclose(inputs[0] @ found["v"], found["v"] * expected, **close)
        np.testing.assert_allclose(found["v"].T @ found["v"], np.eye(len(expected)), atol=1e-12)
    if "u" in found:
        np.testing.assert_allclose(found["u"] * expected @ found["vh"], inputs[0], **close)


def test_the_first_new_save_comes_right_after_the_saved_work(outcore, samples, name, gpus):
    killed_in_the_second_save = disk_fault(outcore, "saved", "rename", 2, "kill")
    job = *resuming(outcore, samples, name, gpus), "--checkpoint-every", 0
    outcore(*job, status=-signal.SIGKILL, env=killed_in_the_second_save)
    assert steps_in(outcore.folder / "saved") == steps_in(samples / name) + 1
    assert (outcore.folder / "saved/outcore.checkpoint").read_text().startswith("outcore checkpoint 2 ")
    assert outcore.report(*job[:-2])["resumed"]
