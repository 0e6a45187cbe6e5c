"""Delimited text and Matrix Market, against the programs that write them."""

import io

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

A = np.array([[1.5, -2, 300], [4, 0.25, -6.125]])
CLEAN = "1.5,-2,300\n4,0.25,-6.125\n"
SPACED = CLEAN.replace(",", " ")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME_AS_CLEAN = {
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "   1.5   -2 \t 300  \n   4    .25  -6.125\n",
    "comma and space": CLEAN.replace(",", ", "),
    "bars": CLEAN.replace(",", " | "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": '"1,5",-2,300\n4,"0,25","-6,125"\n',
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF and Ctrl-Z": CLEAN.replace("\n", "\r\r\n") + "\x1a",
    "UTF-16": ("é\tb\tc\n" + CLEAN.replace(",", "\t")).encode("utf-16"),
    "Latin-1": ("Größe,b,c\n" + CLEAN).encode("latin-1"),
    "blank lines and comments": "\n# j, i\n% 1,2\n1.5,-2,300 # in J\n  \n// 7,8,9\n4,0.25,-6.125\n\n",
    "title": "Covariance of run 12, scaled\n\n" + CLEAN,
    "title as wide as a header": "My matrix\n" + SPACED,
    "title and header": "Run 3\nx y z\n" + SPACED,
    "spreadsheet": "sep=;\nResults;;\n;;\na;b;c\n" + GERMAN + ";;\n;;\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "labels with spaces": "Sample 1\t1.5\t-2\t300\nSample 2\t4\t0.25\t-6.125\n",
    "quoted labels": 'name,"a,b",c,d\n"Raj, ""J""",1.5,-2,300\n"Li",4,0.25,-6.125\n',
    "dates": "day,a,b,c\n2024-01-01,1.5,-2,300\n2024-01-02,4,0.25,-6.125\n",
    "all quoted": '"1.5","-2","300"\n"4","0.25","-6.125"\n',
    "pandas": pd.DataFrame(A).to_csv(),
    "pandas with spaces": pd.DataFrame(A).to_csv(sep=" "),
    "pandas in German": pd.DataFrame(A).to_csv(sep=";", decimal=","),
    "pandas with identifiers": pd.DataFrame(A, index=[17, 5], columns=[2019, 2021, 2023]).to_csv(sep="\t"),
    "pandas with names": pd.DataFrame(A, index=["NA", "b"], columns=list("xyz")).to_csv(),
    "pandas printed": pd.DataFrame(A).to_string(),
    "R write.csv": '"","V1","V2","V3"\n"1",1.5,-2,300\n"2",4,0.25,-6.125\n',
    "R write.table": '"V1" "V2" "V3"\n"1" 1.5 -2 300\n"2" 4 0.25 -6.125\n',
    "R without quotes": "V1 V2 V3\n1 1.5 -2 300\n2 4 0.25 -6.125\n",
    "R with numeric names": '"7","8","9"\n' + CLEAN,
    "R printed": "     [,1]  [,2]    [,3]\n[1,]  1.5 -2.00 300.000\n[2,]  4.0  0.25  -6.125\n",
    "Fortran": " 1.5D+00 -0.2d1 +3.0E+02\n 0.4+001 2.5D-01 -6125.-003\n",
    "typeset": CLEAN.replace("-", "\u2212"),
}


def write(outcore, name, content):
    (outcore.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(outcore, name, content, *options):
    return outcore.result("convert", write(outcore, name, content), *options)


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_text_as_people_save_it(outcore, form):
    np.testing.assert_array_equal(read(outcore, "A.CSV", SAME_AS_CLEAN[form]), A, strict=True)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]]),
        (",0,1\n0,5,6\n1,7,8\n", [[5, 6], [7, 8]]),
        ("t,y\n1,0.5\n2,0.7\n", [[1, 0.5], [2, 0.7]]),
        ("1,5;2\n3;4\n", [[1.5, 2], [3, 4]]),
        ("Stiffness, scaled\n4,1,2\n1,3,0\n2,0,5\n", [[4, 1, 2], [1, 3, 0], [2, 0, 5]]),
        ("a,b\n17,0.5,1.5\n4,2.5,3.5\n", [[0.5, 1.5], [2.5, 3.5]]),
        ("y\n1\n2.5\n", [1, 2.5]),
        ('"x"\n"1" 0.5\n"2" 3\n', [0.5, 3]),
        (",0\n0,0.5\n1,3\n", [0.5, 3]),
        ("7", [[7]]),
        ("inf,nan\n-Infinity,1e-400\n", [[np.inf, np.nan], [-np.inf, 0]]),
        ("1,2\n (1e1-2j),1.5+200i\n1.0 - 2.0im,-3j\n", [[1, 2], [10 - 2j, 1.5 + 200j], [1 - 2j, -3j]]),
    ],
)
def test_small_texts(outcore, content, expected):
    np.testing.assert_array_equal(read(outcore, "a.txt", content), np.array(expected) + 0.0, strict=True)


