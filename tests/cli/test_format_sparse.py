"""Sparse matrices, MATLAB's files, sharded safetensors, and HDF5 under other names."""

import json
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse

SMALL = "--tile=16", "--host-memory=400KiB"
LAYOUTS = ["csr", "csc", "coo", "dia", "bsr"]
every_mat_version = pytest.mark.parametrize(
    "options", [{"do_compression": True}, {}, {"format": "4"}], ids=["v7", "v6", "v4"]
)


def sample(dtype="f8", shape=(36, 60)):
    parts = np.random.default_rng(0).integers(-99, 99, (3, *shape))
    values = parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]
    return np.where(parts[2] > 80, values, 0).astype(dtype)


def assert_reads_as(outcore, name, expected):
    found = outcore.result("convert", name, *SMALL)
    assert found.dtype == (expected.dtype if expected.dtype.kind in "fc" else np.float64)
    np.testing.assert_array_equal(found, expected, strict=False)
    assert found.shape == expected.shape


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("dtype", "compressed"),
    [("f8", True), ("f4", False), ("c16", True), ("c8", False), ("i2", True), ("?", False)],
)
def test_every_format_of_scipy(outcore, layout, dtype, compressed):
    a = sample(dtype)
    sparse = (
        scipy.sparse.bsr_array(a, blocksize=(3, 4))
        if layout == "bsr"
        else scipy.sparse.coo_matrix(a).asformat(layout)
    )
    scipy.sparse.save_npz(outcore.folder / "a.npz", sparse, compressed)
    assert_reads_as(outcore, "a.npz", a)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (1, 5), (0, 3), (4, 4)])
def test_thin_and_empty_sparse_matrices(outcore, layout, shape):
    a = np.arange(np.prod(shape), dtype=float).reshape(shape) * (shape != (4, 4))
    scipy.sparse.save_npz(outcore.folder / "a.npz", scipy.sparse.coo_array(a).asformat(layout))
    assert_reads_as(outcore, "a.npz", a)


def test_duplicates_vectors_and_data_in_fortran_order(outcore):
    path, a = outcore.folder / "a.npz", sample()
    for sparse in (scipy.sparse.bsr_array(a, blocksize=(3, 4)), scipy.sparse.dia_array(a)):
        sparse.data = np.asfortranarray(sparse.data)
        scipy.sparse.save_npz(path, sparse)
        assert_reads_as(outcore, "a.npz", a)
    np.savez(path, format="coo", shape=(2, 3), data=[1.0, 2, 4], coords=[[1, 0, 1], [2, 1, 2]])
    assert_reads_as(outcore, "a.npz", np.array([[0.0, 2, 0], [0, 0, 5]]))
    np.savez(path, format="coo", shape=(3,), data=[1.0, 2], coords=[[2, 0]])
    assert_reads_as(outcore, "a.npz", np.array([2.0, 0, 1]))
    scipy.sparse.save_npz(path, scipy.sparse.csr_array(np.array([2.0, 0, 1])))
    assert_reads_as(outcore, "a.npz", np.array([2.0, 0, 1]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"indices": [0, 2]}, "outside its 2 x 2"),
        ({"indices": [0, -1]}, "outside"),
        ({"indices": [0, 0.5]}, "no index"),
        ({"indptr": [0, 2, 1]}, "do not ascend"),
        ({"indptr": [1, 1, 2]}, "start at 0"),
        ({"indptr": [0, 2]}, "needs 3 pointers"),
        ({"data": [1.0]}, "ends after 1"),
        ({"format": "lil"}, "'lil'"),
        ({"format": "coo"}, "lacks the array 'row'"),
    ],
)
def test_a_damaged_sparse_matrix(outcore, change, cause):
    parts = {"format": b"csr", "shape": (2, 2), "data": [1.0, 2], "indices": [0, 1], "indptr": [0, 1, 2]}
    np.savez(outcore.folder / "a.npz", **parts | change)
    assert cause in outcore.refusal(3, "convert", "a.npz", "-o", "b.npy")


def test_a_sparse_matrix_that_expands_past_the_disk(outcore):
    scipy.sparse.save_npz(outcore.folder / "a.npz", scipy.sparse.coo_array((3_000_000, 3_000_000)))
    assert "a.npz" in outcore.refusal(5, "gemm", "a.npz", "gen:random:3000000x1", "--scratch", ".")


