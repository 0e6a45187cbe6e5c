"""Sets each run's time beside the least that its arithmetic and its transfers could take."""

from measure import Bench, Run
from suite import markdown_table


def link_seconds(bench: Bench, run: Run) -> float:
    up, down = (float(run.report["bytes"][key]) for key in ("to_gpu", "from_gpu"))
    return max(max(up, down) / bench.link_rate("up"), (up + down) / (2 * bench.link_rate("both")))


def floor_table(bench: Bench) -> str:
    """For the runs on a GPU whose rate R bounds: those in f64 throughout."""
    runs = {
        name: run
        for name, run in bench.named_runs.items()
        if run.report["tasks"]["gpu"] > 0
        and run.report["dtype"] == "f64"
        and "refine" not in run.report.get("stages", {})
    }
    rows = []
    for name, run in runs.items():
        arithmetic = run.report["flops"] / bench.ceiling
        link = f"{link_seconds(bench, run):.1f}" + ", with `--verify`'s" * ("verify" in run.report)
        rows.append([name, f"{run.compute:.1f}", f"{arithmetic:.1f}", link])
    return markdown_table(["seconds", "measured", "flops over R", "bytes over the link"], rows)
