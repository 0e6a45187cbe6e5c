"""The cases for loading files."""

import functools
import os
import statistics
from pathlib import Path

from measure import Run, seconds_of
from suite import MIB, Row, Suite


def evict(file: Path) -> None:
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class FileCases(Suite):
    """Each load is a product with a vector, which reads every entry once and keeps none."""

    NAMES = ("load_binary", "load_text", "load_scaling")

    def make(self, rows: int, cols: int, name: str) -> Path:
        self.bench.outcore(f"convert gen:random:{rows}x{cols} --gpus 0 -o", file := self.bench.folder / name)
        return file

    def load(self, source: object, cols: int, options: str = "") -> Run:
        return self.bench.outcore(f"gemm --gpus 0 {options}", source, f"gen:random:{cols}x1")

    def load_binary(self) -> Row:
        n = 10240
        shares, disk_rates = {}, []
        for extension in ("npy", "safetensors", "h5", "bin"):
            file = self.make(n, n, f"a.{extension}")
            source = f"{file}:{n}x{n}" if extension == "bin" else file
            ours, theirs = [], []
            for _ in range(self.repeats):
                evict(file)
                theirs.append(
                    seconds_of("dd", f"if={file}", "of=/dev/null", "bs=16M", "iflag=direct", "status=none")
                )
                ours.append(self.load(source, n, "--host-memory 256MiB").report["seconds"]["total"])
            shares[extension] = statistics.median(theirs) / statistics.median(ours)
            disk_rates.append(file.stat().st_size / statistics.median(theirs))
            file.unlink()
        return Row(
            "Loading 10,240² f64 (0.8 GB), not in the page cache",
            "no GPU",
            ", ".join(f"`.{extension}` {share:.0%}" for extension, share in shares.items()),
            f"`dd` of the same files: {min(disk_rates) / 1e9:.1f} to {max(disk_rates) / 1e9:.1f} GB/s",
            "80% of the disk's rate",
            min(shares.values()) >= 0.8,
        )

    def text_run(self, rows: int, name: str) -> tuple[Run, int]:
        """The median run on one core, and the file's size."""
        file = self.make(rows, 2000, name)
        runs = [self.load(file, 2000, "--cpus 1 --host-memory 16MiB") for _ in range(self.repeats)]
        size = file.stat().st_size
        file.unlink()
        return sorted(runs, key=lambda run: run.report["seconds"]["total"])[len(runs) // 2], size

    @functools.cached_property
    def large_csv(self) -> tuple[Run, int]:
        return self.text_run(15000, "a.csv")

    def load_text(self) -> Row:
        runs = {"csv": self.large_csv, "mtx": self.text_run(7500, "a.mtx")}
        rates = {name: size / run.report["seconds"]["total"] for name, (run, size) in runs.items()}
        ours = ", ".join(f"`.{name}` {rate / 1e6:.0f} MB/s" for name, rate in rates.items())
        work = "Loading text of 17 digits a number from the page cache, one core"
        return Row(work, "no GPU", ours, "", "200 MB/s", min(rates.values()) >= 200e6)

    def load_scaling(self) -> Row:
        (small, _), (large, size) = self.text_run(1500, "a.csv"), self.large_csv
        ratio = large.report["seconds"]["total"] / small.report["seconds"]["total"]
        more = large.peak_rss - small.peak_rss
        return Row(
            f"Loading ten times as much `.csv` ({size / 1e6:.0f} MB), host 16 MiB",
            "no GPU",
            f"{ratio:.1f} times the time, and {more / MIB:+.0f} MiB of RSS",
            "",
            "12 times, and within the budget",
            ratio <= 12 and more <= 16 * MIB,
        )
