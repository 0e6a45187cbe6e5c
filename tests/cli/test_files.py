"""Reading and writing .npy files, against NumPy itself, and the generated inputs."""

import os
import struct

import numpy as np
import pytest
import scipy.io

TYPES = {
    "?": "f8",
    "i1": "f8",
    "u1": "f8",
    "i2": "f8",
    "u2": "f8",
    "i4": "f8",
    "u4": "f8",
    "i8": "f8",
    "u8": "f8",
}
TYPES |= {"f2": "f4", "f4": "f4", "f8": "f8", "c8": "c8", "c16": "c16"}


def write_header(path, dictionary, data=b""):
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(dictionary)) + dictionary.encode() + data)


@pytest.mark.parametrize("stored", TYPES)
def test_every_type_order_and_version(outcore, stored):
    values = np.random.default_rng(0).integers(-100, 100, (2, 21, 13))
    values = values[0] + 1j * values[1] if stored[0] == "c" else values[0]
    for version, byte_order, layout in [(1, "<", "C"), (2, ">", "F"), (3, ">", "C"), (1, "<", "F")]:
        array = values.astype(byte_order + stored, order=layout)
        with open(outcore.folder / "a.npy", "wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
        copy = outcore.result("convert", "a.npy", "--tile", 8)
        assert copy.dtype == TYPES[stored]
        np.testing.assert_array_equal(copy, array.astype(copy.dtype))


def test_every_half_precision_number(outcore):
    halves = np.arange(65536, dtype="u2").view("f2")
    np.testing.assert_array_equal(
        outcore.result("convert", outcore.save("h.npy", halves)), halves.astype("f4")
    )


@pytest.mark.parametrize(
    "shape", [(0,), (1,), (9,), (0, 0), (0, 4), (4, 0), (1, 9), (9, 1), (70000, 3), (3, 70000)]
)
def test_thin_and_empty_shapes(outcore, shape):
    array = np.random.default_rng(0).random(shape)
    np.testing.assert_array_equal(outcore.result("convert", outcore.save("a.npy", array)), array, strict=True)


@pytest.mark.parametrize("layout", ["C", "F"])
def test_tiles_larger_than_the_staging_buffers(outcore, layout):
    rng = np.random.default_rng(0)
    root = rng.standard_normal((700, 700)) + 1j * rng.standard_normal((700, 700))
    a = np.asarray(root @ root.conj().T + 70 * np.eye(700), order=layout)
    outcore.save("a.npy", a)
    for options in [[], ["--triangle", "lower"], ["--triangle", "upper"]]:
        inverse = outcore.result("inverse", "a.npy", "--assume", "spd", "--tile", 400, *options)
        np.testing.assert_allclose(inverse @ a, np.eye(700), atol=1e-11, equal_nan=False)
    upper = outcore.result("cholesky", "a.npy", "--upper", "--tile", 400)
    np.testing.assert_allclose(upper, np.linalg.cholesky(a).conj().T, atol=1e-11)


def test_offsets_past_four_gibibytes(outcore):
    n = 33000
    sparse = np.lib.format.open_memmap(outcore.folder / "a.npy", "w+", "f4", (n, n))
    sparse[0, 1], sparse[n - 1, n - 2], sparse[n - 3, 5] = 2, 3, 4
    del sparse
    x = np.arange(n, dtype="f4")
    expected = np.zeros(n, "f4")
    expected[[0, n - 1, n - 3]] = 2, 3 * (n - 2), 20
    product = outcore.result("gemm", "a.npy", outcore.save("x.npy", x), "--host-memory", "256MiB")
    np.testing.assert_array_equal(product, expected)

    outcore("convert", f"gen:minij:{n}", "--dtype", "f32", "-o", "b.npy", "--host-memory", "256MiB")
    written = np.load(outcore.folder / "b.npy", mmap_mode="r")
    np.testing.assert_array_equal(written[[0, n - 1]], [np.ones(n), x + 1])
    for name in ("a.npy", "b.npy"):
        (outcore.folder / name).unlink()


def test_headers_of_other_writers(outcore):
    write_header(
        outcore.folder / "A.NPY", '{"shape":(1L,2L),"fortran_order":False,"descr":"=i1"}', b"\x05\xff"
    )
    np.testing.assert_array_equal(outcore.result("convert", "A.NPY"), [[5, -1]])


@pytest.mark.parametrize(
    ("descr", "shape", "cause"),
    [
        ("'<f8'", "(2, 3, 4)", "3 dimensions"),
        ("'<f8'", "()", "0 dimensions"),
        ("'<f8'", "(-1, 2)", "damaged"),
        ("'<f8'", "(99999999999999999999, 2)", "damaged"),
        ("'<f8'", "(4294967295, 4294967295)", "too large"),
        ("'<f8'", "((((2, 2))))", "damaged"),
        ("'|O'", "(2, 2)", "type '|O'"),
        ("'<U3'", "(2, 2)", "type '<U3'"),
        ("'<f16'", "(2, 2)", "type '<f16'"),
        ("''", "(2, 2)", "type ''"),
        ("[('a', '<f8')]", "(2, 2)", "records"),
    ],
)
def test_unusable_headers(outcore, descr, shape, cause):
    write_header(
        outcore.folder / "a.npy", f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}"
    )
    assert cause in outcore.refusal(3, "convert", "a.npy", "-o", "b.npy")


