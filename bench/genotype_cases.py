"""The cases that find the principal components of genotypes."""

import os
import shutil
from pathlib import Path

import numpy as np
from measure import Run, output_of, seconds_of
from populations import write_cohort
from suite import Row, Suite

SAMPLES = 100_000
VARIANTS = 200_000


class GenotypeCases(Suite):
    NAMES = ("pca", "pca_in_noise", "pca_cpu")

    def cohort(self, samples: int, variants: int, populations: int = 20) -> Path:
        prefix = self.bench.folder / "cohort"
        write_cohort(prefix, samples, variants, populations)
        return prefix.with_suffix(".bed")

    def components(self, bed: Path, options: str) -> Run:
        job = f"svd --standardize --largest 10 --labels {options} --u"
        return self.bench.outcore(job, self.bench.folder / "pcs.tsv", bed, trace="pca")

    def describe(self, run: Run) -> str:
        return f"{run.compute:.1f} s in {run.report['result']['passes']} passes; {run.whole}"

    def pca(self) -> Row:
        counts = VARIANTS // 4, VARIANTS // 2, VARIANTS
        runs = [self.components(self.cohort(SAMPLES, count), "--gpu-memory 16GiB") for count in counts]
        fewer = "; ".join(
            f"{count:,} variants: {self.describe(run)}" for count, run in zip(counts, runs[:2], strict=False)
        )
        met = runs[2].wall <= 10 and runs[2].compute <= 1.2 * 4 * runs[0].compute
        work = f"10 components of {SAMPLES:,} × {VARIANTS:,} genotypes"
        return Row(work, "16 GiB", self.describe(runs[2]), fewer, "10 s, and linear", met)

    def pca_in_noise(self) -> Row:
        """Five populations have four components, so the other six lie among the values of the noise."""
        run = self.components(self.cohort(SAMPLES, VARIANTS, 5), "--gpu-memory 16GiB --tolerance 1e-4")
        work = "the same for 5 populations, with `--tolerance 1e-4`"
        return Row(work, "16 GiB", self.describe(run), "", "", run.report["result"]["method"] == "krylov")

    def pca_cpu(self) -> Row:
        if shutil.which("plink2") is None:
            raise RuntimeError("plink2 is not on the PATH")
        samples, variants = 10_000, 50_000
        bed = self.cohort(samples, variants)
        ours = self.components(bed, "--gpus 0")
        out = self.bench.folder / "plink"
        cores = len(os.sched_getaffinity(0))
        peer = seconds_of(
            "plink2", "--bfile", bed.with_suffix(""), "--pca", "approx", 10, "--threads", cores, "--out", out
        )
        found = np.loadtxt(self.bench.folder / "pcs.tsv", usecols=range(1, 11))
        theirs = np.loadtxt(out.with_suffix(".eigenvec"), usecols=range(2, 12))
        cosine = np.abs((found * theirs).sum(axis=0) / np.linalg.norm(theirs, axis=0)).min()
        version = output_of("plink2", "--version").split()[1]
        work = f"10 components of {samples:,} × {variants:,} genotypes on {cores} cores"
        against = f"`plink2 --pca approx` {version}: {peer:.1f} s; the least cosine is {cosine:.6f}"
        return Row(
            work, "no GPU", self.describe(ours), against, "no slower", ours.wall <= peer and cosine > 0.999
        )
