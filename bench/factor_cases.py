"""The cases for Cholesky, the inverse and GEMM."""

import os
import statistics

from measure import seconds_of
from suite import MIB, Row, Suite

CHOLESKY = "cholesky gen:spd:65536 --gpu-memory 4GiB"
INVERSE = "inverse gen:spd:65536 --assume spd --gpu-memory 4GiB"
GEMM = "gemm gen:random:49152:1 gen:random:49152:2 --gpu-memory 4GiB"


class FactorCases(Suite):
    NAMES = (
        "cholesky",
        "large",
        "inverse",
        "single",
        "gemm",
        "traffic",
        "disk",
        "files",
        "cpu",
        "cores",
        "memory",
    )

    def cholesky(self) -> Row:
        run = self.median_run(CHOLESKY, "cholesky")
        peer = self.speed(self.bench.vendor("potrf", 65536), run.report["flops"])
        return self.rate_row("Cholesky 65,536 f64", run, 0.90, f"cuSOLVER on 34 GB of resident data: {peer}")

    def large(self) -> Row:
        run = self.bench.outcore("cholesky gen:spd:131072 --gpu-memory 16GiB", trace="large")
        return self.rate_row("Cholesky 131,072 f64", run, 0.90)

    def inverse(self) -> Row:
        run = self.median_run(INVERSE, "inverse")
        return self.rate_row("SPD inverse 65,536 f64", run, 0.90)

    def single(self) -> Row:
        run = self.median_run("inverse gen:spd:30000 --assume spd --dtype f32 --gpu-memory 8GiB", "single")
        peer = self.bench.python_peer("torch_inverse", 30000)
        ours = f"{run.compute:.2f} s, {peer / run.compute:.2f} times as fast; {run.whole}"
        theirs = f"PyTorch on resident data: {peer:.2f} s"
        return Row("SPD inverse 30,000 f32", "8 GiB", ours, theirs, "1.7 times", peer >= 1.7 * run.compute)

    def gemm(self) -> Row:
        run = self.median_run(GEMM, "gemm")
        peer = self.bench.vendor("xt-gemm", 49152, 8192)
        theirs = f"cuBLASXt, blocks of 8,192: {self.speed(peer, run.report['flops'])}"
        row = self.rate_row("GEMM 49,152 f64", run, 0.90, theirs)
        return row._replace(target="0.90 R, and ahead", met=row.met and run.compute < peer)

    def traffic(self) -> Row:
        """A memory of M words must load flops / √M of them for GEMM, and flops / √(2M) for the other two."""
        ratios = []
        for job, symmetry in [(CHOLESKY, 2), (INVERSE, 2), (GEMM, 1)]:
            report = self.bench.once(job).report
            bound = 8 * report["flops"] / (symmetry * report["budget"]["gpu"] / 8) ** 0.5
            ratios.append(report["bytes"]["to_gpu"] / bound)
        ours = f"{', '.join(f'{ratio:.2f}' for ratio in ratios)} times the lower bound"
        return Row(
            "uploads of that Cholesky, inverse and GEMM", "4 GiB", ours, "", "1.5 times", max(ratios) <= 1.5
        )

    def disk(self) -> Row:
        read_rate, write_rate = self.bench.disk_rates()
        run = self.bench.outcore("cholesky gen:spd:49152 --gpu-memory 2GiB --host-memory 4GiB", trace="disk")
        read, written = run.report["bytes"]["disk_read"], run.report["bytes"]["disk_written"]
        share = (read / read_rate + written / write_rate) / run.compute
        return Row(
            "Cholesky 49,152 f64, host 4 GiB",
            "2 GiB",
            f"{run.times}; {read / 1e9:.1f} GB read and {written / 1e9:.1f} written, at {share:.0%}",
            f"`dd`: {read_rate / 1e9:.1f} GB/s read, {write_rate / 1e9:.1f} written",
            "20 GB, at 80% of the disk's rate",
            read + written <= 20e9 and share >= 0.8,
        )

    def files(self) -> Row:
        source, target = self.bench.folder / "a.npy", self.bench.folder / "l.npy"
        self.bench.outcore("convert gen:spd:50000 --dtype f32 -o", source)
        os.sync()
        copy = seconds_of("cp", "--reflink=never", source, target)
        target.unlink()
        os.sync()
        run = self.bench.outcore("cholesky --gpu-memory 4GiB", source, "-o", target, trace="files")
        target.unlink()
        source.unlink()
        ratio = (run.wall - run.setup) / copy
        ours = f"{run.wall:.2f} s of wall time: set-up {run.setup:.1f} s and {ratio:.2f} times the copy"
        work = "Cholesky 50,000 f32, `.npy` to `.npy`"
        return Row(work, "4 GiB", ours, f"`cp`: {copy:.2f} s", "set-up and 1.3 times", ratio <= 1.3)

    def cpu(self) -> Row:
        source = self.bench.folder / "a.npy"
        self.bench.outcore("convert gen:spd:8000 -o", source)
        runs = [self.bench.outcore("cholesky --gpus 0", source, trace="cpu") for _ in range(3)]
        ours = statistics.median(run.report["seconds"]["total"] for run in runs)
        wall = statistics.median(run.wall for run in runs)
        scipy, bare = (
            statistics.median(self.bench.python_peer(peer, source) for _ in range(3))
            for peer in ("scipy_cholesky", "openblas_cholesky")
        )
        source.unlink()
        return Row(
            "Cholesky 8,000 f64 from `.npy`",
            "no GPU",
            f"{ours:.2f} s; {wall:.2f} s with the process's start",
            f"`numpy.load` and SciPy: {scipy:.2f} s; and `dpotrf` in the same OpenBLAS: {bare:.2f} s",
            "no slower",
            ours <= min(scipy, bare),
        )

    def cores(self) -> Row:
        counts = sorted({2, 4, 8, len(os.sched_getaffinity(0))})
        times = [
            self.bench.outcore(f"cholesky gen:spd:49152 --gpu-memory 4GiB --cpus {n}").compute for n in counts
        ]
        never_slower = all(time <= 1.03 * min(times[: i + 1]) for i, time in enumerate(times))
        work = f"Cholesky 49,152 f64 with {', '.join(map(str, counts))} cores"
        return Row(
            work, "4 GiB", ", ".join(f"{t:.2f}" for t in times) + " s", "", "never 3% slower", never_slower
        )

    def memory(self) -> Row:
        budget = 512 * MIB
        job = f"inverse --assume spd --verify --gpu-memory {budget} --host-memory {budget}"
        idle, idle_gpu = self.bench.watched(f"{job} gen:spd:512 --tile 128")
        run, gpu = self.bench.watched(f"{job} gen:spd:26000")
        more_gpu, more_rss = gpu - idle_gpu, run.peak_rss - idle.peak_rss
        return Row(
            "Peak memory, SPD inverse 26,000 f64 (5.4 GB), host 512 MiB",
            "512 MiB",
            f"{more_gpu // MIB} MiB of GPU memory and {more_rss // MIB} MiB of RSS more",
            f"the same at order 512: {idle_gpu // MIB} MiB and {idle.peak_rss // MIB} MiB",
            "within the budgets",
            max(more_gpu, more_rss) <= budget,
        )
