"""Runs random problems on several ranks, near their least budgets, judged against LAPACK.

A case is a batch with a problem for each command, since starting the ranks takes longer than a problem.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from campaign import (
    BINARY,
    announce_failure,
    flags_for,
    least_for_command,
    loosened,
    mpirun,
    parse_arguments,
    word_for,
)
from judge import judge, require
from problems import MAKERS, Dice


def describe_job(dice, problem, folder, gpus, ranks):
    """Its table in the batch file. Its files are in `folder`, which has the job's name."""

    def text(name, value):
        is_file = isinstance(value, np.ndarray)
        return value is True or f"{folder.name}/" * is_file + word_for(folder, name, value)

    options = problem.options | {"tile": dice.tile} | dice.sometimes(0.3, verify=True)
    outputs = {name: f"{name}.npy" for name in problem.outputs}
    inputs = [text(name, a) for name, a in zip("ab", problem.inputs, strict=False)]
    command = [
        BINARY,
        problem.command,
        *(folder.parent / name for name in inputs),
        *flags_for(folder, options | outputs),
    ]
    options |= loosened(dice, least_for_command(command, folder, gpus, ranks), 3 if dice.chance(0.8) else 100)
    options |= {"gpus": gpus, "cpus": dice.pick(1, 2, 3)}
    keys = {"name": folder.name, "command": problem.command, "inputs": inputs}
    keys |= {name: text(name, value) for name, value in options.items()}
    keys |= {name: f"{folder.name}/{file}" for name, file in outputs.items()}
    return "[[job]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def check_counts(report, ranks):
    each = report.get("ranks", [report])
    require(len(each) == ranks, f"the report has {len(each)} ranks")
    require(report["bytes"].get("sent") == report["bytes"].get("received"), "a tile was lost on its way")
    for tier in ("gpu", "host"):
        require(
            all(rank["peak"][tier] <= report["budget"][tier] for rank in each),
            f"the {tier} budget was exceeded",
        )


def run_case(arguments, number, folder):
    ranks, problems, batch = number % arguments.ranks + 1, {}, ""
    for index, maker in enumerate(MAKERS):
        dice = Dice([arguments.seed, number, index], tiles=(24, 31, 32, 40), extents=(100, 160), edges=0.1)
        problem = problems[maker.__name__] = maker(dice)
        (folder / maker.__name__).mkdir()
        batch += describe_job(dice, problem, folder / maker.__name__, int(arguments.gpu), ranks)
    (folder / "jobs.toml").write_text(batch)
    command = [
        "timeout",
        "300",
        *mpirun(ranks),
        BINARY,
        "run",
        "jobs.toml",
        "--quiet",
        "--report",
        "report.json",
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    require(done.returncode == 0, f"status {done.returncode} on {ranks} ranks: {done.stderr}")

    tally = Counter()
    for report in json.loads((folder / "report.json").read_text())["jobs"]:
        problem = problems[report["name"]]
        judge(problem, {name: np.load(folder / report["name"] / f"{name}.npy") for name in problem.outputs})
        check_counts(report, ranks)
        moved = report["bytes"]
        tally.update(
            passed=1,
            spilled=moved["disk_written"] > 0,
            sent=moved.get("sent", 0) > 0,
            gpu=moved["to_gpu"] > 0,
        )
    return tally


def main():
    arguments = parse_arguments(__doc__, count=100, ranks=4)
    tally = Counter()
    for number in range(arguments.count) if arguments.case is None else [arguments.case]:
        with tempfile.TemporaryDirectory() as folder:
            try:
                tally += run_case(arguments, number, Path(folder))
            except Exception as error:
                announce_failure(arguments, number, f"{type(error).__name__}: {error}")
                tally["failed"] += 1
    print(
        f"{tally['passed']} problems passed: {tally['sent']} sent tiles, "
        f"{tally['spilled']} spilled, {tally['gpu']} used a GPU"
    )
    print(f"{tally['failed']} batches failed")
    return int(tally["failed"] > 0 or not tally["spilled"] or (arguments.gpu and not tally["gpu"]))


if __name__ == "__main__":
    sys.exit(main())
