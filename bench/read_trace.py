#!/usr/bin/env python3
"""Says where the time of a --trace went: how long each lane was busy, and on what."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

Span = tuple[float, float]
COLUMNS = 80


def merged(spans: list[Span]) -> list[Span]:
    """The times at which at least one of the spans is running."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(result[-1][1], end))
        else:
            result.append((start, end))
    return result


def busy_within(spans: list[Span], start: float, end: float) -> float:
    return sum(max(0.0, min(b, end) - max(a, start)) for a, b in spans)


def summarize(path: Path) -> str:
    events = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
    lanes: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for event in events:
        lanes[event["cat"]][event["name"]].append((event["ts"] / 1e6, (event["ts"] + event["dur"]) / 1e6))
    first = min(event["ts"] for event in events) / 1e6
    length = max(event["ts"] + event["dur"] for event in events) / 1e6 - first
    step = length / COLUMNS

    lines = [f"{length:.3f} s; each digit is the tenths of {step * 1e3:.0f} ms in which the lane was busy"]
    for lane, kinds in sorted(lanes.items()):
        busy = merged([span for spans in kinds.values() for span in spans])
        shares = (busy_within(busy, first + c * step, first + (c + 1) * step) / step for c in range(COLUMNS))
        strip = "".join(".123456789#"[round(10 * share)] for share in shares)
        lines.append(f"{lane:<14}{busy_within(busy, first, first + length):7.3f} s {strip}")
        means = (
            f"{name} {len(s)} x {1e3 * sum(b - a for a, b in s) / len(s):.2f} ms" for name, s in kinds.items()
        )
        lines.append(" " * 24 + ", ".join(means))
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    print(summarize(parser.parse_args().trace))
