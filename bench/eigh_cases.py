"""The cases for the Hermitian eigensolver."""

import functools

import numpy as np
from measure import Bench, Run
from numpy.typing import NDArray
from suite import MIB, Row, Suite, markdown_table

PEER_ORDER = 24576


def minij_error(values: NDArray[np.float64], n: int) -> float:
    """The largest error in gen:minij's largest eigenvalues, over n ε times its norm."""
    k = np.arange(len(values), 0, -1)
    exact = 1 / (4 * np.sin((2 * k - 1) * np.pi / (4 * n + 2)) ** 2)
    return float(np.abs(values - exact).max() / (n * np.finfo(float).eps * exact[-1]))


class EighCases(Suite):
    NAMES = (
        *("eigh_values", "eigh_vectors", "eigh_large", "eigh_subset", "eigh_tight"),
        *("eigh_streamed", "eigh_single", "eigh_disk", "eigh_disk_large"),
        *("eigh_small", "eigh_cpu", "eigh_rss"),
    )

    def solve(self, name: str, kind: str, n: int, options: str) -> tuple[Run, str]:
        """A run, and what was checked of it."""
        output = self.bench.folder / "w.npy"
        run = self.bench.outcore(f"eigh gen:{kind}:{n} {options} -o", output, trace=name)
        figures = {key: figure for key, figure in run.report.get("verify", {}).items() if key != "limit"}
        if kind == "minij":
            figures["error"] = minij_error(np.load(output), n)
        if not all(figure < 30 for figure in figures.values()):
            raise RuntimeError(f"the result is wrong: {figures}")
        checks = ", ".join(f"{check} {figure:.1g}" for check, figure in figures.items())
        return run, f"{run.whole}; {checks}"

    def against_cusolver(self, work: str, solved: tuple[Run, str], job: str, factor: float) -> Row:
        run, checks = solved
        measured = self.bench.vendor("syevd", PEER_ORDER, job)
        peer = measured * (run.report["shape"][0] / PEER_ORDER) ** 3
        return Row(
            work,
            f"{run.report['budget']['gpu'] >> 30} GiB",
            f"{run.compute:.1f} s, {peer / run.compute:.1f} times as fast; {checks}",
            f"cuSOLVER: {peer:.0f} s, scaled by n³ from {measured:.1f} s at {PEER_ORDER:,}",
            f"{factor} times",
            peer >= factor * run.compute,
        )

    @functools.cached_property
    def large_values(self) -> tuple[Run, str]:
        return self.solve("eigh_large", "minij", 100000, "--gpu-memory 32GiB")

    def eigh_values(self) -> Row:
        solved = self.solve("eigh_values", "minij", 52500, "--gpu-memory 16GiB")
        return self.against_cusolver("eigenvalues 52,500", solved, "values", 10)

    def eigh_vectors(self) -> Row:
        solved = self.solve("eigh_vectors", "symmetric", 52500, "--with-vectors --verify --gpu-memory 16GiB")
        return self.against_cusolver("all vectors 52,500", solved, "vectors", 3)

    def eigh_large(self) -> Row:
        return self.against_cusolver("eigenvalues 100,000", self.large_values, "values", 6)

    def eigh_subset(self) -> Row:
        options = "--largest 100 --method direct --with-vectors --verify --gpu-memory 32GiB"
        run, checks = self.solve("eigh_subset", "minij", 100000, options)
        ratio = run.compute / self.large_values[0].compute
        ours = f"{run.compute:.1f} s, {ratio:.2f} times the values alone; {checks}"
        return Row(
            "largest 100 pairs of 100,000, by the direct method", "32 GiB", ours, "", "2 times", ratio <= 2
        )

    def eigh_tight(self) -> Row:
        run, checks = self.solve("eigh_tight", "minij", 52500, "--with-vectors --verify --gpu-memory 4GiB")
        return Row("all vectors 52,500", "4 GiB", f"{run.compute:.1f} s; {checks}", "", "finishes", True)

    def within(self, work: str, solved: tuple[Run, str], seconds: float) -> Row:
        run, checks = solved
        cap = f"{run.report['budget']['gpu'] >> 30} GiB"
        return Row(work, cap, f"{run.compute:.1f} s; {checks}", "", f"{seconds} s", run.compute <= seconds)

    def eigh_streamed(self) -> Row:
        return self.within(
            "eigenvalues 52,500", self.solve("eigh_streamed", "minij", 52500, "--gpu-memory 4GiB"), 11
        )

    def eigh_single(self) -> Row:
        options = "--dtype f32 --with-vectors --verify --gpu-memory 10GiB"
        return self.within(
            "all vectors 52,500 f32", self.solve("eigh_single", "symmetric", 52500, options), 24
        )

    def from_disk(self, name: str, n: int, gib: int, most_gib: int) -> Row:
        run, checks = self.solve(name, "minij", n, f"--gpu-memory {gib}GiB --host-memory {gib}GiB")
        moved = sum(count for key, count in run.report["bytes"].items() if "disk" in key) / 2**30
        ours = f"{run.compute:.1f} s, with {moved:.0f} GiB of scratch traffic; {checks}"
        return Row(
            f"eigenvalues {n:,}, host {gib} GiB", f"{gib} GiB", ours, "", f"{most_gib} GiB", moved <= most_gib
        )

    def eigh_disk(self) -> Row:
        return self.from_disk("eigh_disk", 32768, 1, 100)

    def eigh_disk_large(self) -> Row:
        return self.from_disk("eigh_disk_large", 65536, 4, 360)

    def eigh_small(self) -> Row:
        orders = (1000, 2000, 4000, 5000, 8000, 16000)
        ours = list(self.bench.python("eigenvalues", *orders).values())
        peers = [self.bench.vendor("syevd", n, "copies") for n in orders]
        ours_text, peers_text = (", ".join(f"{1e3 * t:,.0f}" for t in times) for times in (ours, peers))
        return Row(
            f"eigenvalues {'; '.join(f'{n:,}' for n in orders)}",
            "none",
            f"{ours_text} ms",
            f"cuSOLVER with its copies: {peers_text} ms",
            "1.2 times as long",
            all(time <= 1.2 * peer for time, peer in zip(ours, peers, strict=True)),
        )

    def eigh_cpu(self) -> Row:
        source = self.bench.folder / "a.npy"
        self.bench.outcore("convert gen:symmetric:6000 -o", source)
        run = self.bench.outcore("eigh --gpus 0", source, trace="eigh_cpu")
        numpy, bare = (self.bench.python_peer(peer, source) for peer in ("numpy_values", "openblas_values"))
        source.unlink()
        ours = run.report["seconds"]["total"]
        factor = min(numpy, bare) / ours
        theirs = f"NumPy: {numpy:.2f} s; `dsyevd` in the same OpenBLAS: {bare:.2f} s"
        text = f"{ours:.2f} s, {factor:.1f} times as fast; {run.whole}"
        return Row("eigenvalues 6,000 from `.npy`", "no GPU", text, theirs, "1.3 times", factor >= 1.3)

    def eigh_rss(self) -> Row:
        job = "eigh --with-vectors --verify --gpus 0 --host-memory 32MiB"
        idle = self.bench.outcore(f"{job} gen:symmetric:64 --tile 16")
        run = self.bench.outcore(f"{job} gen:symmetric:4096")
        more = run.peak_rss - idle.peak_rss
        return Row(
            "all vectors 4,096, host 32 MiB",
            "no GPU",
            f"{run.compute:.1f} s; {more / MIB:.0f} MiB of RSS more",
            f"the same at order 64: {idle.peak_rss // MIB} MiB",
            "within the budget",
            more <= 32 * MIB,
        )


def stage_table(bench: Bench) -> str:
    """The seconds of each stage in the cases that have run."""
    reports = {name: run.report for name, run in bench.named_runs.items()}
    stages = {name: report["stages"] for name, report in reports.items() if report["command"] == "eigh"}
    names = dict.fromkeys(name for times in stages.values() for name in times)
    rows = [[name, *(f"{s[name]:.1f}" if name in s else "" for s in stages.values())] for name in names]
    return markdown_table(["stage", *stages], rows)
