"""What checkpoints and checksums cost."""

import os
import statistics
from unittest import mock

from suite import Row, Suite


class ReliabilityCases(Suite):
    NAMES = ("checkpoints", "checksums")

    def checkpoints(self) -> Row:
        """The run stands still during a save, so the report's time for saves is their cost."""
        job = "eigh gen:symmetric:12000 --with-vectors --gpus 0 --cpus 2 --checkpoint"
        run = self.bench.outcore(job, self.bench.folder / "saved")
        saves = run.report["checkpoint"]
        share = saves["seconds"] / (run.wall - saves["seconds"])
        ours = f"{saves['saves']} saves of {saves['bytes'] / 1e9:.1f} GB in all: {saves['seconds']:.1f} s"
        ours += f" of {run.wall:.0f}, {share:.1%}"
        work = "Checkpoints at the default interval: all vectors 12,000 on 2 cores"
        return Row(work, "no GPU", ours, "", "under 5%", saves["saves"] > 0 and share < 0.05)

    def checksums(self) -> Row:
        """The two kinds of run take turns, since a disk's rate drifts."""
        job = "cholesky gen:spd:14000 --gpus 0 --cpus 2 --host-memory 128MiB"
        checked, unchecked = [], []
        for _ in range(2 * self.repeats + 1):
            run = self.bench.outcore(job)
            checked.append(run.compute)
            with mock.patch.dict(os.environ, LD_PRELOAD=str(self.bench.binaries / "libno-checksums.so")):
                unchecked.append(self.bench.outcore(job).compute)
        ours, theirs = statistics.median(checked), statistics.median(unchecked)
        moved = (run.report["bytes"]["disk_read"] + run.report["bytes"]["disk_written"]) / 1e9
        return Row(
            "Tile checksums: Cholesky 14,000 on 2 cores, host 128 MiB",
            "no GPU",
            f"{ours:.2f} s for {moved:.1f} GB of scratch traffic, {ours / theirs - 1:+.1%}",
            f"without them: {theirs:.2f} s, from {min(unchecked):.2f} to {max(unchecked):.2f}",
            "under 3%",
            ours < 1.03 * theirs,
        )
