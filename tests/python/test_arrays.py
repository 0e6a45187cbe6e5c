"""What may be an input, and where a result may go."""

import h5py
import numpy as np
import pytest
import scipy.sparse

import outcore


class Tensor:
    """Speaks DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


def in_records(a):
    records = np.zeros(a.shape, [("flag", "u1"), ("value", a.dtype)])
    records["value"] = a
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "sliced": lambda a: a.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": in_records,
}
INPUTS = LAYOUTS | {
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "dlpack": lambda a: Tensor(a.T.copy().T),
    "sparse": scipy.sparse.csr_array,
    "list": np.ndarray.tolist,
}


@pytest.mark.parametrize("form", INPUTS)
def test_inputs(runtime, random, definite, same, form):
    a, b = definite(70, complex), random(70, 40)
    same(outcore.solve(INPUTS[form](a), INPUTS[form](b), assume="spd"), np.linalg.solve(a, b))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "u8", "f2"])
def test_other_types_and_zero_strides(dtype):
    row = np.arange(5).astype(dtype)
    for a in (np.broadcast_to(row, (3, 5)), np.broadcast_to(row, (3, 5)).T, row[None], row):
        copy = outcore.convert(a)
        assert copy.dtype == ("f4" if dtype == "f2" else "f8")
        np.testing.assert_array_equal(copy, a)


@pytest.mark.parametrize("form", LAYOUTS)
@pytest.mark.parametrize("upper", [False, True])
def test_outputs(runtime, definite, same, form, upper):
    a = definite(70, complex)
    out = LAYOUTS[form](np.full_like(a, np.nan))
    assert outcore.cholesky(a, upper=upper, out=out, verify=True) is out
    same(out, scipy.linalg.cholesky(a, lower=not upper))


def test_files_and_datasets(tmp_path, definite, same):
    a = definite(600)
    with h5py.File(tmp_path / "a.h5", "w") as file, outcore.Runtime(host_memory="2MiB", gpus=0):
        dataset = file.create_dataset("a", data=a, chunks=(50, 50), compression="gzip")
        path = outcore.inv(dataset, assume="spd", out=tmp_path / "x.npy")
        assert outcore.last_report()["bytes"]["disk_written"] > 0
    same(np.load(path), np.linalg.inv(a))
    assert outcore.open(path).shape == a.shape
    for x in (path, str(path), outcore.open(path), np.load(path, mmap_mode="r")):
        same(outcore.inv(x, assume="spd"), a)


def test_a_function_must_give_the_block_asked_for():
    with pytest.raises(ValueError, match=r"gave float64 of shape \(\)"):
        outcore.gram(outcore.from_function(lambda rows, columns: 1.0, (3, 3)))
    with pytest.raises(ValueError, match="gave complex128"):
        outcore.gram(outcore.from_function(lambda rows, columns: np.ones((3, 3), complex), (3, 3)))
    with pytest.raises(ZeroDivisionError):
        outcore.gram(
            outcore.from_function(lambda rows, columns: 1 / 0, (99, 99)), runtime=outcore.Runtime(tile=32)
        )


def test_overwriting(runtime, random, definite, same):
    a, b = definite(70), random(70, 70)
    for action, expected in [
        (lambda x: outcore.inv(x, assume="spd", overwrite=True, verify=True), np.linalg.inv(a)),
        (lambda x: outcore.cholesky(x, overwrite=True, upper=True), np.linalg.cholesky(a).T),
        (lambda x: outcore.matmul(x, b, out=x.T, overwrite=True).T, (a @ b).T),
        (
            lambda x: outcore.solve(b @ b.T + a, x, assume="spd", overwrite=True),
            np.linalg.solve(b @ b.T + a, a),
        ),
    ]:
        x = a.copy()
        assert np.shares_memory(action(x), x)
        same(x, expected)
    x = a.copy()
    w, _ = outcore.eigh(x, overwrite=True)
    same(x * w @ x.T, a)

    x = a.copy()
    x[-1, -1] = -1
    with pytest.raises(np.linalg.LinAlgError):
        outcore.cholesky(x, overwrite=True)
    np.testing.assert_array_equal(x[:-1], a[:-1])


def test_inputs_change_only_on_request(tmp_path, definite, same):
    a = definite(200)
    np.save(path := tmp_path / "a.npy", a)
    mapped = np.load(path, mmap_mode="r+")
    for source, out in [
        (a, a.T),
        (Tensor(a), a),
        (path, path),
        (path, mapped),
        (np.load(path, mmap_mode="r"), mapped),
    ]:
        with pytest.raises(ValueError, match="pass overwrite=True"):
            outcore.gram(source, out=out)
    outcore.gram(path, out=mapped, overwrite=True, runtime=outcore.Runtime(host_memory="256KiB", gpus=0))
    same(np.asarray(mapped), a @ a)

    both = np.hstack([a, a])
    same(outcore.gram(both[:, :200], out=both[:, 200:]), a @ a)


@pytest.mark.parametrize(
    ("out", "part"),
    [
        (np.empty((2, 3)), "the result is 2 x 2, but the output buffer is 2 x 3"),
        (np.empty((2, 2), "f4"), "the result is float64, but the output buffer is float32"),
        (np.broadcast_to(np.empty((2, 2)), (2, 2)), "read-only"),
        (np.lib.stride_tricks.as_strided(np.empty(3), (2, 2), (8, 8)), "overlap"),
        ([[0, 0], [0, 0]], "not list"),
    ],
)
def test_unfit_outputs(out, part):
    with pytest.raises(ValueError, match=part):
        outcore.gram(np.eye(2), out=out)
