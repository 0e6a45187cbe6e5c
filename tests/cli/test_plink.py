"""PLINK's genotypes and relationship matrices, against NumPy and against plink2."""

import shutil
import subprocess

import numpy as np
import pytest

MISSING = -1


def write_cohort(outcore, counts, ids=None):
    samples, variants = counts.shape
    codes = np.pad(np.array([3, 2, 0, 1], np.uint8)[counts.T], ((0, 0), (0, -samples % 4)))
    packed = (codes.reshape(variants, -(-samples // 4), 4) << np.array([0, 2, 4, 6], np.uint8)).sum(
        2, np.uint8
    )
    (outcore.folder / "c.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    ids = ids or [f"f{i} s{i}" for i in range(samples)]
    (outcore.folder / "c.fam").write_text("".join(f"{sample} 0 0 0 -9\n" for sample in ids))
    (outcore.folder / "c.bim").write_text("".join(f"1\trs{j}\t0\t{j + 1}\tA\tC\n" for j in range(variants)))
    return "c.bed"


def populations(samples, variants, missing=0.02):
    random = np.random.default_rng(0)
    frequencies = np.clip(
        random.uniform(0.2, 0.8, variants) + random.normal(0, 0.12, (5, variants)), 0.05, 0.95
    )
    counts = random.binomial(2, frequencies[random.choice(5, samples, p=[0.4, 0.25, 0.2, 0.1, 0.05])])
    return np.where(random.random(counts.shape) < missing, MISSING, counts)


def with_constant_variants(counts):
    return np.hstack([counts, np.full((len(counts), 4), [0, 1, 2, MISSING])])


def imputed(counts):
    called = counts != MISSING
    return np.where(called, counts, (counts * called).sum(0) / np.maximum(called.sum(0), 1))


def standardized(counts):
    x = imputed(counts)
    p = x.mean(0) / 2
    return (x - 2 * p) / np.sqrt(np.where(p * (1 - p) > 0, 2 * p * (1 - p), 1))


def table(outcore, name):
    rows = [line.split() for line in (outcore.folder / name).read_text().splitlines() if line[0] != "#"]
    return np.array(rows)


@pytest.fixture
def plink2(outcore):
    if shutil.which("plink2") is None:
        pytest.skip("plink2 is not installed")
    command = ["plink2", "--bfile", "c", "--out", "p", "--threads", "1", "--memory", "1024"]
    return lambda options: subprocess.run(
        command + options.split(), cwd=outcore.folder, check=True, capture_output=True
    )


@pytest.mark.parametrize("samples", [1, 3, 4, 5, 31, 32, 33, 131])
def test_counts_and_their_centring(outcore, samples):
    counts = with_constant_variants(populations(samples, 21, 0.2))
    bed, x, z = write_cohort(outcore, counts), imputed(counts), standardized(counts)
    np.testing.assert_array_equal(outcore.result("convert", bed, "--tile=7"), x)
    for option, expected in (("--center", x - x.mean(0)), ("--standardize", z)):
        found = outcore.result("gram", bed, option, "--tile=13")
        np.testing.assert_allclose(found, expected.T @ expected, atol=1e-12)


@pytest.mark.parametrize("dtype", ["f32", "f64", "c64", "c128"])
@pytest.mark.parametrize(("shape", "tile"), [((203, 150), 37), ((150, 403), 64), ((1, 5), 32)])
def test_every_type_on_each_device(outcore, gpus, dtype, shape, tile):
    counts = with_constant_variants(populations(*shape))
    bed, z = write_cohort(outcore, counts), standardized(counts)
    options = "--standardize", "--dtype", dtype, "--tile", tile, "--gpus", gpus, "--verify"
    bound = (1e-5 if dtype in ("f32", "c64") else 1e-13) * np.linalg.norm(z, 2)
    assert np.abs(outcore.result("svd", bed, *options) - np.linalg.svdvals(z)).max() <= bound
    assert np.abs(outcore.result("gram", bed, "--rows", *options) - z @ z.T).max() <= bound * np.linalg.norm(
        z, 2
    )


@pytest.mark.parametrize("kind", ["simulated", "gpu"])
def test_two_bits_an_entry_cross_the_link(outcore, request, kind):
    if kind == "gpu":
        outcore.require_gpu()
    machine = request.getfixturevalue("simulate")(1000) if kind == "simulated" else {}
    counts = populations(1003, 1500)
    bed = write_cohort(outcore, counts)
    options = "--gpus=1", "--tile=250", "--gpu-memory=6MiB", "-o", "y.npy"
    report = outcore.report("gemm", bed, "gen:minij:1500x1", *options, **machine)
    np.testing.assert_allclose(np.load(outcore.folder / "y.npy")[:, 0], imputed(counts).sum(1), rtol=1e-13)
    assert report["tasks"]["gpu"] > 0 and report["bytes"]["to_gpu"] < counts.size * 8 / 16


@pytest.mark.parametrize("cards", [1, 3])
@pytest.mark.parametrize("method", ["krylov", "direct"])
def test_components_on_simulated_gpus(outcore, simulate, cards, method):
    counts = populations(131, 210)
    options = "--standardize", "--largest=3", "--method", method, "--tile=34", "--gpus", cards, "-o", "s.npy"
    outcore("svd", write_cohort(outcore, counts), *options, "--verify", **simulate(*[1000] * cards))
    np.testing.assert_allclose(
        np.load(outcore.folder / "s.npy"), np.linalg.svdvals(standardized(counts))[:3], rtol=1e-12
    )


def test_a_pca_in_little_memory_and_one_on_ranks(outcore, gpus, mpirun):
    counts = populations(900, 1500)
    u, s, _ = np.linalg.svd(standardized(counts), full_matrices=False)
    job = "svd", write_cohort(outcore, counts), "--standardize", "--largest=4", "--method=krylov", "--labels"
    budgets = ("--gpu-memory=8MiB", "--host-memory=10MiB") if gpus else ("--host-memory=3MiB",)
    report = outcore.report(*job, "--u", "one.tsv", "-o", "s.npy", "--gpus", gpus, *budgets)
    assert report["peak"]["gpu" if gpus else "host"] < counts.size * 8
    np.testing.assert_allclose(np.load(outcore.folder / "s.npy"), s[:4], rtol=1e-12)
    outcore(*job, "--u", "two.tsv", "--tile=200", "--gpus=0", launcher=mpirun(2))
    for found in (table(outcore, "one.tsv"), table(outcore, "two.tsv")):
        assert list(found[:, 0]) == [f"s{i}" for i in range(900)]
        np.testing.assert_allclose(np.abs(found[:, 1:].astype(float).T @ u[:, :4]), np.eye(4), atol=1e-9)


def test_the_pca_and_the_relationships_agree_with_plink2(outcore, plink2):
    bed = write_cohort(outcore, populations(203, 900))
    plink2("--pca 4 meanimpute --make-rel meanimpute square bin")
    values = outcore.result("svd", bed, "--standardize", "--largest=4", "--u", "pcs.tsv", "--labels")
    np.testing.assert_allclose(values**2 / 900, np.loadtxt(outcore.folder / "p.eigenval"), rtol=1e-5)
    ours, theirs = table(outcore, "pcs.tsv"), table(outcore, "p.eigenvec")
    assert list(ours[:, 0]) == list(theirs[:, 1])
    np.testing.assert_allclose(
        np.abs(ours[:, 1:].astype(float)), np.abs(theirs[:, 2:].astype(float)), atol=1e-5
    )
    relationships = outcore.result("gram", bed, "--rows", "--standardize", "--alpha", 1 / 900)
    np.testing.assert_allclose(relationships, outcore.result("convert", "p.rel.bin"), atol=1e-12)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        *((f"--make-rel {shape}", "p.rel") for shape in ("triangle", "square", "square0")),
        *(
            (f"--make-rel {shape} {kind}", "p.rel.bin")
            for shape in ("triangle", "square", "square0")
            for kind in ("bin", "bin4")
        ),
        ("--make-rel zs", "p.rel.zst"),
        ("--make-grm-list", "p.grm"),
        ("--make-grm-list zs", "p.grm.zst"),
        ("--make-grm-bin", "p.grm.bin"),
    ],
)
def test_every_relationship_file_of_plink2(outcore, plink2, options, name):
    counts = populations(61, 300, missing=0)
    write_cohort(outcore, counts)
    plink2(options)
    assert outcore("convert", name, "-o", "k.tsv", "--labels", "--tile=16").stderr == ""
    found, z = table(outcore, "k.tsv"), standardized(counts)
    assert list(found[:, 0]) == [f"s{i}" for i in range(61)]
    np.testing.assert_allclose(found[:, 1:].astype(float), z @ z.T / 300, atol=1e-5)
    whole = (outcore.folder / name).read_bytes()
    (outcore.folder / name).write_bytes(whole[: len(whole) * 2 // 3])
    assert "truncated" in outcore.refusal(3, "convert", name, "-o", "k.npy")


def test_the_public_files(outcore, public_data):
    folder = public_data / "plink"
    found = outcore.result("convert", folder / "data.bed")
    assert found.shape == (3, 10)
    np.testing.assert_array_equal(found[:, :4].T, [[0, 0, 1], [0, 1, 0], [0, 0, 0], [1, 1, 1]])
    for names in (("plink.rel", "plink.grm.gz"), ("plink2.rel.bin", "plink2.rel.zst", "plink2.grm")):
        first, *others = (outcore.result("convert", folder / name) for name in names)
        assert first.shape == (10, 10) and (first == first.T).all()
        for other in others:
            np.testing.assert_allclose(other, first, atol=1e-5)
    listed = np.loadtxt(folder / "plink.grm.gz")[:, 3]
    np.testing.assert_array_equal(
        outcore.result("convert", folder / "plink.grm.gz")[np.tril_indices(10)], listed
    )


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("c.bed", lambda data: data[:-1], "It is truncated"),
        ("c.bed", lambda data: data[:2], "truncated"),
        ("c.bed", lambda data: b"chr1\t100\t200\n", "genome intervals"),
        ("c.bed", lambda data: data[:2] + b"\0" + data[3:], "by samples"),
        ("c.bim", lambda data: data[: data.index(b"1\trs5")], ".bim file seems to lack lines"),
        ("c.fam", lambda data: data * 2, "20 samples of c.fam"),
        ("c.fam", None, "c.fam, which lists its samples, is missing"),
        ("c.bim", None, "c.bim, which lists its variants, is missing"),
    ],
)
def test_files_that_do_not_belong_together(outcore, name, change, cause):
    write_cohort(outcore, populations(10, 8))
    path = outcore.folder / name
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    assert cause in outcore.refusal(3, "svd", "c.bed", "-o", "s.npy")


def test_a_sample_list_that_lacks_a_line_within_the_last_byte(outcore):
    write_cohort(outcore, populations(10, 30))
    fam = outcore.folder / "c.fam"
    lines = fam.read_text().splitlines()
    fam.write_text("\ufeff" + "\r\n".join(lines) + "\r\n\r\n")
    assert outcore("convert", "c.bed").stderr == ""
    fam.write_text("\n".join(lines[1:]))
    assert "more than the 9 samples" in outcore("convert", "c.bed").stderr


def test_options_for_other_inputs_leave_plinks_files_alone(outcore):
    counts = populations(3, 2, missing=0)
    (outcore.folder / "b.csv").write_text("1;0\n0;1\n")
    (outcore.folder / "k.rel").write_text("2\n1\t3\n")
    np.eye(2).tofile(outcore.folder / "b.bin")
    for name, expected in ((write_cohort(outcore, counts), counts), ("k.rel", [[2, 1], [1, 3]])):
        for other in (("b.csv", "--delimiter=semicolon"), ("b.bin", "--raw-shape=2x2")):
            np.testing.assert_array_equal(outcore.result("gemm", name, *other), expected)


def test_options_still_name_the_format_of_such_a_file(outcore):
    a = np.array([[1.0, 0], [3, 4]])
    outcore("convert", outcore.save("a.npy", a), "-o", "a.rel.bin")
    np.savetxt(outcore.folder / "a.grm", a)
    for reading in (("a.rel.bin:2x2",), ("a.rel.bin", "--raw-shape=2x2"), ("a.grm", "--delimiter=space")):
        np.testing.assert_array_equal(outcore.result("convert", *reading), a)


def test_variants_and_samples_that_share_an_id(outcore):
    write_cohort(outcore, populations(3, 2), ["a 1", "a 2", "b 1"])
    assert [
        line.split()[0] for line in outcore("convert", "c.bed", "-o", "-", "--labels").stdout.splitlines()
    ] == ["a_1", "a_2", "b_1"]
    outcore("gram", "c.bed", "-o", "ld.tsv", "--labels")
    assert list(table(outcore, "ld.tsv")[:, 0]) == ["rs0", "rs1"]


def test_a_grm_is_written_with_its_ids(outcore, mpirun):
    counts = populations(70, 90)
    z = standardized(counts)
    job = "gram", write_cohort(outcore, counts), "--rows", "--standardize", "--tile=16", "--verify"
    for launcher in ((), mpirun(2)):
        outcore(*job, "-o", "k.grm.bin", launcher=launcher)
        np.testing.assert_allclose(
            np.fromfile(outcore.folder / "k.grm.bin", "<f4"), (z @ z.T)[np.tril_indices(70)], rtol=1e-7
        )
        assert outcore.files()["k.grm.id"].decode() == "".join(f"f{i}\ts{i}\n" for i in range(70))
    outcore("convert", "k.grm.bin", "-o", "copy.grm.bin", "--tile=9")
    assert all(
        outcore.files()[f"copy.grm.{part}"] == outcore.files()[f"k.grm.{part}"] for part in ("bin", "id")
    )


def test_a_grm_of_a_matrix_without_ids_or_symmetry(outcore):
    assert "numbers them from 1" in outcore("convert", "gen:spd:2", "-o", "k.grm.bin").stderr
    assert outcore.files()["k.grm.id"] == b"1\t1\n2\t2\n"
    (outcore.folder / "k.grm.id").write_text("f a\nf b\n")
    assert "stays as it is" in outcore("convert", "gen:spd:2", "-o", "k.grm.bin").stderr
    assert outcore.files()["k.grm.id"] == b"f a\nf b\n"
    for job in (
        "convert gen:random:2",
        "convert gen:random:2x3",
        "cholesky gen:spd:2",
        "convert gen:spd:2 --dtype=c64",
    ):
        assert "symmetric" in outcore.refusal(2, *job.split(), "-o", "k.grm.bin")
    assert "overflows" in outcore.refusal(4, "gram", "gen:spd:2", "--alpha=1e60", "-o", "k.grm.bin")
