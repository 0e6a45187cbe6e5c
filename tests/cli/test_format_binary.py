"""safetensors, HDF5, .npz, .grm.bin and raw binary, against the libraries that write them."""

import json
import struct
import zipfile

import h5py
import numpy as np
import pytest
import safetensors.numpy

REAL = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def sample(dtype="f8", shape=(21, 13)):
    x, y = np.random.default_rng(0).integers(-100, 100, (2, *shape))
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


def assert_reads_as(outcore, name, expected, *options):
    copy = outcore.result("convert", name, "--tile", max(8, max(expected.shape) // 8), *options)
    assert copy.shape == expected.shape
    np.testing.assert_array_equal(copy, expected.astype(copy.dtype))


def write_safetensors(outcore, header, data=b""):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    (outcore.folder / "a.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    return "a.safetensors"


def test_safetensors_types_and_names(outcore):
    tensors = {f"layer:{dtype}/w": sample(dtype) for dtype in REAL}
    safetensors.numpy.save_file(tensors, outcore.folder / "a.SafeTensors", {"note": '[[[[[[[[[[\\"'})
    for name, tensor in tensors.items():
        assert_reads_as(outcore, f"a.SafeTensors:{name}", tensor)
    assert "layer:f4/w (21 x 13)" in outcore.refusal(3, "info", "a.SafeTensors")
    assert "no array named 'w'" in outcore.refusal(3, "info", "a.SafeTensors:w")


def test_every_bfloat16_and_float8(outcore):
    byte = np.arange(256)
    exponent, mantissa = byte >> 3 & 15, (byte & 7) / 8
    e4m3 = np.where(exponent > 0, (1 + mantissa) * 2.0 ** (exponent - 7), mantissa / 64) * (-1.0) ** (
        byte >> 7
    )
    e4m3[[127, 255]] = np.nan
    for dtype, bits, values in [
        ("BF16", np.arange(65536, dtype="u2"), (np.arange(65536, dtype="u4") << 16).view("f4")),
        ("F8_E5M2", byte.astype("u1"), (byte.astype("u2") << 8).view("f2")),
        ("F8_E4M3", byte.astype("u1"), e4m3),
    ]:
        header = {"w": {"dtype": dtype, "shape": bits.shape, "data_offsets": [0, bits.nbytes]}}
        copy = outcore.result("convert", write_safetensors(outcore, header, bits.tobytes()))
        np.testing.assert_array_equal(copy, values.astype("f4"), strict=True)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("[" * 100000, "8 levels"),
        (" " * (2**24 + 1), "limit is 16777216"),
        ("{", "not a JSON object"),
        ({}, "no matrix"),
        ({"w": 3}, "no list of sizes"),
        ({"w": {"dtype": "F32", "shape": [-1, 2], "data_offsets": [0, 8]}}, "no list of sizes"),
        ({"w": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 4]}}, "do not span its 8 bytes"),
        ({"w": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]}}, "truncated"),
        ({"w": {"dtype": "F4", "shape": [1, 2], "data_offsets": [0, 1]}}, "F4"),
        ({"w": {"dtype": "F32", "shape": [1, 1, 1], "data_offsets": [0, 4]}}, "3 dimensions"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_safetensors(outcore, header, cause):
    assert cause in outcore.refusal(3, "info", write_safetensors(outcore, header))


def test_hdf5_types_and_layouts(outcore):
    arrays = {dtype: (sample(dtype), {}) for dtype in [*REAL, "c8", "c16", ">f8", ">i2", ">c8"]}
    large = sample(">f4", (300, 250))
    arrays |= {
        "group/chunked": (large, {"chunks": (7, 9)}),
        "columns": (large, {"chunks": (300, 1), "compression": "gzip", "shuffle": True, "fletcher32": True}),
        "one chunk": (large, {"chunks": large.shape}),
        "szip": (large, {"compression": "szip"}),
        "vector": (large[0], {"compression": "gzip"}),
        "empty": (np.zeros((0, 3)), {}),
    }
    with h5py.File(outcore.folder / "a.H5", "w", userblock_size=1024) as file:
        for name, (array, options) in arrays.items():
            file.create_dataset(name, data=array, **options)
        file.create_dataset("unwritten", (3, 4), "f8", fillvalue=7)
        file["alias"] = h5py.SoftLink("/f4")
    for name, (array, _) in arrays.items():
        assert_reads_as(outcore, f"a.H5:{name}", array, "--host-memory", "512KiB")
    assert_reads_as(outcore, "a.H5:/unwritten", np.full((3, 4), 7))
    assert_reads_as(outcore, "a.H5:/alias", sample())
    assert "several arrays" in outcore.refusal(3, "info", "a.H5")


def test_unusable_hdf5(outcore):
    with h5py.File(outcore.folder / "other.h5", "w") as file:
        file["a"] = sample()
    sample().tofile(outcore.folder / "other.bin")
    with h5py.File(outcore.folder / "a.h5", "w") as file:
        file["link"] = h5py.ExternalLink("other.h5", "/")
        file.create_dataset("external", (21, 13), "f8", external="other.bin")
        layout = h5py.VirtualLayout((21, 13), "f8")
        layout[:] = h5py.VirtualSource("other.h5", "a", (21, 13))
        file.create_virtual_dataset("virtual", layout)
        file["group/labels"] = ["a", "b"]
        file["cube"] = np.zeros((2, 2, 2))
        file.create_dataset("lzf", data=sample(), compression="lzf")
        file.create_dataset("huge", (8000, 8000), "f8", chunks=(8000, 8000), compression="gzip")
        chunk = file.create_dataset("damaged", data=sample(), compression="gzip").id.get_chunk_info(0)
    with open(outcore.folder / "a.h5", "r+b") as file:
        file.seek(chunk.byte_offset + 10)
        file.write(bytes(20))
    for name, cause in {
        "link": "another file",
        "link/a": "no array named",
        "external": "other files",
        "virtual": "other files",
        "group": "is a group",
        "group/labels": "numbers",
        "cube": "3 dimensions",
        "lzf": "lzf",
        "huge": "smaller chunks",
        "damaged": "is damaged",
    }.items():
        (line,) = outcore.refusal(3, "convert", f"a.h5:/{name}", "-o", "b.npy").splitlines()
        assert cause in line
    with h5py.File(outcore.folder / "deep.h5", "w") as file:
        file["g/" * 70 + "a"] = sample()
    assert "64 levels" in outcore.refusal(3, "info", "deep.h5")


def test_matlab_files(outcore):
    z = sample("c16")
    with h5py.File(outcore.folder / "a.mat", "w", userblock_size=512) as file:
        file.create_dataset("Z", data=z.T.copy().view([("real", "f8"), ("imag", "f8")]), compression="gzip")
        file["title"] = np.ones((5, 1), "u2")
        file["title"].attrs["MATLAB_class"] = np.bytes_("char")
        file["nothing"] = np.zeros(2, "u8")
        file["nothing"].attrs["MATLAB_empty"] = 1
        file["S/data"] = np.ones(3)
        file["S"].attrs["MATLAB_sparse"] = 3
        file["#refs#/a"] = np.eye(2)
    assert_reads_as(outcore, "a.mat", z)
    for name, cause in [("title", "numbers"), ("nothing", "empty"), ("S", "sparse")]:
        assert cause in outcore.refusal(3, "info", f"a.mat:{name}")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64", [False, True])
def test_npz(outcore, monkeypatch, save, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    a = np.asfortranarray(sample(">c8", (150, 90)))
    save(outcore.folder / "a.npz", labels=np.array([["a", "b"]]), y=np.arange(5), K=a)
    assert_reads_as(outcore, "a.npz", a, "--host-memory", "256KiB")
    assert_reads_as(outcore, "a.npz:y", np.arange(5))
    assert "type '<U1'" in outcore.refusal(3, "info", "a.npz:labels")
    save(outcore.folder / "a.npz", a, a)
    assert "a.npz:arr_0" in outcore.refusal(3, "info", "a.npz")


def test_damaged_npz(outcore):
    np.savez_compressed(outcore.folder / "a.npz", np.random.default_rng(0).random((50, 50)))
    whole = (outcore.folder / "a.npz").read_bytes()
    for content, cause in [
        (whole[:9000] + b"??" + whole[9002:], "checksum"),
        (whole[:-30], "list of its members"),
    ]:
        (outcore.folder / "a.npz").write_bytes(content)
        assert cause in outcore.refusal(3, "convert", "a.npz", "-o", "b.npy")


def test_grm(outcore):
    root = np.random.default_rng(0).standard_normal((500, 500))
    a = (root @ root.T + 50 * np.eye(500)).astype("f4")
    a[np.tril_indices(500)].tofile(outcore.folder / "a.GRM.bin")
    for tile in (70, 500):
        np.testing.assert_array_equal(outcore.result("convert", "a.GRM.bin", "--tile", tile), a, strict=True)
    factor = outcore.result("cholesky", "a.GRM.bin", "--dtype", "f64", "--tile", 70, "--verify")
    np.testing.assert_allclose(factor, np.linalg.cholesky(a.astype("f8")), atol=1e-10)
    np.zeros(5, "f4").tofile(outcore.folder / "b.grm.bin")
    assert "truncated" in outcore.refusal(3, "info", "b.grm.bin")
    assert "only read" in outcore.refusal(2, "convert", "a.GRM.bin", "-o", "c.grm.N.bin")


def test_raw(outcore):
    a, b = sample("f4"), sample(">i2", (13, 5))
    a.tofile(outcore.folder / "a.f32")
    (outcore.folder / "b.bin").write_bytes(b"head" + b.tobytes("F") + b"tail")
    product = outcore.result(
        "gemm", "a.f32", "b.bin:int16:13x5:F:big:+4", "--raw-type=f32", "--raw-shape=21x13"
    )
    np.testing.assert_array_equal(product, a @ b)
    options = ["--raw-type=i16", "--raw-shape=13x5", "--raw-order=f", "--raw-endian=big", "--raw-offset=4"]
    assert_reads_as(outcore, "b.bin", b, *options)
    assert "--raw-shape" in outcore.refusal(2, "info", "b.bin")
    assert "no type" in outcore.refusal(2, "info", "b.bin:f24:3x3")
    assert "has 138 bytes" in outcore.refusal(3, "info", "b.bin:i16:13x5")
    assert "no known format" in outcore.refusal(3, "info", "a.f32")
    outcore("convert", "a.f32", "--raw-type=f32", "--raw-shape=21x13", "-o", "c.raw:f")
    assert (outcore.folder / "c.raw").read_bytes() == a.tobytes("F")


@pytest.mark.parametrize(
    ("dtype", "shape"), [("f4", (21, 13)), ("f8", (9,)), ("c16", (13, 21)), ("f8", (0, 3))]
)
def test_written_binary_files(outcore, dtype, shape):
    a = sample(dtype, shape)
    outcore.save("a.npy", a)
    for name in ("b.h5:/g/é", "b.bin"):
        outcore("convert", "a.npy", "-o", name, "--tile", 8, "--verify")
    with h5py.File(outcore.folder / "b.h5") as file:
        np.testing.assert_array_equal(file["g/é"][()], a, strict=True)
    assert (outcore.folder / "b.bin").read_bytes() == a.tobytes()
    if dtype == "c16":
        assert "--dtype c64" in outcore.refusal(2, "convert", "a.npy", "-o", "b.safetensors")
        outcore("convert", "a.npy", "-o", "b.safetensors", "--dtype", "c64")
        assert_reads_as(outcore, "b.safetensors:matrix", a)
    else:
        outcore("convert", "a.npy", "-o", 'b.safetensors:"w"', "--tile", 8, "--verify")
        np.testing.assert_array_equal(
            safetensors.numpy.load_file(outcore.folder / "b.safetensors")['"w"'], a, strict=True
        )


@pytest.mark.parametrize("file", ["a.h5", "a.safetensors"])
def test_an_output_never_takes_other_arrays_with_it(outcore, file):
    outcore("convert", "gen:minij:5", "-o", f"{file}:K")
    for target in (file, f"{file}:L"):
        assert "K (5 x 5)" in outcore.refusal(2, "cholesky", f"{file}:K", "-o", target)
    outcore("cholesky", f"{file}:K", "-o", f"{file}:K")
    assert_reads_as(outcore, file, np.tril(np.ones((5, 5))))


@pytest.mark.parametrize("name", ["a.mtx", "a.csv", "a.h5", "a.safetensors"])
def test_a_solver_reads_and_writes_each_format(outcore, spd, name):
    outcore("convert", outcore.save("a.npy", spd), "-o", name)
    assert "not positive definite" in outcore.refusal(4, "cholesky", "gen:symmetric:9", "-o", name)
    outcore("cholesky", name, "-o", name, "--tile", 16, "--verify", "--jitter-relative", 1e-18)
    np.testing.assert_allclose(outcore.result("convert", name), np.linalg.cholesky(spd), atol=1e-12)


def test_public_binary_files(outcore, public_data):
    for order in "cf":
        path = public_data / f"npy/data_float64_{order}order.npz"
        for name, array in np.load(path).items():
            assert_reads_as(outcore, f"{path}:{name}", array)
    row = outcore.result("convert", public_data / "mat/testhdf5_7.4_GLNX86.mat")
    np.testing.assert_allclose(row, [np.arange(9) * np.pi / 4], strict=True)
    values = outcore.result("eigh", public_data / "grm/sample.grm.bin")
    np.testing.assert_allclose(values[[0, -1]], [-0.18908142, 3.03805092], atol=1e-5)
