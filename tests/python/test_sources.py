"""Inputs that are more than a plain array: masked, sparse, chunked, mapped, or files in doubt."""

import contextlib
import resource
import sys
import warnings
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import scipy.sparse

import outcore

pytestmark = pytest.mark.filterwarnings("error")


class Chunked:
    """Slices as a Zarr array does, and counts how often each chunk is unpacked."""

    def __init__(self, array, chunks):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.chunks = self.lengths = chunks
        self.unpacked = np.zeros([-(-n // length) for n, length in zip(self.shape, chunks, strict=True)], int)

    def __getitem__(self, place):
        axes = zip(np.index_exp[place], self.lengths, strict=True)
        self.unpacked[tuple(slice(axis.start // n, -(-axis.stop // n)) for axis, n in axes)] += 1
        return self.array[place]


def test_masked_entries_are_refused():
    a = np.ma.masked_equal([[4.0, 1], [-999, 3]], -999)
    function = outcore.from_function(lambda rows, columns: a[rows, columns], a.shape)
    for source in (a, list(a), Chunked(a, (1, 1)), function):
        with pytest.raises(outcore.InputError, match="masked entry at row 1, column 0"):
            outcore.svdvals(source)
    with pytest.raises(outcore.InputError, match="b has a masked entry at row 1"):
        outcore.solve(np.eye(2), a[:, 0])
    with pytest.raises(outcore.InputError, match="masked"):
        outcore.eigvalsh(a, "L")


def test_a_mask_that_hides_nothing_in_use(same):
    a = np.ma.masked_equal([[4.0, 1], [-999, 3]], -999)
    same(outcore.eigvalsh(a, "U"), np.linalg.eigvalsh([[4.0, 1], [1, 3]]))
    same(outcore.convert(np.ma.masked_array(np.eye(2), False)), np.eye(2))


def test_a_result_is_not_left_under_a_mask():
    out = outcore.convert(np.eye(2), np.ma.masked_all((2, 2)))
    assert out.tolist() == [[1, 0], [0, 1]]
    with pytest.raises(outcore.UsageError, match="soften_mask"):
        outcore.convert(np.eye(2), np.ma.masked_all((2, 2)).harden_mask())


@pytest.mark.parametrize("layout", ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_every_sparse_format(random, layout, kind):
    a = np.triu(np.tril(random(70, 50, dtype=complex), 3), -2)
    sparse = getattr(scipy.sparse, f"{layout}_{kind}")(a)
    np.testing.assert_array_equal(outcore.convert(sparse, runtime=outcore.Runtime(tile=32)), a)
    assert sparse.format == layout


def test_sparse_vectors_and_duplicates():
    vector = scipy.sparse.coo_array(([1.0, 2, 4], ([0, 2, 2],)), (4,))
    for source in (vector, vector.copy().tocsr(), vector.copy().todok()):
        assert outcore.convert(source).tolist() == [1, 0, 6, 0]


@pytest.mark.parametrize("chunks", [(50, 70), (1, 300), (400, 1), (7, 1000)])
@pytest.mark.parametrize("dtype", ["i2", "c8"])
def test_each_chunk_is_unpacked_once(random, same, chunks, dtype):
    a = (9 * random(400, 300)).astype(dtype)
    source = Chunked(a, chunks)
    product = outcore.gram(source, runtime=outcore.Runtime(gpus=0, tile=64, host_memory="1MiB"))
    same(product, a.T.astype(product.dtype) @ a)
    assert (source.unpacked == 1).all()


@pytest.mark.parametrize(("budget", "parts"), [("1MiB", 1), ("512KiB", 2)])
def test_only_a_chunk_beyond_the_budget_is_read_in_parts(random, budget, parts):
    source = Chunked(random(600, 700), (300, 350))
    copy = outcore.convert(source, runtime=outcore.Runtime(gpus=0, host_memory=budget))
    np.testing.assert_array_equal(copy, source.array)
    assert (source.unpacked == parts).all()


def test_chunks_of_other_forms(tmp_path, random):
    a = random(400, 300)
    as_in_dask = Chunked(a, (150, 200))
    as_in_dask.chunks = ((150, 150, 100), (200, 100))
    vector = Chunked(a.ravel(), (999,))
    for source in (as_in_dask, vector):
        np.testing.assert_array_equal(outcore.convert(source, runtime=outcore.Runtime(tile=64)), source.array)
        assert (source.unpacked == 1).all()
    small = outcore.Runtime(gpus=0, host_memory="256KiB")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        oversized = file.create_dataset("a", data=a, chunks=a.shape, compression="lzf")
        np.testing.assert_array_equal(outcore.convert(oversized, runtime=small), a)
    with pytest.raises(outcore.UsageError, match="chunks of 0 x 1"):
        outcore.from_function(np.add, (2, 2), chunks=(0, 1))


@pytest.mark.parametrize("axis", [0, 1])
def test_disjoint_halves_of_one_memmap(tmp_path, random, same, axis):
    a = random(90, 90)
    np.save(path := tmp_path / "a.npy", np.concatenate([a, 0 * a], axis))
    first, second = np.split(np.load(path, mmap_mode="r+"), 2, axis)
    again = np.split(np.load(path, mmap_mode="r"), 2, axis)
    for source in (first, again[0]):
        same(np.asarray(outcore.gram(source, out=second)), a.T @ a)
        np.testing.assert_array_equal(outcore.convert(source, second), a)
    for source in (second, again[1], np.asarray(again[1])[::-1]):
        with pytest.raises(outcore.UsageError, match="overwrite=True"):
            outcore.gram(source, out=second)


def test_more_held_results_than_descriptors(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        with outcore.Runtime(gpus=0, host_memory="1MiB", scratch=tmp_path):
            held = {i: outcore.convert(np.full((50, 50), i), outcore.Matrix()) for i in range(1000)}
            for i in range(0, 1000, 2):
                del held[i]
            for i, matrix in held.items():
                assert (outcore.convert(matrix) == i).all()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_dlpack_of_either_version():
    read_only = np.broadcast_to(np.eye(2), (2, 2))
    current = SimpleNamespace(__dlpack__=read_only.__dlpack__)
    older = SimpleNamespace(__dlpack__=lambda: np.eye(2).__dlpack__())
    for tensor in (current, older):
        assert outcore.convert(tensor).tolist() == [[1, 0], [0, 1]]
    with pytest.raises(outcore.UsageError, match="read-only"):
        outcore.convert(np.ones((2, 2)), current)


def test_a_tensor_is_exported_with_its_gpu_current(monkeypatch):
    current = []

    @contextlib.contextmanager
    def device(gpu):
        current.append(gpu)
        yield
        current.pop()

    def export(**options):
        assert current == ["cuda:1"]
        return np.ones(1).__dlpack__(**options)

    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=SimpleNamespace(device=device)))
    assert outcore.convert(SimpleNamespace(__dlpack__=export, is_cuda=True, device="cuda:1")) == 1
    assert current == []


def test_a_dropped_gradient_is_a_warning(monkeypatch):
    tensor = SimpleNamespace(__dlpack__=np.eye(2).__dlpack__, requires_grad=True)
    with pytest.warns(outcore.GradientWarning, match=r"b\.detach\(\)") as caught:
        outcore.solve(np.eye(2), tensor)
    assert [warning.filename for warning in caught] == [__file__]
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(is_grad_enabled=lambda: False))
    assert outcore.solve(np.eye(2), tensor).tolist() == [[1, 0], [0, 1]]


def test_a_file_in_doubt_is_a_warning(tmp_path):
    (path := tmp_path / "a.csv").write_text("1990,1991\n0.25,0.5\n0.75,1.5\n")
    with pytest.warns(outcore.InputWarning, match="line 1: .* header=yes"):
        opened = outcore.open(path)
    for source in (path, opened):
        with pytest.warns(outcore.InputWarning) as caught:
            assert outcore.convert(source).shape == (3, 2)
        assert [str(warning.message) for warning in caught] == outcore.last_report()["warnings"]
        assert outcore.last_report()["notes"] == []
    with pytest.raises(outcore.InputError, match="header=yes"):
        outcore.inv(path)
    assert outcore.convert(path, header=True).shape == outcore.open(path, header="yes").shape == (2, 2)
    with pytest.raises(outcore.UsageError, match=r"outcore\.open"):
        outcore.convert(opened, header=True)


def test_every_warning_of_a_report_is_raised(tmp_path):
    (path := tmp_path / "a.csv").write_text("1,0\n0,1e-30\n,\n")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        outcore.inv(path)
    assert [str(warning.message) for warning in caught] == outcore.last_report()["warnings"]
    assert [warning.category for warning in caught] == [outcore.InputWarning, outcore.IllConditionedWarning]


def test_a_negative_rcond_is_the_epsilon_of_the_computed_type(tmp_path):
    a, b = np.diag([1, 1e-10]).astype("f4"), np.ones(2, "f4")
    np.save(path := tmp_path / "a.npy", a)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", outcore.IllConditionedWarning)
        for source in (a, path):
            assert outcore.lstsq(source, b, -1)[2] == 1
            assert outcore.lstsq(source, b.astype("f8"), -1)[2] == 2
            assert outcore.lstsq(source, b, -1, dtype="f8")[2] == 2
            assert outcore.pinv(source, -1)[1, 1] == 0
