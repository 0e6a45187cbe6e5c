"""Runs Outcore and its peers, and watches them from outside."""

import functools
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TIMEOUT = 600


@dataclass
class Run:
    report: dict[str, Any]
    wall: float
    peak_rss: int

    @property
    def compute(self) -> float:
        return float(self.report["seconds"]["compute"])

    @property
    def setup(self) -> float:
        return float(self.report["seconds"]["setup"])

    @property
    def command(self) -> float:
        """The seconds from the command's start to its exit, less those of `--verify`."""
        return self.wall - float(self.report["seconds"].get("verify", 0))

    @property
    def whole(self) -> str:
        return f"the command {self.command:.1f} s, with {self.setup:.1f} s of set-up"

    @property
    def times(self) -> str:
        return f"{self.compute:.2f} s (the command {self.command:.1f} s)"

    @property
    def rate(self) -> float:
        return float(self.report["flops"]) / self.compute


def output_of(*command: object, patience: float | None = TIMEOUT) -> str:
    arguments = [str(argument) for argument in command]
    return subprocess.run(arguments, stdout=subprocess.PIPE, text=True, check=True, timeout=patience).stdout


def seconds_of(*command: object) -> float:
    start = time.perf_counter()
    output_of(*command)
    return time.perf_counter() - start


@dataclass
class Bench:
    binaries: Path
    folder: Path
    traces: Path | None = None
    plots: Path | None = None
    runs: dict[str, Run] = field(default_factory=dict)
    named_runs: dict[str, Run] = field(default_factory=dict)
    peers: dict[tuple[object, ...], float] = field(default_factory=dict)

    def once(self, arguments: str) -> Run:
        """The latest such run, if another case has made one."""
        return self.runs.get(arguments) or self.outcore(arguments)

    def outcore(self, arguments: str, *files: object, trace: str | None = None, ranks: int = 1) -> Run:
        """With several ranks, the peak RSS is the largest of any."""
        report = self.folder / "report.json"
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", ranks] if ranks > 1 else []
        command = [*launcher, self.binaries / "outcore", *arguments.split(), *files, "--quiet"]
        command += ["--report", report, "--scratch", self.folder]
        if trace and self.traces:
            command += ["--trace", self.traces / f"{trace}.json"]
        timer = [sys.executable, "-S", Path(__file__).with_name("timed.py"), "timeout", TIMEOUT]
        wall, peak_rss = output_of(*timer, *command, patience=None).split()[-2:]
        arguments += f" on {ranks} ranks" * (ranks > 1)
        run = self.runs[arguments] = Run(json.loads(report.read_text()), float(wall), int(peak_rss))
        report.unlink()
        if trace:
            self.named_runs[trace] = run
        seconds = run.report.get("seconds", {}) | run.report.get("stages", {}) | {"wall": run.wall}
        times = ", ".join(f"{name} {value:.3f}" for name, value in seconds.items())
        print(f"{arguments}: {times}", file=sys.stderr, flush=True)
        return run

    def watched(self, arguments: str) -> tuple[Run, int]:
        """A run, and the most GPU memory that the driver saw in use meanwhile."""
        query = [
            "nvidia-smi",
            "--id=0",
            "--query-gpu=memory.used",
            "--format=csv,noheader,nounits",
            "-lms",
            "20",
        ]
        log = self.folder / "gpu-memory.txt"
        with log.open("w") as file, subprocess.Popen(query, stdout=file) as watcher:
            try:
                run = self.outcore(arguments)
            finally:
                watcher.terminate()
        return run, max(map(int, log.read_text().split())) * 2**20

    def vendor(self, *arguments: object) -> float:
        if arguments not in self.peers:
            self.peers[arguments] = float(output_of(self.binaries / "outcore-peers", *arguments))
        return self.peers[arguments]

    @functools.cached_property
    def ceiling(self) -> float:
        """R."""
        return 2 * 16384**3 / self.vendor("gemm", 16384, "f64")

    def link_rate(self, ways: str) -> float:
        """Bytes a second in each direction, with copies going "up" alone or "both" ways at once."""
        return 2**31 / self.vendor("link", 2**31, ways)

    def python_peer(self, *arguments: object) -> float:
        return float(output_of(sys.executable, Path(__file__).with_name("python_peers.py"), *arguments))

    def python(self, *arguments: object, script: str = "python_runs.py") -> Any:
        package = f"PYTHONPATH={self.binaries.parent / 'python'}"
        return json.loads(
            output_of("env", package, sys.executable, Path(__file__).with_name(script), *arguments)
        )

    def disk_rates(self) -> tuple[float, float]:
        """Bytes a second, read and written, by direct I/O on 4 GiB from four processes."""
        file, streams, blocks, block = self.folder / "disk", 4, 64, 16 * 2**20
        output_of("fallocate", "--length", streams * blocks * block, file)

        def rate(*options: str) -> float:
            start = time.perf_counter()
            common = ["dd", f"bs={block}", f"count={blocks}", "status=none"]
            copies = [
                subprocess.Popen(common + [o.format(s * blocks) for o in options]) for s in range(streams)
            ]
            if max(abs(copy.wait()) for copy in copies) != 0:
                raise RuntimeError("dd failed")
            return streams * blocks * block / (time.perf_counter() - start)

        # Random bytes, since a disk may skip zeros.
        data = self.folder / "random"
        with data.open("wb") as source:
            source.writelines([os.urandom(block)] * blocks)
        os.sync()
        written = rate(f"if={data}", f"of={file}", "oflag=direct", "conv=notrunc", "seek={}")
        read = rate(f"if={file}", "of=/dev/null", "iflag=direct", "skip={}")
        file.unlink()
        data.unlink()
        return read, written
