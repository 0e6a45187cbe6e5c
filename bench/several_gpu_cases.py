"""The cases for several GPUs: the virtual ones of one card, and the plan's model of real ones."""

import os
from unittest import mock

from suite import Row, Suite

EIGENVALUES = "eigh gen:minij:52500"
MODELLED = (
    "eigh gen:minij:100000",
    "svd gen:random:65536",
    "lu gen:random:100000",
    "qr gen:random:200000x40000",
)


class SeveralGpuCases(Suite):
    NAMES = ("virtual_gpus", "modelled_gpus")

    def virtual_gpus(self) -> Row:
        """They share one card's arithmetic and link, so this shows only what the sharing costs."""
        alone = self.bench.once(f"{EIGENVALUES} --gpu-memory 16GiB")
        with mock.patch.dict(os.environ, OUTCORE_VIRTUAL_GPUS="4"):
            four = self.bench.outcore(f"{EIGENVALUES} --gpus 4 --gpu-memory 4GiB", trace="virtual_gpus")
        work, peer = "eigenvalues 52,500 on 4 virtual GPUs", f"one GPU of 16 GiB: {alone.times}"
        met = four.compute <= 1.25 * alone.compute
        return Row(work, "4 GiB each", four.times, peer, "1.25 times as long", met)

    def modelled_seconds(self, job: str, gpus: int) -> float:
        machine = f"--ranks 1 --cpus 16 --gpus {gpus} --gpu-memory 12GiB --host-memory 200GiB"
        return float(self.bench.outcore(f"{job} --dry-run {machine}").report["modelled_seconds"])

    def modelled_gpus(self) -> Row:
        gains = {job: self.modelled_seconds(job, 1) / self.modelled_seconds(job, 4) for job in MODELLED}
        ours = "; ".join(f"`{job}`: {gain:.2f}" for job, gain in gains.items())
        return Row(
            "the modelled gain of 4 GPUs over one", "12 GiB each", ours, "", "2.5", min(gains.values()) >= 2.5
        )