@pytest.mark.parametrize(
    ("content", "doubt", "option", "expected"),
    [
        ("0,1\n0.5,2.0\n", "line 1", "--header=yes", [[0.5, 2]]),
        ("0,1\n0.5,2.0\n", "column labels", "--header=no", [[0, 1], [0.5, 2]]),
        (",7,9\n4,5,6\n8,2,3\n", "first cell is empty", "--header=yes", [[5, 6], [2, 3]]),
        ("id,a\n7,0.5\n", "'id'", "--row-labels=yes", [[0.5]]),
        ("My title\n7 2 3\n", "a title, or a header", "--row-labels=no", [[7, 2, 3]]),
        ("1,5\n2,05\n", "line 2", "--decimal=comma", [1.5, 2.05]),
        ("1,5\n2,05\n", "decimal comma", "--delimiter=comma", [[1, 5], [2, 5]]),
        ("1,234\t5\n", "thousands", "--decimal=comma", [[1.234, 5]]),
        ("1,2,3\nX,4,5\n", "'X' on line 2", "--row-labels=yes", [[2, 3], [4, 5]]),
        ("1 3\n7 8 9\n", "2 cells on line 1, but 3 on line 2", "--skip-lines=1", [[7, 8, 9]]),
        ("1:2\n", "line 1", "--delimiter=colon", [[1, 2]]),
    ],
)
def test_an_option_settles_a_doubt(outcore, content, doubt, option, expected):
    message = outcore.refusal(3, "convert", write(outcore, "a.csv", content), "-o", "b.npy")
    assert doubt in message
    assert option.split("=")[0] in message
    np.testing.assert_array_equal(outcore.result("convert", "a.csv", option), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2,3\n\n4,,6\n", "an empty cell on line 3 (row 1, column 1)"),
        ("1\t\t3\n4\t5\t6\n", "an empty cell on line 1"),
        (",0.5,0\n0.5,1,0\n0,0,1\n", "line 1: its first cell is empty"),
        ("1,2,\n4,5,6\n", "an empty cell on line 1"),
        ("a,b,c\n1,2,\n4,5,\n", "an empty cell on line 2"),
        (",a,b\nx,,\ny,1,2\n", "an empty cell on line 2"),
        ("1,2\n,\n3,4\n", "only empty cells on line 2"),
        ("a,b\n,\n3,4\n", "only empty cells on line 2"),
        ("NA NA\n1 2\n", "missing value NA on line 1"),
        ("1,2\n#N/A,4\n", "missing value #N/A on line 2"),
        ("1,x,3\n4,5,6\n", "'x' on line 1"),
        ("1.2x\n3\n", "'1.2x' on line 1"),
        ("1,2\n3\n4\n", "line 1"),
        ("1,2\n(3),4\n", "'(3)' on line 2"),
        ("1.234,5;2,5\n", "thousands"),
        ("1,2\n3,4\nTotal\n", "line 3"),
        ("", "empty"),
        ("a,b\n", "no row of numbers"),
        (b"PK\3\4\0\0", "not text"),
    ],
)
def test_bad_text_names_the_line_and_the_cause(outcore, content, cause):
    assert cause in outcore.refusal(3, "convert", write(outcore, "a.csv", content), "-o", "b.npy")


@pytest.mark.parametrize("shape", [(900, 400), (3, 150000)])
def test_text_of_many_segments(outcore, shape):
    a = np.random.default_rng(0).standard_normal(shape)
    lines = [",".join(map(repr, row)) for row in a.tolist()]
    for budget in ("1MiB", "1GiB"):
        copy = read(outcore, "a.csv", "\r\n#\r\n".join(lines), "--host-memory", budget)
        np.testing.assert_array_equal(copy, a)
    lines[-2:] = [line + "x" for line in lines[-2:]]
    message = outcore.refusal(3, "gram", write(outcore, "a.csv", "\n#\n".join(lines)), "--rows")
    assert f"line {2 * len(lines) - 3} (row {len(lines) - 2}, column {shape[1] - 1})" in message


def test_a_line_past_the_limit(outcore):
    assert "limit of 64.00 MiB" in outcore.refusal(3, "info", write(outcore, "a.csv", b"1," * (2**25 + 1)))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_written_text_is_exact(outcore, dtype):
    a = np.frombuffer(np.random.default_rng(0).bytes(70 * 41 * np.dtype(dtype).itemsize), dtype).reshape(
        70, 41
    )
    a = np.where(np.isfinite(a), a, 0)
    a[0] = np.arange(41)
    wide = a.astype(np.promote_types(dtype, "f8"))
    for name, delimiter in [("a.csv", ","), ("a.tsv", "\t"), ("a.txt", " "), ("a.mtx", None)]:
        outcore(
            "convert",
            outcore.save("a.npy", a),
            "-o",
            name,
            "--tile",
            16,
            "--host-memory",
            "256KiB",
            "--verify",
        )
        path = outcore.folder / name
        theirs = np.loadtxt(path, wide.dtype, delimiter=delimiter) if delimiter else scipy.io.mmread(path)
        np.testing.assert_array_equal(theirs, wide, strict=True)
        np.testing.assert_array_equal(outcore.result("convert", name), wide, strict=True)


