#!/usr/bin/env python3
"""Times Outcore beside its peers, and prints the figures for docs/performance.md."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from eigh_cases import EighCases, stage_table
from emulation_cases import EmulationCases
from factor_cases import FactorCases
from file_cases import FileCases
from floors import floor_table
from general_cases import GeneralCases
from genotype_cases import GenotypeCases
from krylov_cases import KrylovCases
from measure import Bench, output_of
from mixed_cases import MixedCases
from python_cases import PythonCases
from rank_cases import RankCases
from reliability_cases import ReliabilityCases
from resident_cases import ResidentCases
from several_gpu_cases import SeveralGpuCases
from sweep_cases import SweepCases

SUITES = (
    FactorCases,
    MixedCases,
    EmulationCases,
    SweepCases,
    EighCases,
    KrylovCases,
    GenotypeCases,
    GeneralCases,
    PythonCases,
    ResidentCases,
    FileCases,
    ReliabilityCases,
    SeveralGpuCases,
    RankCases,
)
CASES = tuple(name for suite in SUITES for name in suite.NAMES)
CPU_CASES = (
    "cpu",
    "eigh_cpu",
    "eigh_rss",
    "inverse_cpu",
    "pca_cpu",
    "python_small",
    "modelled_gpus",
    *FileCases.NAMES,
    *ReliabilityCases.NAMES,
    *(name for name in RankCases.NAMES if name != "rank_gpu"),
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)} (default: all that can run)")
    parser.add_argument("--binaries", type=Path, default=Path(__file__).parents[1] / "build/bin")
    parser.add_argument("--folder", type=Path, default=Path("/var/tmp"), help="on a disk with 25 GB free")
    parser.add_argument("--traces", type=Path, help="keep each case's trace in this folder")
    parser.add_argument("--plots", type=Path, help="draw the plots in this folder, such as docs")
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs to take the median of, for the short cases"
    )
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {', '.join(unknown)}")

    machine = output_of(options.binaries / "outcore", "doctor")
    print("\n".join(re.findall(r"^(?:cpu  |gpu 0|OpenBLAS|libcublas |libcusolver).*", machine, re.MULTILINE)))
    has_gpu = re.search(r"^gpu 0", machine, re.MULTILINE) is not None
    failures = 0
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        bench = Bench(options.binaries.resolve(), Path(folder), options.traces, options.plots)
        suites = [kind(bench, options.repeats) for kind in SUITES]
        if has_gpu:
            print(f"R = {bench.ceiling / 1e12:.1f} TFLOP/s")
            up, both = (bench.link_rate(ways) / 1e9 for ways in ("up", "both"))
            print(f"the link: {up:.0f} GB/s up, or {both:.0f} each way at once")
        print("\n| work | GPU cap | Outcore | peer | target | met |\n" + "| --- " * 6 + "|", flush=True)
        for name in options.cases or (CASES if has_gpu else CPU_CASES):
            try:
                row = getattr(next(suite for suite in suites if name in suite.NAMES), name)()
                print(f"| {' | '.join(row[:5])} | {'yes' if row.met else 'no'} |", flush=True)
            except (subprocess.SubprocessError, RuntimeError) as error:
                print(f"{name} failed: {error}", file=sys.stderr, flush=True)
                failures += 1
    print(stage_table(bench))
    print(floor_table(bench))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
