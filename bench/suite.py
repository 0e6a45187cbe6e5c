"""What the benchmark's cases share."""

from typing import NamedTuple

from measure import Bench, Run

MIB = 2**20


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    """Empty where there are no rows."""
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "".join(f"\n| {' | '.join(line)} |" for line in lines)


class Row(NamedTuple):
    work: str
    cap: str
    outcore: str
    peer: str
    target: str
    met: bool


class Suite:
    NAMES: tuple[str, ...] = ()

    def __init__(self, bench: Bench, repeats: int) -> None:
        self.bench = bench
        self.repeats = repeats

    def median_run(self, arguments: str, trace: str) -> Run:
        runs = [self.bench.outcore(arguments, trace=trace) for _ in range(self.repeats)]
        median = sorted(runs, key=lambda run: run.compute)[len(runs) // 2]
        self.bench.runs[arguments] = self.bench.named_runs[trace] = median
        return median

    @property
    def ceiling(self) -> float:
        return self.bench.ceiling

    def speed(self, seconds: float, flops: float) -> str:
        rate = flops / seconds
        return f"{seconds:.2f} s, {rate / 1e12:.1f} TFLOP/s, {rate / self.ceiling:.2f} R"

    def rate_row(self, work: str, run: Run, share: float, peer: str = "") -> Row:
        ours = f"{self.speed(run.compute, run.report['flops'])}; {run.whole}"
        cap = f"{run.report['budget']['gpu'] >> 30} GiB"
        return Row(work, cap, ours, peer, f"{share:.2f} R", run.rate >= share * self.ceiling)
