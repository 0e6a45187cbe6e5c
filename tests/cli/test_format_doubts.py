"""Files that could be read in more than one way: a warning names the line and the option that settles it."""

import json

import h5py
import numpy as np
import pytest
import safetensors.numpy
import scipy.sparse

A = [[0.25, 0.5], [0.75, 1.5], [2.5, 0.125]]
ROWS = "0.25,0.5\n0.75,1.5\n2.5,0.125\n"


def labelled(*labels):
    return "".join(f"{label},{row}\n" for label, row in zip(labels, ROWS.split(), strict=True))


def beside(*labels):
    return np.c_[labels, A]


def write(outcore, text, name="a.csv"):
    (outcore.folder / name).write_text(text)
    return name


def read(outcore, name, *options):
    """The matrix and its warnings, which must be both on stderr and in the report."""
    done = outcore("convert", name, *options, "-o", "b.npy", "--quiet", "--report", "/dev/stdout")
    warnings = json.loads(done.stdout).get("warnings", [])
    assert done.stderr.splitlines() == [f"outcore: warning: {warning}" for warning in warnings]
    return np.load(outcore.folder / "b.npy").tolist(), warnings


# The text, the line in doubt, and the matrix that each suggested option gives. The first is the default.
DOUBTS = {
    "years above": ("1990,1991\n" + ROWS, 1, {"--header no": [[1990, 1991], *A], "--header yes": A}),
    "wavelengths above": (
        "sample,400.5,401.5\n" + labelled(*"xyz"),
        1,
        {"--header no": [[400.5, 401.5], *A], "--header yes": A},
    ),
    "sizes above": ("3,2\n" + ROWS, 1, {"--header no": [[3, 2], *A], "--header yes": A}),
    "the name of a series": (
        "0\n0.5\n1.5\n",
        1,
        {"--header no": [0, 0.5, 1.5], "--header yes": [0.5, 1.5]},
    ),
    "identifiers": (
        "sample,a,b\n" + labelled(1001, 1002, 1007),
        2,
        {"--row-labels no": beside(1001, 1002, 1007), "--row-labels yes": A},
    ),
    "row numbers": (labelled(1, 2, 3), 1, {"--row-labels no": beside(1, 2, 3), "--row-labels yes": A}),
    "dates as digits": (
        labelled(20240131, 20240229, 20240331),
        1,
        {"--row-labels no": beside(20240131, 20240229, 20240331), "--row-labels yes": A},
    ),
    "quoted numbers": (
        labelled('"1.5"', '"7"', '"4"'),
        1,
        {"--row-labels yes": A, "--row-labels no": beside(1.5, 7, 4)},
    ),
    "percentages": (labelled("5%", "7%", "9%"), 1, {"--row-labels yes": A}),
    "money": (labelled("$5", "$7.20", "$9"), 1, {"--row-labels yes": A}),
    "units": (labelled("5 kg", "7 kg", "9 kg"), 1, {"--row-labels yes": A}),
    "thousands and millions": (labelled("5k", "7M", "9k"), 1, {"--row-labels yes": A}),
    "truth values": (labelled("TRUE", "FALSE", "TRUE"), 1, {"--row-labels yes": A}),
    "a first row of percentages": ("5%,7%\n" + ROWS, 1, {"--header yes": A}),
    "a label like a comment": (
        ",a,b\n" + labelled("salt", "% fat", "sugar"),
        3,
        {"--comments yes": A[::2], "--comments no": A},
    ),
    "the first label like a comment": (
        ",a,b\n" + labelled("#1", "salt", "sugar"),
        2,
        {"--comments yes": A[1:], "--comments no": A},
    ),
    "a label of two words like a comment": (
        "a 1.5 2\n% fat 3 4\nc 5 6\n",
        2,
        {"--comments yes": [[1.5, 2], [5, 6]]},
    ),
    "a comment inside a label": (
        ",a,b\n" + labelled("lot 7 #1", "lot 4 #2", "lot 4 #3"),
        2,
        {"--comments yes": [7, 4, 4], "--comments no": A},
    ),
    "errors in the last column": ("1 2 #NV\n4 5 #NV\n", 1, {"--comments yes": [[1, 2], [4, 5]]}),
    "an error in German": ("1,2\n#WERT!,2\n3,4\n", 2, {"--comments yes": [[1, 2], [3, 4]]}),
    "an empty last row": (ROWS + ",\n", 4, {"--skip-empty yes": A}),
    "a gap in a column": ("0.5\n\n1.5\n2.5\n", 2, {"--skip-empty yes": [0.5, 1.5, 2.5]}),
    "an empty last column": (ROWS.replace("\n", ",\n"), 1, {"--skip-empty yes": A}),
    "thousands or decimals": ("1.234;5\n7;2.500\n", 1, {"--decimal point": [[1.234, 5], [7, 2.5]]}),
    "two columns or one": (
        "weight\n7,5\n2,25\n",
        2,
        {"--delimiter comma": [[7, 5], [2, 25]], "--decimal comma": [7.5, 2.25]},
    ),
}


