"""The cases in which a whole computation stays on the GPU, or out of core."""

import os
from pathlib import Path

from suite import MIB, Row, Suite


class ResidentCases(Suite):
    NAMES = (
        "tensor_small",
        "tensor_large",
        "tensor_in_place",
        "kept_solve",
        "gaussian_process",
        "lstsq",
        "lstsq_tall",
        "inverse_files",
    )

    def tensors(self, order: int) -> tuple[Row, dict[str, list[list[float]]]]:
        runs = [
            self.bench.python("tensors", order, name, script="resident_runs.py")
            for name in ("float32", "float64")
        ]
        figures = {name: [run[name] for run in runs] for name in runs[0]}
        ours, peers = (
            "; ".join(", ".join(f"{1e3 * run[side]:,.1f}" for run in each) for each in figures.values())
            for side in (0, 1)
        )
        link = max(run[2] for each in figures.values() for run in each)
        work = f"GPU tensors of {order:,} in f32, f64: {'; '.join(figures)}"
        return Row(
            work, "none", f"{ours} ms; {link:.1%} crosses the link", f"PyTorch: {peers} ms", "", True
        ), figures

    def tensor_small(self) -> Row:
        row, figures = self.tensors(4096)
        met = all(ours - peer <= 2e-3 for each in figures.values() for ours, peer, _ in each)
        return row._replace(target="2 ms more", met=met)

    def tensor_large(self) -> Row:
        row, figures = self.tensors(14336)
        most = {"Cholesky": 1.25, "SPD inverse": 1 / 1.5, "product": 1.25}
        met = all(
            ours <= most[name] * peer and link < 0.01 for name in most for ours, peer, link in figures[name]
        )
        return row._replace(target="1.25 times as long; the inverse 1.5 times as fast", met=met)

    def tensor_in_place(self) -> Row:
        run = self.bench.python("in_place", 50000, script="resident_runs.py")
        ours = f"{run['ours']:.2f} s in {run['gpu'] // MIB} MiB more; residual {run['error']:.0e}"
        met = run["ours"] <= 1.2 * run["peer"] and run["gpu"] <= 1024 * MIB and run["error"] < 1e-4
        return Row(
            "Cholesky in place, 50,000 f32",
            "none",
            ours,
            f"PyTorch, in 10 GB more: {run['peer']:.2f} s",
            "1.2 times as long, in 1 GiB",
            met,
        )

    def kept_solve(self) -> Row:
        run = self.bench.python("kept_solve", 32768, script="resident_runs.py")
        met = run["ours"] <= 0.025 and run["error"] < 1e-8
        return Row(
            "one more solve with a kept factor, 32,768 f64",
            "none",
            f"{1e3 * run['ours']:.1f} ms",
            f"PyTorch: {1e3 * run['peer']:.1f} ms",
            "25 ms",
            met,
        )

    def gaussian_process(self) -> Row:
        run = self.bench.python("gaussian_process", 100000, script="resident_runs.py")
        bare = [
            self.bench.outcore(f"{job} gen:spd:100000 --gpu-memory 16GiB").report["seconds"]["total"]
            for job in ("cholesky", "inverse --assume spd")
        ]
        return Row(
            "Gaussian process on 100,000 points: likelihood; with its gradient",
            "16 GiB",
            f"{run['likelihood']:.1f}; {run['gradient']:.1f} s",
            f"a bare Cholesky; a bare SPD inverse: {bare[0]:.1f}; {bare[1]:.1f} s",
            "1.15 times as long",
            run["likelihood"] <= 1.15 * bare[0] and run["gradient"] <= 1.15 * bare[1],
        )

    def lstsq(self) -> Row:
        run = self.bench.outcore(
            "lstsq gen:random:20000x16000 gen:random:20000x1:2 --gpu-memory 4GiB --verify", trace="lstsq"
        )
        ours = f"{run.compute:.2f} s; {run.whole}"
        return Row("`lstsq` 20,000 × 16,000", "4 GiB", ours, "", "2.5 s", run.compute <= 2.5)

    def lstsq_tall(self) -> Row:
        run = self.bench.outcore(
            "lstsq gen:random:100000000x100 gen:random:100000000x1:2 --host-memory 16GiB --gpu-memory 4GiB",
            trace="lstsq_tall",
        )
        scratch = run.report["peak"]["scratch"]
        return Row(
            "`lstsq` 10⁸ × 100, host 16 GiB",
            "4 GiB",
            f"{run.times}, with {scratch} bytes of scratch",
            "",
            "no scratch",
            scratch == 0,
        )

    def inverse_files(self) -> Row:
        source, target = (Path(f"/dev/shm/outcore-bench-{os.getpid()}-{name}.npy") for name in "ax")
        self.bench.outcore("convert gen:spd:52500 -o", source)
        run = self.bench.outcore(
            "inverse --assume spd --gpu-memory 4GiB", source, "-o", target, trace="inverse_files"
        )
        target.unlink()
        source.unlink()
        ours = f"{run.wall:.1f} s for the whole command"
        return Row(
            "SPD inverse 52,500, `.npy` to `.npy` on tmpfs",
            "4 GiB",
            ours,
            "",
            "8 s",
            run.wall <= 8,
        )
