"""What the benchmark's cases share."""

from typing import NamedTuple

from measure import Bench, Run

MIB = 2**20


class Row(NamedTuple):
    work: str
    cap: str
    outcore: str
    peer: str
    target: str
    met: bool


class Suite:
    def __init__(self, bench: Bench, repeats: int) -> None:
        self.bench = bench
        self.repeats = repeats

    def median_run(self, arguments: str, trace: str | None = None) -> Run:
        runs = [self.bench.outcore(arguments, trace=trace) for _ in range(self.repeats)]
        return sorted(runs, key=lambda run: run.compute)[len(runs) // 2]