@every_mat_version
@pytest.mark.parametrize("dtype", ["f8", "f4", "c16", "c8", "i2", "u1"])
def test_matlabs_older_versions(outcore, options, dtype):
    a = sample(dtype, (230, 190))
    scipy.io.savemat(outcore.folder / "a.mat", {"title": "text", "A": a}, **options)
    # Version 4 has no classes, and MATLAB loads all its numbers as doubles.
    assert_reads_as(outcore, "a.mat", a.astype(np.promote_types(a.dtype, "f8")) if "format" in options else a)


@every_mat_version
@pytest.mark.parametrize(
    "a",
    [sample(), sample("c16"), np.eye(9, 7, 3)],
    ids=["real", "complex", "empty rim"],
)
def test_a_sparse_variable_keeps_its_shape_and_type(outcore, options, a):
    scipy.io.savemat(outcore.folder / "a.mat", {"title": "text", "A": scipy.sparse.csc_array(a)}, **options)
    assert_reads_as(outcore, "a.mat", a)


def test_version_4_with_a_sparse_variable_of_zeros(outcore):
    scipy.io.savemat(outcore.folder / "a.mat", {"A": scipy.sparse.csc_array((3, 2))}, format="4")
    assert "all zeros" in outcore.refusal(3, "info", "a.mat")


@every_mat_version
def test_a_sparse_variable_that_exceeds_the_budget(outcore, options):
    a = sample(shape=(600, 700))
    scipy.io.savemat(outcore.folder / "a.mat", {"A": scipy.sparse.csc_array(a)}, **options)
    refusal = outcore.refusal(5, "convert", "a.mat", "-o", "b.npy", "--host-memory=400KiB")
    enough = re.search(r"read whole.*--host-memory (\w+)", refusal)[1]
    np.testing.assert_array_equal(outcore.result("convert", "a.mat", "--host-memory", enough), a)


def test_a_compressed_variable_is_unpacked_once(outcore):
    """A shell's count of the bytes that it has read includes those of its children."""
    path, a = outcore.folder / "a.mat", np.random.default_rng(0).random((800, 800))
    scipy.io.savemat(path, {"A": a}, do_compression=True)
    command = ["sh", "-c", '"$@" && cat /proc/$$/io', "sh", outcore.binary, "convert", "a.mat", "-o", "b.npy"]
    counts = subprocess.check_output(
        [*command, "--quiet", "--gpus=0", "--host-memory=1MiB"], cwd=outcore.folder, text=True
    )
    assert a.nbytes < int(re.search(r"rchar: (\d+)", counts)[1]) < 10 * a.nbytes
    np.testing.assert_array_equal(np.load(outcore.folder / "b.npy"), a)


def test_the_files_that_matlab_wrote_for_scipys_tests(outcore):
    """They come from versions 4.2 to 7.4, on machines of both byte orders."""
    folder = Path(scipy.io.matlab.__file__).parent / "tests/data"
    kinds = "double", "matrix", "complex", "minus", "multi", "sparse", "sparsecomplex", "sparsefloat"
    paths = [path for kind in kinds for path in folder.glob(f"test{kind}_*.mat")]
    if not paths:
        pytest.skip("this SciPy comes without its test data")
    for path in paths:
        for name, _, _ in scipy.io.whosmat(path):
            a = scipy.io.loadmat(path)[name]
            a = a.toarray() if scipy.sparse.issparse(a) else a
            assert_reads_as(outcore, f"{path}:{name}", a.astype(np.promote_types(a.dtype, "f8")))


@pytest.mark.parametrize("compressed", [True, False])
def test_matlabs_variables(outcore, compressed):
    arrays = {"real": sample(), "complex": sample("c16"), "logical": sample("?"), "zero": np.zeros((3, 2))}
    others = {"cube": np.ones((2, 2, 2)), "record": {"A": np.eye(2)}, "nothing": np.zeros((0, 0))}
    sparse = {name: scipy.sparse.csc_array(a) for name, a in arrays.items()}
    scipy.io.savemat(outcore.folder / "a.mat", sparse | others, do_compression=compressed)
    for name, a in (arrays | {"nothing": others["nothing"]}).items():
        assert_reads_as(outcore, f"a.mat:{name}", a)
    for item, cause in [
        ("", "several arrays"),
        (":cube", "3 dimensions"),
        (":record", "not an array of"),
        (":B", "no array"),
    ]:
        assert cause in outcore.refusal(3, "info", f"a.mat{item}")


