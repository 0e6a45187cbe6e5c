"""Compressed text, the standard streams, and the formats that are refused by name."""

import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.io
from hazards import on_tmpfs

A = np.random.default_rng(0).standard_normal((300, 40))


def zstd(data, *options):
    return subprocess.run(["zstd", "-c", *options], input=data, capture_output=True, check=True).stdout


PACK = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}
UNPACK = {
    "gz": gzip.decompress,
    "bz2": bz2.decompress,
    "xz": lzma.decompress,
    "zst": lambda data: zstd(data, "-d"),
}


def text_of(extension):
    file = io.BytesIO()
    if extension == "mtx":
        scipy.io.mmwrite(file, A, precision=17)
    else:
        np.savetxt(file, A, delimiter={"csv": ",", "tsv": "\t", "txt": " "}[extension])
    return file.getvalue()


def write(outcore, name, data):
    (outcore.folder / name).write_bytes(data)
    return name


def piped(outcore, data, *arguments, status=0):
    done = subprocess.run(
        [outcore.binary, *map(str, arguments)],
        input=data,
        cwd=outcore.folder,
        capture_output=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize("suffix", PACK)
@pytest.mark.parametrize("extension", ["csv", "mtx"])
def test_compressed_text_is_read_and_written(outcore, suffix, extension):
    name = write(outcore, f"a.{extension}.{suffix}", PACK[suffix](text_of(extension)))
    np.testing.assert_array_equal(outcore.result("convert", name, "--host-memory=1MiB"), A)
    for output in (f"b.{extension}.{suffix}", f"b.{extension}"):
        outcore("convert", name, "-o", output)
    files = outcore.files()
    assert UNPACK[suffix](files[f"b.{extension}.{suffix}"]) == files[f"b.{extension}"]


@pytest.mark.parametrize("suffix", PACK)
def test_the_contents_decide_and_streams_may_be_joined(outcore, suffix):
    text, pack = text_of("csv"), PACK[suffix]
    for name, data in {
        "unpacked.csv." + suffix: text,
        "packed.csv": pack(text),
        "bare." + suffix.upper(): pack(text_of("mtx")),
        "joined.csv." + suffix: pack(text[:1001]) + pack(text[1001:]),
        "wide.csv." + suffix: pack(text.decode().encode("utf-16")),
    }.items():
        np.testing.assert_array_equal(outcore.result("convert", write(outcore, name, data)), A, name)


@pytest.mark.parametrize("suffix", PACK)
def test_a_truncated_or_damaged_stream_is_refused(outcore, suffix):
    whole = PACK[suffix](text_of("csv"))
    flipped = [
        whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in (len(whole) // 2, len(whole) - 3)
    ]
    for data in (whole[:20], whole[: len(whole) // 2], whole[:-5], whole[:-1], *flipped):
        name = write(outcore, "a.csv." + suffix, data)
        assert "truncated or damaged" in outcore.refusal(3, "convert", name, "-o", "b.npy"), len(data)
    assert "is empty" in outcore.refusal(3, "info", write(outcore, "a.mtx." + suffix, PACK[suffix](b"")))


def test_text_that_expands_past_the_disk(outcore):
    name = write(outcore, "a.csv.gz", gzip.compress(b"0,0,0,0\n" * 2**20) * 8)
    small_disk = on_tmpfs(outcore, "disk", "size=20m")
    assert "no space to unpack a.csv.gz" in outcore.refusal(
        5, "convert", name, "--scratch=disk", launcher=small_disk
    )


def test_a_bomb_is_refused_from_its_start(outcore):
    name = write(outcore, "a.csv.zst", zstd(b"0,0,0,0\n" * 2**23) * 2000)
    disk = on_tmpfs(outcore, "disk", "size=1g")
    assert "it expands to about" in outcore.refusal(5, "convert", name, "--scratch=disk", launcher=disk)


@pytest.mark.parametrize("extension", ["csv", "tsv", "txt", "mtx"])
def test_the_standard_streams(outcore, extension):
    for data in (text_of(extension), gzip.compress(text_of(extension))):
        done = piped(outcore, data, "gemm", "-", "-", "--op-a", "t", "-o", "-", "--verify")
        np.testing.assert_allclose(np.loadtxt(io.BytesIO(done.stdout), delimiter="\t"), A.T @ A, atol=1e-11)
        assert b"passed" in done.stderr
    assert outcore.files() == {}


def test_a_failure_prints_no_result(outcore):
    for data, status, cause in [(b"", 3, b"standard input has no numbers"), (b"1 2\n2 1\n", 4, b"definite")]:
        done = piped(outcore, data, "cholesky", "-", "-o", "-", status=status)
        assert done.stdout == b"" and cause in done.stderr
    assert "two results" in outcore.refusal(2, "eigh", "gen:spd:3", "-o", "-", "--vectors", "-")
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [outcore.binary, "convert", "gen:spd:3", "-o", "-"], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 5 and b"standard output" in done.stderr


def test_the_standard_output_with_a_checkpoint_and_on_ranks(outcore, mpirun):
    expected = "1.0\t0.0\n1.0\t1.0\n"
    assert outcore("cholesky", "gen:minij:2", "-o", "-", "--checkpoint", "saved").stdout == expected
    assert outcore("cholesky", "gen:minij:2", "-o", "-", launcher=mpirun(2)).stdout == expected
    assert (
        "cannot share the standard input"
        in outcore("cholesky", "-", launcher=mpirun(2), status=2, input="1").stderr
    )


def test_a_batch_has_no_standard_streams(outcore):
    for inputs, output in (("-", "a.npy"), ("gen:spd:3", "-")):
        job = f'[[job]]\ncommand = "convert"\ninputs = ["{inputs}"]\noutput = "{output}"\n'
        assert "cannot use -" in outcore.refusal(2, "run", write(outcore, "jobs.toml", job.encode()))


@pytest.mark.parametrize(
    ("name", "format_name", "tool"),
    [
        ("a.rds", "RDS", "Rscript"),
        ("a.parquet", "Parquet", "read_parquet"),
        ("a.pt", "PyTorch", "weights_only=True"),
        ("a.xlsx", "workbook", "soffice"),
        ("a.vcf.gz", "VCF", "plink2"),
        ("a.tar.gz", "tar archive", "tar -xf"),
        ("a.npy.gz", "only text", "gzip -dk"),
        ("a.nc", "classic", "nccopy"),
    ],
)
def test_a_foreign_format_is_named_with_its_conversion(outcore, name, format_name, tool):
    assert "No such file" in outcore.refusal(3, "info", name)
    message = outcore.refusal(3, "info", write(outcore, name, b"CDF\1"))
    assert format_name in message and tool in message and message.endswith(f" '{name}'\n")


def convert_as_suggested(outcore, name):
    command = outcore.refusal(3, "info", name).split("This command converts it: ")[1]
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    subprocess.run(command, shell=True, check=True, cwd=outcore.folder, env=os.environ | {"PATH": path})


@pytest.mark.parametrize(
    ("kind", "ids"), [("parquet", "index"), ("parquet", "column"), ("parquet", None), ("feather", "column")]
)
def test_the_suggested_command_keeps_a_tables_entries_and_ids(outcore, kind, ids):
    table = pd.DataFrame([[1, 2], [3, 4]], pd.Index(["ann", "bo"], name="id"), ["0", "1"])
    table = table if ids == "index" else table.reset_index(drop=ids is None)
    getattr(table, f"to_{kind}")(outcore.folder / f"a.{kind}")
    convert_as_suggested(outcore, f"a.{kind}")
    done = outcore("convert", f"a.{kind}.csv", "--labels", "-o", "-", "--quiet")
    first, second = ("ann", "bo") if ids else ('"0"', '"1"')
    assert (done.stdout, done.stderr) == (f"{first}\t1.0\t2.0\n{second}\t3.0\t4.0\n", "")


def test_the_suggested_command_works_for_any_name(outcore):
    name = "it's $(touch x) `a`; b.pkl"
    pd.DataFrame(A).to_pickle(outcore.folder / name)
    convert_as_suggested(outcore, name)
    assert outcore.files().keys() == {name, name + ".npy"}
    np.testing.assert_array_equal(outcore.result("convert", name + ".npy"), A)
