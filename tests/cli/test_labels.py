"""--labels carries the names of rows from an input to the text outputs."""

import csv

import numpy as np
import pandas as pd
import pytest

NAMES = ["ann", "bo", "cy", "di"]
SPD = np.eye(4) * 4 + 0.5
TALL = np.random.default_rng(0).standard_normal((4, 2))


def save(outcore, name, values, rows=NAMES, columns=None, **options):
    pd.DataFrame(values, rows, columns or [f"c{j}" for j in range(values.shape[1])]).to_csv(
        outcore.folder / name, **options
    )
    return name


def cells(outcore, name, delimiter=","):
    with open(outcore.folder / name, newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("convert x.csv -o", NAMES),
        ("cholesky k.csv -o", NAMES),
        ("inverse k.csv -o", NAMES),
        ("inverse k.csv --assume spd --diagonal -o", NAMES),
        ("inverse k.csv --assume lower --triangle lower -o", NAMES),
        ("power k.csv --exponent 0.5 -o", NAMES),
        ("kernel x.csv -o", NAMES),
        ("solve k.csv gen:random:4x2 --jitter 1 -o", NAMES),
        ("solve gen:spd:4 x.csv --assume spd -o", NAMES),
        ("gemm x.csv gen:random:2x3 -o", NAMES),
        ("gemm x.csv gen:random:4x3 --op-a t -o", ["c0", "c1"]),
        ("gram x.csv --rows --center -o", NAMES),
        ("gram x.csv -o", ["c0", "c1"]),
        ("eigh k.csv --vectors", NAMES),
        ("eigh k.csv --interval 5:9 --vectors", NAMES),
        ("svd x.csv --standardize --u", NAMES),
        ("qr x.csv --q", NAMES),
        ("lstsq x.csv gen:random:4x1 -o", ["c0", "c1"]),
        ("pinv x.csv -o", ["c0", "c1"]),
    ],
)
def test_each_result_gets_the_labels_of_what_its_rows_stand_for(outcore, job, expected):
    save(outcore, "k.csv", SPD)
    save(outcore, "x.csv", TALL)
    outcore(*job.split(), "plain.csv")
    assert outcore(*job.split(), "labelled.csv", "--labels").stderr == ""
    assert cells(outcore, "labelled.csv") == [
        [name, *row] for name, row in zip(expected, cells(outcore, "plain.csv"), strict=True)
    ]


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("eigh k.csv -o", "no labels for"),
        ("lu k.csv -o", "no labels for"),
        ("convert gen:spd:4 -o", "no labels for"),
        ("eigh k.csv --vectors v.npy -o", "goes to a .csv"),
    ],
)
def test_a_result_whose_rows_are_not_the_inputs_gets_none(outcore, job, cause):
    save(outcore, "k.csv", SPD)
    assert cause in outcore(*job.split(), "out.csv", "--labels").stderr
    assert len(np.loadtxt(outcore.folder / "out.csv", delimiter=",")) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("output", "delimiter"), [("b.csv", ","), ("b.tsv", "\t"), ("b.txt", " ")])
def test_labels_stay_text(outcore, encoding, output, delimiter):
    formulas = ["=1+2", "+A1", "-A1", "@SUM(A1)"]
    others = ["007", "1e5", "a,b", 'say "hi"', "two words", "Zoë 😀", "#7", "NA"]
    values = np.arange(24).reshape(12, 2) + 0.5
    save(outcore, "a.csv", values, formulas + others, encoding=encoding, quoting=csv.QUOTE_NONNUMERIC)
    outcore("convert", "a.csv", "-o", output, "--labels")
    assert [row[0] for row in cells(outcore, output, delimiter)] == ["'" + text for text in formulas] + others
    outcore("convert", output, "-o", "again" + output, "--labels")
    assert outcore.files()["again" + output] == outcore.files()[output]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("width", [2, 150])
def test_line_breaks_in_the_header_and_in_the_first_label_are_spaces(outcore, width, line_end):
    values = np.random.default_rng(0).standard_normal((4, width))
    for name, space in {"broken.csv": "\n", "clean.csv": " "}.items():
        columns = [f"mass {j},{space}in kg{space}2019" for j in range(width)]
        save(outcore, name, values, [f"ann{space}lee", *NAMES[1:]], columns, lineterminator=line_end)
    for command in ("convert", "gram"):
        broken, clean = (
            outcore(command, name, "--labels", "-o", "-", "--quiet") for name in ("broken.csv", "clean.csv")
        )
        assert (broken.stdout, broken.stderr) == (clean.stdout, "")


@pytest.mark.parametrize("labels", [["ann", "bo\nlee", "cy", "di"], ["ann\nlee, jr", *NAMES[1:]]])
def test_a_line_break_that_parts_a_row_is_named(outcore, labels):
    assert "remove the line break" in outcore.refusal(3, "qr", save(outcore, "a.csv", TALL, labels))


@pytest.mark.parametrize("top", ['"a title', 'id,x,"y', '12" pipes'])
def test_a_stray_quote_swallows_no_row(outcore, top):
    (outcore.folder / "a.csv").write_text(f'{top}\nann,1.5,2\n3" pipe,3,4\n4" pipe,5,6\n')
    np.testing.assert_array_equal(outcore.result("convert", "a.csv"), [[1.5, 2], [3, 4], [5, 6]])


@pytest.mark.parametrize("row", ['ann 1.5 2\n3" 3 4', '"ann" 1.5 2\n3" 3 4', 'ann,1.5,2,\n3",3,4,'])
def test_a_stray_quote_swallows_no_row_of_another_dialect(outcore, row):
    (outcore.folder / "a.csv").write_text(f'"a title\n{row}\n')
    np.testing.assert_array_equal(outcore.result("convert", "a.csv"), [[1.5, 2], [3, 4]])


def test_many_rows_in_little_memory(outcore):
    values = np.random.default_rng(0).standard_normal((30_000, 3))
    names = [f"row{i}" for i in range(len(values))]
    outcore(
        "convert", save(outcore, "a.csv.gz", values, names), "-o", "b.csv", "--labels", "--host-memory=1MiB"
    )
    found = pd.read_csv(outcore.folder / "b.csv", header=None, index_col=0, float_precision="round_trip")
    assert list(found.index) == names
    np.testing.assert_array_equal(found, values)


def test_labels_pass_through_the_results_of_a_batch(outcore):
    save(outcore, "x.csv", TALL)
    (outcore.folder / "jobs.toml").write_text("""
        [[job]]
        name = "k"
        command = "gram"
        inputs = ["x.csv"]
        rows = true
        [[job]]
        command = "eigh"
        inputs = ["@k"]
        vectors = "v.csv"
        labels = true
    """)
    outcore("run", "jobs.toml")
    assert [row[0] for row in cells(outcore, "v.csv")] == NAMES
