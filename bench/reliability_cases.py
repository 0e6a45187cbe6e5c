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
        ours = f"{saves['bytes'] / 1e9:.1f} GB in {saves['saves']} save(s): {saves['seconds']:.1f} s"
        ours += f" of {run.wall:.0f}, {share:.1%}"
        work = "Checkpoints at the default interval: all vectors 12,000 on 2 cores"
        return Row(work, "no GPU", ours, "", "under 5%", saves["saves"] > 0 and share < 0.05)

    def checksums(self) -> Row:
        """Runs vary by more than checksums cost, so those are timed, as if each stopped the whole run."""
        job = "cholesky gen:spd:14000 --gpus 0 --cpus 2 --host-memory 128MiB"
        clock, log = self.bench.binaries / "libchecksum-clock.so", self.bench.folder / "checksum-seconds"
        with mock.patch.dict(os.environ, LD_PRELOAD=str(clock), OUTCORE_CHECKSUM_CLOCK=str(log)):
            runs = [self.bench.outcore(job) for _ in range(self.repeats)]
        hashing = sum(map(float, log.read_text().split())) / len(runs)
        whole = statistics.mean(run.compute for run in runs)
        share = hashing / (whole - hashing)
        moved = sum(runs[0].report["bytes"][way] for way in ("disk_read", "disk_written"))
        ours = f"{moved / 1e9:.1f} GB of scratch traffic: {hashing:.2f} s of {whole:.1f}, {share:.1%}"
        work = "Tile checksums: Cholesky 14,000 on 2 cores, host 128 MiB"
        return Row(work, "no GPU", ours, "", "under 3%", 0 < share < 0.03)