def test_written_special_values(outcore):
    a = np.array([complex(-0.0, np.inf), complex(np.nan, -np.nan), complex(5e-324, -0.0)])
    outcore("convert", outcore.save("a.npy", a), "-o", "a.csv")
    assert (outcore.folder / "a.csv").read_text() == "-0.0+infj\nnan+nanj\n5e-324-0.0j\n"
    np.testing.assert_array_equal(outcore.result("convert", "a.csv").view("f8"), a.view("f8"))


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
@pytest.mark.parametrize("field", ["real", "integer", "complex", "pattern"])
def test_every_matrix_market_field_and_symmetry(outcore, field, symmetry):
    x, y = np.random.default_rng(0).integers(-3, 4, (2, 37, 37))
    a = {"real": x / 8, "integer": x, "complex": x + 0.5j * y, "pattern": x > 0}[field]
    lower = np.tril(a, -1) * 1
    a = {
        "general": a[:, :29] * 1,
        "symmetric": np.tril(a) + lower.T,
        "skew-symmetric": lower - lower.T,
        "hermitian": lower + lower.conj().T + np.diag(np.diag(a).real),
    }[symmetry]
    for stored in [scipy.sparse.coo_array(a)] + ([] if field == "pattern" else [a]):
        text = io.BytesIO()
        scipy.io.mmwrite(text, stored, field=field, symmetry=symmetry)
        copy = read(outcore, "a.mtx", text.getvalue(), "--tile", 8, "--host-memory", "256KiB")
        np.testing.assert_array_equal(copy, a)


def test_matrix_market_duplicates_in_any_order(outcore):
    rng = np.random.default_rng(0)
    rows, cols = np.sort(rng.integers(0, 300, (2, 20000)), axis=0)
    upper = np.zeros((300, 300))
    np.add.at(upper, (rows, cols), values := rng.standard_normal(20000))
    lines = [
        f"{i + 1} {j + 1} {value:.17E}".replace("E", "D")
        for i, j, value in zip(rows, cols, values, strict=True)
    ]
    text = "\r\n".join(["\ufeff%%MatrixMarket Matrix Coordinate Real Symmetric", "300 300 20000", *lines])
    copy = read(outcore, "a.MTX", text, "--host-memory", "256KiB")
    np.testing.assert_array_equal(copy, upper + np.triu(upper, 1).T)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("array real general\n2 2\n1.0\n2.0\n3.0\n", "truncated: line 2 announces 4 entries, and 3"),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "too long"),
        ("coordinate real general\n2 2 1\n0 1 1\n", "line 3: its row must be a whole number from 1 to 2"),
        ("coordinate real general\n2 2 1\n1 3 1\n", "line 3: its column"),
        ("coordinate real general\n2 2 1\n1 1 1 2\n", "one value"),
        ("coordinate complex general\n2 2 1\n1 1 1\n", "imaginary part"),
        ("coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "both triangles"),
        ("coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "zeros on its diagonal"),
        ("array real general\n1 1\nNA\n", "line 3: 'NA' is not a number"),
        ("array real symmetric\n2 3\n", "square"),
        ("array real general\n99999999 99999999\n", "cannot hold"),
        ("coordinate real general\n9999999999 2 0\n", "too large"),
        ("array real general\n2 -2\n", "rows and columns"),
        ("array pattern general\n1 1\n", "coordinate format"),
        ("array quaternion general\n", "line 1: expected pattern or"),
        ("array real general\n%\n", "no line of sizes"),
    ],
)
def test_bad_matrix_market(outcore, content, cause):
    name = write(outcore, "a.mtx", "%%MatrixMarket matrix " + content)
    assert cause in outcore.refusal(3, "convert", name, "-o", "b.npy")


def test_public_matrix_market_files(outcore, public_data):
    paths = sorted(public_data.glob("mtx*/*.mtx"))
    assert paths
    for path in paths:
        # SciPy takes no comment among the entries.
        banner, *lines = path.read_text().splitlines()
        theirs = scipy.io.mmread(
            io.StringIO("\n".join([banner, *(x for x in lines if x and x[0] != "%"), ""]))
        )
        np.testing.assert_array_equal(
            outcore.result("convert", path), scipy.sparse.coo_array(theirs).toarray()
        )