@pytest.mark.parametrize("case", DOUBTS)
def test_a_doubt_is_a_warning_that_its_option_settles(outcore, case):
    text, line, readings = DOUBTS[case]
    matrix, (warning,) = read(outcore, write(outcore, text))
    np.testing.assert_array_equal(matrix, next(iter(readings.values())))
    assert f"a.csv is in doubt on line {line}:" in warning
    for option, expected in readings.items():
        assert option in warning
        assert read(outcore, "a.csv", *option.split()) == (np.array(expected).tolist(), [])


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "a,b\n" + ROWS,
        "# x, y\n" + ROWS + "# 7,8\n\n",
        "name,a,b\n" + labelled("A1", "B2", "1c"),
        ",0,1\n" + labelled(0, 1, 2),
        '"","V1","V2"\n' + labelled('"1"', '"2"', '"3"'),
        "day,a,b\n" + labelled("2024-01-01", "2024-01-02", "2024-01-03"),
        "1,2,3\n4,5,6\n7,8,10\n",
        "1,0.5,0.25\n0.5,1,0.5\n0.25,0.5,1\n",
        "1,0.5\n1,1.5\n1,2.5\n",
        "1.5,2,\n3,4,\n",
        "x 1.5 2 # in J, roughly\ny 3 4 # run 7\n",
    ],
)
def test_plain_files_get_no_warning(outcore, text):
    assert read(outcore, write(outcore, text))[1] == []


@pytest.mark.parametrize("form", ["%.18e", "%g", "%.3f"])
def test_common_matrices_get_no_warning(outcore, form):
    rng, steps = np.random.default_rng(0), np.arange(1, 13)
    for a in (
        rng.standard_normal((12, 12)),
        rng.integers(0, 3, (12, 12)),
        np.eye(12),
        np.minimum.outer(steps, steps),
        np.outer(steps, steps),
        abs(np.subtract.outer(steps, steps)),
        1 / np.add.outer(steps, steps - 1),
    ):
        np.savetxt(outcore.folder / "a.txt", a, form)
        assert read(outcore, "a.txt")[1] == []


def test_a_doubt_far_down_has_its_line(outcore):
    lines = [f"item{i},0.5,1.5" for i in range(60000)]
    lines[54321] = "#7,0.5,1.5"
    (warning,) = read(outcore, write(outcore, "\n".join(lines)), "--host-memory", "1MiB")[1]
    assert "line 54322:" in warning


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("1,2\n#SPILL!,2\n3,4\n", [], "#SPILL! on line 2"),
        (ROWS + ",\n", ["--skip-empty=no"], "an empty row on line 4"),
        ("1.5,2,\n3,4,\n", ["--skip-empty=no"], "an empty last column"),
        ("#1,2,3\n#2,4,5\n", [], "--comments no"),
    ],
)
def test_what_cannot_be_a_matrix_is_refused(outcore, text, options, cause):
    assert cause in outcore.refusal(3, "convert", write(outcore, text), *options, "-o", "b.npy")


