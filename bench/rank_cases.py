"""The cases for several ranks, on one machine."""

import functools

from measure import Run
from suite import MIB, Row, Suite

ORDER = 32768
CORES = 16


class RankCases(Suite):
    NAMES = ("rank_speed", "rank_eigh", "rank_lu", "rank_memory", "rank_traffic", "rank_gpu", "million")

    @functools.cached_property
    def runs(self) -> dict[int, Run]:
        """The same cores, shared out among ever more ranks."""
        return {ranks: self.factor(ORDER, ranks) for ranks in (1, 2, 4, 8)}

    def factor(self, order: int, ranks: int) -> Run:
        job = f"cholesky gen:spd:{order} --gpus 0 --cpus {CORES // ranks}"
        return self.bench.outcore(job, ranks=ranks, trace=f"ranks_{order}_{ranks}")

    def rank_speed(self) -> Row:
        alone = self.runs[1].compute
        ours = "; ".join(
            f"{ranks} ranks: {run.times}, {alone / run.compute:.0%}"
            for ranks, run in self.runs.items()
            if ranks > 1
        )
        met = alone >= 0.8 * self.runs[4].compute
        return Row(
            f"Cholesky {ORDER:,} on {CORES} cores",
            "no GPU",
            ours,
            f"one process: {self.runs[1].times}",
            "80% on 4 ranks",
            met,
        )

    def on_four_ranks(self, work: str, job: str) -> Row:
        alone, four = (
            self.bench.outcore(f"{job} --gpus 0 --cpus {CORES // ranks}", ranks=ranks) for ranks in (1, 4)
        )
        share = alone.compute / four.compute
        ours = f"4 ranks: {four.times}, {share:.0%}; {four.report['bytes']['sent'] / 1e9:.1f} GB sent"
        peer = f"one process: {alone.times}"
        return Row(f"{work} on {CORES} cores", "no GPU", ours, peer, "70% on 4 ranks", share >= 0.7)

    def rank_eigh(self) -> Row:
        return self.on_four_ranks("eigenvalues 16,384", "eigh gen:minij:16384")

    def rank_lu(self) -> Row:
        return self.on_four_ranks("LU 16,384", "lu gen:random:16384")

    def rank_memory(self) -> Row:
        peaks = {ranks: run.peak_rss - self.factor(64, ranks).peak_rss for ranks, run in self.runs.items()}
        excess = {ranks: peak * ranks / peaks[1] - 1 for ranks, peak in peaks.items() if ranks > 1}
        ours = "; ".join(
            f"{ranks} ranks: {peaks[ranks] // MIB:,} MiB, {more:+.0%}" for ranks, more in excess.items()
        )
        peer = f"one process: {peaks[1] // MIB:,} MiB"
        return Row(
            "its peak RSS on the fullest rank",
            "no GPU",
            ours,
            peer,
            "1/P, within 25%",
            max(excess.values()) <= 0.25,
        )

    def rank_traffic(self) -> Row:
        """On a p by q grid, each entry of the factor goes to the other ranks of one row and of one column."""
        reports = {ranks: run.report for ranks, run in self.runs.items() if ranks > 1}
        ratios = {
            ranks: report["bytes"]["sent"] / ((sum(report["grid"]) - 2) * 4 * ORDER**2)
            for ranks, report in reports.items()
        }
        ours = "; ".join(
            f"{ranks} ranks: {reports[ranks]['bytes']['sent'] / 1e9:.1f} GB, {ratio:.2f} times"
            for ranks, ratio in ratios.items()
        )
        return Row("its traffic", "no GPU", ours, "the 2-D model", "1.5 times", max(ratios.values()) <= 1.5)

    def rank_gpu(self) -> Row:
        run = self.bench.outcore(
            "cholesky gen:spd:65536 --gpu-memory 4GiB --verify", ranks=2, trace="rank_gpu"
        )
        ours = f"{self.speed(run.compute, run.report['flops'])}; {run.whole}"
        ours += f"; {run.report['bytes']['sent'] / 1e9:.0f} GB sent"
        met = all(rank["tasks"]["gpu"] > 0 and rank["peak"]["gpu"] <= 4 << 30 for rank in run.report["ranks"])
        return Row("Cholesky 65,536 f64, two ranks on one card", "4 GiB each", ours, "", "runs", met)

    def million(self) -> Row:
        """A model, which takes about three minutes."""
        job = (
            "cholesky gen:spd:1000000 --dry-run --ranks 64 --cpus 14 --gpu-memory 72GiB --host-memory 200GiB"
        )
        plan = self.bench.outcore(job).report
        ours = f"{plan['modelled_seconds']:.0f} s by the model; tile {plan['tile']}"
        ours += f", {plan['peak']['host'] >> 30} GiB of RAM a rank"
        ours += f", {plan['bytes']['sent'] / 1e12:.0f} TB sent"
        return Row(
            "the plan of Cholesky 1,000,000 on 64 GPUs",
            "72 GiB",
            ours,
            "",
            "fits",
            plan["peak"]["scratch"] == 0,
        )