@every_mat_version
def test_a_truncated_mat_file(outcore, options):
    path = outcore.folder / "a.mat"
    scipy.io.savemat(path, {"A": np.random.default_rng(0).random((60, 60))}, **options)
    whole = path.read_bytes()
    for length in (0, 60, 131, len(whole) // 2, len(whole) - 9):
        path.write_bytes(whole[:length])
        assert "truncated" in outcore.refusal(3, "convert", "a.mat", "-o", "b.npy"), length


def test_a_damaged_mat_file(outcore):
    path = outcore.folder / "a.mat"
    scipy.io.savemat(path, {"A": np.random.default_rng(0).random((60, 60))}, do_compression=True)
    whole = path.read_bytes()
    for at in range(200, len(whole), 701):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :])
        assert "damaged" in outcore.refusal(3, "convert", "a.mat", "-o", "b.npy"), at
    path.write_text("# Created by Octave\n# name: A\n# type: matrix\n# rows: 1\n# columns: 1\n 1\n" * 3)
    assert "-v7" in outcore.refusal(3, "info", "a.mat")


def test_sparse_variables_of_version_7_3(outcore):
    z = scipy.sparse.csc_array(sample("c16"))
    with h5py.File(outcore.folder / "a.mat", "w", userblock_size=512) as file:
        pairs = z.data.view([("real", "f8"), ("imag", "f8")])
        file.update({"Z/data": pairs, "Z/ir": z.indices.astype("u8"), "Z/jc": z.indptr.astype("u8")})
        file["Z"].attrs["MATLAB_sparse"] = np.uint64(z.shape[0])
    assert_reads_as(outcore, "a.mat", z.toarray())
    with h5py.File(outcore.folder / "a.mat", "a") as file:
        file["zero/jc"] = np.zeros(3, "u8")
        file["zero"].attrs["MATLAB_sparse"] = np.uint64(4)
    assert "several arrays" in outcore.refusal(3, "info", "a.mat")
    assert_reads_as(outcore, "a.mat:zero", np.zeros((4, 2)))


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_anndata(outcore, layout):
    a = sample("f4")
    sparse = scipy.sparse.coo_array(a).asformat(layout)
    with h5py.File(outcore.folder / "cells.h5ad", "w") as file:
        for part in ("data", "indices", "indptr"):
            file.create_dataset(f"X/{part}", data=getattr(sparse, part), compression="gzip")
        file["X"].attrs.update({"encoding-type": f"{layout}_matrix", "shape": a.shape})
        file["obsm/X_pca"] = a[:, :5]
    assert_reads_as(outcore, "cells.h5ad", a)
    assert_reads_as(outcore, "cells.h5ad:obsm/X_pca", a[:, :5])


def test_netcdf(outcore):
    with h5py.File(outcore.folder / "a.nc", "w") as file:
        file.update({"field": sample(), "latitude": np.arange(36.0)})
        file["field"].attrs["_FillValue"] = [np.nan]
    assert outcore("convert", "a.nc").stderr == ""
    assert_reads_as(outcore, "a.nc", sample())
    with h5py.File(outcore.folder / "a.nc", "a") as file:
        file["field"].attrs["_FillValue"] = [-9999.0]
        file["latitude"].attrs["scale_factor"] = [0.25]
    assert "marks missing entries with -9999" in outcore("convert", "a.nc").stderr
    assert "scale_factor" in outcore.refusal(3, "info", "a.nc:latitude")


def test_sharded_safetensors(outcore):
    folder = outcore.folder / "model"
    folder.mkdir()
    shards = {"one.safetensors": {"bias": np.ones(3)}, "two.safetensors": {"layer.weight": sample("f4")}}
    for name, tensors in shards.items():
        safetensors.numpy.save_file(tensors, folder / name)
    places = {tensor: name for name, tensors in shards.items() for tensor in tensors}
    index = "model/model.safetensors.index.json"
    (outcore.folder / index).write_text(json.dumps({"metadata": {}, "weight_map": places}))
    assert_reads_as(outcore, index, sample("f4"))
    (folder / "two.safetensors").unlink()
    assert_reads_as(outcore, f"{index}:bias", np.ones(3))
    assert "shard two.safetensors is missing" in outcore.refusal(3, "info", f"{index}:layer.weight")
    assert "no array named" in outcore.refusal(3, "info", f"{index}:other")
    (outcore.folder / index).write_text(json.dumps({"weight_map": {"bias": "../model/one.safetensors"}}))
    assert "its own folder" in outcore.refusal(3, "info", index)