def test_info_and_batches_warn_too(outcore):
    write(outcore, "1990,1991\n" + ROWS)
    assert "--header yes" in outcore("info", "a.csv").stderr
    assert outcore("info", "a.csv", "--header=yes").stderr == ""
    job = '[[job]]\ncommand = "gram"\ninputs = ["a.csv"]\n'
    done = outcore("run", write(outcore, f"{job}{job}header = true\n", "jobs.toml"), "--report", "r.json")
    (line,) = done.stderr.splitlines()
    assert line.startswith("outcore: warning: jobs.toml:1")
    assert "header=yes" in line
    first, second = json.loads((outcore.folder / "r.json").read_text())["jobs"]
    assert line.endswith(first["warnings"][0])
    assert "warnings" not in second


def test_the_parts_of_a_sparse_matrix_are_not_taken_for_it(outcore):
    a = scipy.sparse.csr_array(np.eye(6))
    np.savez(outcore.folder / "a.npz", data=a.data, indices=a.indices, indptr=a.indptr, shape=a.shape)
    assert "scipy.sparse.save_npz" in outcore.refusal(3, "info", "a.npz")
    assert read(outcore, "a.npz:shape") == ([6, 6], [])


def test_an_array_beside_one_that_cannot_be_read(outcore):
    sparse = scipy.sparse.csr_array(np.eye(3))
    np.savez(outcore.folder / "pickled.npz", K=sparse, y=np.ones(3))
    safetensors.numpy.save_file(
        {"stack": np.ones((2, 2, 2)), "y": np.ones(3)}, outcore.folder / "stack.safetensors"
    )
    with h5py.File(outcore.folder / "groups.h5", "w") as file:
        file.update({f"X/{part}": getattr(sparse, part) for part in ("data", "indices", "indptr")})
        file["y"] = np.ones(3)
    for name in ("pickled.npz", "stack.safetensors", "groups.h5"):
        vector, (warning,) = read(outcore, name)
        assert read(outcore, warning.split()[-1]) == (vector, []) == ([1, 1, 1], [])


def test_a_second_array_in_an_npy_file(outcore):
    with open(outcore.folder / "a.npy", "wb") as file:
        np.save(file, A)
        np.save(file, A)
    matrix, (warning,) = read(outcore, "a.npy")
    assert matrix == A
    assert "176 bytes after its array" in warning


@pytest.mark.parametrize("name", ["k.grm.bin", "k.grm.N.bin"])
def test_a_grm_must_match_its_ids(outcore, name):
    np.ones(10, "<f4").tofile(outcore.folder / name)
    for count, cause in [(5, "lacks a part"), (3, "The list is truncated")]:
        write(outcore, "f\t1\n" * count, "k.grm.id")
        message = outcore.refusal(3, "info", name)
        assert f"4 samples, but k.grm.id lists {count}" in message
        assert cause in message
    for ids in ("f\t1\n" * 4, "#FID\tIID\r\n" + "f\t1\r\n" * 4 + "\r\n", "#7\t1\n" * 3 + "f 1"):
        write(outcore, ids, "k.grm.id")
        assert read(outcore, name) == (np.ones((4, 4)).tolist(), [])


def test_a_name_after_a_file_that_takes_none(outcore):
    for name in (outcore.save("a.npy", A), write(outcore, ROWS)):
        assert f"{name} holds a single matrix" in outcore.refusal(3, "info", f"{name}:K")
    assert "no known format" in outcore.refusal(3, "info", write(outcore, "", "a.h5ad") + ":X")
    assert "Pass b.npy alone" in outcore.refusal(2, "convert", "a.npy", "-o", "b.npy:K")
    assert "No such file" in outcore.refusal(3, "info", "absent.npz:K")


def test_hdf5_of_a_later_version_is_not_called_damaged(outcore):
    with h5py.File(outcore.folder / "a.h5", "w") as file:
        file["a"] = A
    content = (outcore.folder / "a.h5").read_bytes()
    # The first byte of a datatype has its version and its class. No library knows version 9 yet.
    float64 = bytes.fromhex("11203f0008000000")
    assert content.count(float64) == 1
    (outcore.folder / "a.h5").write_bytes(content.replace(float64, b"\x91" + float64[1:]))
    for name in ("a.h5", "a.h5:/a"):
        assert "newer format" in outcore.refusal(3, "info", name)