def test_truncated_and_foreign_files(outcore):
    whole = (outcore.folder / outcore.save("a.npy", np.eye(10))).read_bytes()
    for length in (0, 3, 7, 9, 50, 128, 927):
        (outcore.folder / "a.npy").write_bytes(whole[:length])
        message = outcore.refusal(3, "cholesky", "a.npy", "-o", "b.npy")
        assert "truncated" in message
        assert f"found {length}" in message
    assert "expected 928 bytes" in message
    for content, cause in [
        (b"1,2\n3,4\n", "not a .npy file"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "limit is 65536"),
    ]:
        (outcore.folder / "a.npy").write_bytes(content)
        assert cause in outcore.refusal(3, "info", "a.npy")
    os.mkfifo(outcore.folder / "pipe.npy")
    assert "regular file" in outcore.refusal(3, "info", "pipe.npy")
    assert "No such file" in outcore.refusal(3, "info", "missing.npy")


def test_info(outcore):
    text = outcore("info", outcore.save("a.npy", np.zeros((3, 5), "i2", order="F"))).stdout
    assert all(part in text for part in ["3 x 5", "int16", "f64", "30 bytes", "Fortran"])


@pytest.mark.parametrize("dtype", ["f64", "c128"])
def test_generated_entries_depend_on_seed_and_place_alone(outcore, dtype):
    def generate(name, tile):
        return outcore.result("convert", name, "--dtype", dtype, "--tile", tile)

    for kind in ("random", "symmetric", "spd"):
        large = generate(f"gen:{kind}:90:5", 32)
        np.testing.assert_array_equal(generate(f"gen:{kind}:41:5", 7), large[:41, :41])
        assert not np.array_equal(generate(f"gen:{kind}:90:6", 32), large)
        assert np.array_equal(large, large.conj().T) == (kind != "random")
        assert 0.5 < large[np.tril_indices(90, -1)].real.std() < 0.65
    assert np.linalg.eigvalsh(large)[0] > 0
    count = np.arange(1, 6)
    np.testing.assert_array_equal(generate("gen:minij:5x4", 2), np.minimum.outer(count, count[:4]))
    np.testing.assert_array_equal(generate("gen:ones-plus-identity:5", 2), 1 + np.eye(5))


def test_public_npy_files(outcore, public_data):
    for path in sorted((public_data / "npy").glob("*.npy")):
        array = np.load(path)
        if array.ndim in (1, 2) and np.isfinite(array).all():
            np.testing.assert_array_equal(outcore.result("convert", path), array)
        else:
            assert path.name in outcore.refusal(3, "gram", path)


@pytest.mark.parametrize(("name", "logdet"), [("494_bus", 1628.40603261), ("mhd1280b", -7960.33371407)])
def test_public_definite_matrices(outcore, public_data, name, logdet):
    outcore.save("a.npy", scipy.io.mmread(public_data / f"mtx/{name}.mtx").toarray())
    report = outcore.report("inverse", "a.npy", "--assume", "spd", "--verify", "--host-memory", "1MiB")
    assert report["result"]["logdet"] == pytest.approx(logdet, abs=1e-6)
    assert report["verify"]["residual"] < 30
    assert report["bytes"]["disk_read"] > 0
