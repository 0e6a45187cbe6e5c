"""Matrices past the sizes at which a run on a GPU changes its ways, in each place where they can lie.

A run with gigabytes of tiles pins its host memory in the background, in pieces. Offsets then pass 2³¹ bytes,
and later 2³¹ entries. The largest case takes 40 GB of GPU memory and 60 GB of RAM.
"""

import numpy as np
import pytest

import outcore

pytestmark = pytest.mark.filterwarnings("error")

SIZES = {
    "background pinning": (16_001, "float64"),
    "2^31 bytes": (23_171, "float32"),
    "2^31 entries": (46_341, "float32"),
}
PLACES = ["torch", "torch columns", "torch slice", "cupy", "torch host", "numpy", "file", "held"]


@pytest.fixture
def torch(gpu):
    module = pytest.importorskip("torch")
    if module.cuda.get_device_properties(0).total_memory < 45e9:
        pytest.skip("these matrices need a GPU of 48 GB")
    with outcore.Runtime(gpus=1, gpu_memory="4GiB"):
        yield module
    module.cuda.empty_cache()


def ones_plus_identity(torch, n, dtype):
    a = torch.ones(n, n, dtype=getattr(torch, dtype), device="cuda")
    a.diagonal().add_(1)
    return a


def put(torch, a, place, path):
    """The entries of a GPU tensor, in another place."""
    if place == "torch slice":
        larger = a.new_empty(len(a) + 3, len(a) + 5)
        return larger[2:-1, 3:-2].copy_(a)
    if place == "file":
        np.save(path, a.cpu().numpy())
    return {
        "torch": lambda: a,
        "torch columns": lambda: a.mT.contiguous().mT,
        "cupy": lambda: pytest.importorskip("cupy").from_dlpack(a),
        "torch host": a.cpu,
        "numpy": lambda: a.cpu().numpy(),
        "file": lambda: path,
        "held": lambda: outcore.convert(a, out=outcore.Matrix()),
    }[place]()


def blocks_of_rows(torch, result, place):
    if place == "held":
        result = outcore.convert(result)
    elif place == "file":
        result = np.load(result, mmap_mode="c")
    for first in range(0, result.shape[0], 2048):
        yield first, torch.as_tensor(result[first : first + 2048], device="cuda")


def largest_error(torch, found, place, expected):
    """`expected` gives the entries from a column of row numbers and a row of column numbers."""
    errors = []
    for first, block in blocks_of_rows(torch, found, place):
        i, j = (torch.arange(extent, dtype=torch.float64, device="cuda") for extent in block.shape)
        errors.append((block - expected(first + i[:, None], j)).abs().max())
    return torch.stack(errors).max().item()


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("size", SIZES)
def test_a_cholesky_factor_from_and_to_each_place(torch, tmp_path, size, place):
    """The factor of min(i, j) + 1 is all ones, exactly. Scaling the rows tells each entry's place."""
    n, dtype = SIZES[size]
    index = torch.arange(n, dtype=getattr(torch, dtype), device="cuda")
    scales = 2 ** (index % 7)
    a = torch.minimum(index[:, None], index).add_(1).mul_(scales[:, None]).mul_(scales)
    a = put(torch, a, place, tmp_path / "a.npy")
    if place in ("file", "held"):
        out = tmp_path / "l.npy" if place == "file" else outcore.Matrix()
    else:
        out = put(torch, index.new_full((n, n), np.nan), place, None)
    outcore.cholesky(a, out=out)
    report = outcore.last_report()
    assert report["tasks"]["gpu"] > 0
    assert largest_error(torch, out, place, lambda i, j: (i >= j) * 2 ** (i % 7)) == 0
    for path in tmp_path.iterdir():
        path.unlink()


@pytest.mark.parametrize("place", ["torch", "cupy"])
def test_the_inverse_and_the_eigenvalues_of_a_large_tensor(torch, place):
    n = 24_576
    a = put(torch, ones_plus_identity(torch, n, "float64"), place, None)
    expected = np.r_[np.ones(n - 1), n + 1]
    assert np.abs(outcore.eigvalsh(a) - expected).max() < 100 * n * np.finfo("f8").eps

    def inverse(i, j):
        return (i == j).double() - 1 / (n + 1)

    assert largest_error(torch, outcore.inv(a, assume="spd"), "numpy", inverse) < 1e-11
    outcore.inv(a, out=a, overwrite=True)
    assert largest_error(torch, a, place, inverse) < 1e-11


def test_a_large_tensor_that_needs_converting(torch):
    a = torch.randint(-100, 100, (46_341, 46_343), dtype=torch.int8, device="cuda")
    x = torch.randint(-3, 4, (46_343, 2), device="cuda").float()
    expected = torch.cat([rows.float() @ x for rows in a.split(4096)])
    assert torch.equal(outcore.matmul(a, x, dtype="f4", out=torch.empty_like(expected)), expected)


def test_a_large_tall_tensor_of_structured_columns(torch):
    group = torch.arange(3_000_000, device="cuda") % 100
    a = torch.nn.functional.one_hot(group, 101).double()
    a[:, 100] = 1
    x, _, rank, values = outcore.lstsq(a, group.double())
    assert rank == 100
    assert values[100] < 30 * np.finfo("f8").eps * values[0]
    np.testing.assert_allclose(x[:100] + x[100], np.arange(100), atol=1e-10)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_an_emulated_product_of_tensors(torch, dtype):
    a, b, c = torch.randn(3, 20000, 20000, device="cuda", dtype=getattr(torch, dtype))
    exact = a[:300].cpu().numpy().astype(np.clongdouble) @ b[:, -3:].cpu().numpy().astype(np.clongdouble)
    with outcore.Runtime(gpu_memory="20GiB"):
        strict, emulated = (
            np.abs(outcore.matmul(a, b, c, math=math)[:300, -3:].cpu().numpy() - exact).max()
            for math in ("strict", "emulated")
        )
    assert outcore.last_report()["result"]["emulated"] > 0.9
    assert emulated <= 2 * strict


@pytest.mark.parametrize(("kind", "dimensions", "jitter"), [("rbf", 3, 1e-10), ("matern32", 8, 1e-3)])
def test_an_emulated_factor_of_a_kernel_matrix(gpu, kind, dimensions, jitter):
    k = outcore.kernel(np.random.default_rng(0).random((45000, dimensions)), kind=kind, lengthscale=0.7)
    reports = []
    with outcore.Runtime(gpu_memory="16GiB"):
        for math in ("strict", "emulated"):
            outcore.cholesky(k, jitter=jitter, math=math, verify=True, out=outcore.Matrix())
            reports.append(outcore.last_report())
    strict, emulated = (report["verify"]["residual"] for report in reports)
    assert reports[1]["result"]["emulated"] > 0.8
    assert emulated <= 2 * strict
