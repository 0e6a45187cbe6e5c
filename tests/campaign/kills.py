"""Kills runs at random moments, resumes them, and compares their results with uninterrupted ones."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from campaign import (
    BINARY,
    GPUS,
    announce_failure,
    flags_for,
    least_for_command,
    loosened,
    mpirun,
    parse_arguments,
    word_for,
)
from judge import difference, judge, require, worst_of
from problems import MAKERS, Dice, eigh, inverse, solve

ROTA = [*MAKERS[:7], inverse, solve, eigh, *MAKERS[7:]]
PATIENCE = 300
SAVES_IN_A_RUN = 10
LEAST_SHARE_RESUMED = 0.5


class Case:
    """One problem, with its files in `folder`."""

    def __init__(self, arguments, number, folder):
        self.dice = Dice([arguments.seed, number], tiles=(40, 48, 57, 64), extents=(190, 300), edges=0)
        self.problem = ROTA[number % len(ROTA)](self.dice)
        self.gpus, self.most_ranks, self.folder = GPUS * arguments.gpu, arguments.ranks, folder
        self.checkpoint = folder / "saved/outcore.checkpoint"
        self.least = {}
        for name in ("scratch", "out"):
            (folder / name).mkdir()
        inputs = [word_for(folder, name, a) for name, a in zip("ab", self.problem.inputs, strict=False)]
        outputs = {name: f"out/{name}.npy" for name in self.problem.outputs}
        folders = {"scratch": "scratch", "checkpoint": "saved", "tile": self.dice.tile}
        self.job = [BINARY, self.problem.command, *inputs, "--quiet", "--report=/dev/stdout"]
        self.job += flags_for(folder, self.problem.options | outputs | folders)

    @contextlib.contextmanager
    def start(self, options, **environment):
        options = dict(options)
        ranks = options.pop("ranks")
        command = mpirun(ranks) * (ranks > 1) + self.job + flags_for(self.folder, options)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=self.folder, env=os.environ | environment, **pipes) as process:
            try:
                yield process
            finally:
                process.send_signal(signal.SIGTERM if ranks > 1 else signal.SIGKILL)

    def draw_limits(self, gpus):
        ranks = self.dice.between(1, self.most_ranks) if self.most_ranks > 1 else 1
        if (gpus, ranks) not in self.least:
            self.least[gpus, ranks] = least_for_command(self.job, self.folder, gpus, ranks)
        budgets = loosened(self.dice, self.least[gpus, ranks], 2)
        return budgets | {"gpus": gpus, "cpus": self.dice.between(1, 4), "ranks": ranks}

    def take_results(self):
        """Also checks that nothing else is left."""
        paths = {name: self.folder / f"out/{name}.npy" for name in self.problem.outputs}
        left = set(self.folder.glob("*/*"))
        require(left == set(paths.values()), f"the run left {sorted(map(str, left))}")
        results = {name: np.load(path) for name, path in paths.items()}
        for path in left:
            path.unlink()
        judge(self.problem, results)
        return results

    def save_in_place(self):
        """Tells one save from the next."""
        with contextlib.suppress(FileNotFoundError):
            status = self.checkpoint.stat()
            return status.st_ino, status.st_mtime_ns

    def kill_later(self, process, saves, seconds):
        """Counting saves spreads the kills over the work, whatever the start-up and the disk take."""
        deadline = time.monotonic() + PATIENCE
        for _ in range(saves):
            earlier = self.save_in_place()
            while self.save_in_place() == earlier and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.001)
        time.sleep(seconds)
        if process.args[0] != "mpirun":
            return process.kill()
        with contextlib.suppress(OSError):
            if ranks := Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
                os.kill(int(self.dice.pick(*ranks)), signal.SIGKILL)

    def kill_in_save(self, saves):
        """The environment in which tests/faults/io_faults.cpp kills the run, at about that save."""
        call, calls_in_a_save = self.dice.pick(("write", 12), ("write", 12), ("sync", 3), ("rename", 1))
        return {
            "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {BINARY.with_name('libio-faults.so')}",
            "IO_FAULT_PATH": str(self.checkpoint.parent),
            "IO_FAULT_CALLS": call,
            "IO_FAULT_AT": str(saves * calls_in_a_save + self.dice.between(1, calls_in_a_save)),
            "IO_FAULT": "kill",
        }

    def run(self, options, kill_after=None, **environment):
        """The report, or None if a planned kill found the process alive."""
        with self.start(options, **environment) as process:
            if kill_after:
                self.kill_later(process, *kill_after)
            report, message = process.communicate(timeout=PATIENCE)
        if process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL) and (kill_after or environment):
            return None
        status = process.returncode
        if status == 5 and "resuming from the checkpoint needs" in message:  # its tasks had more room
            doubled = {key: 2 * value for key, value in options.items() if key.endswith("_memory")}
            return self.run(options | doubled, kill_after, **environment)
        require((status, message) == (0, ""), f"status {status} with {options}: {message}")
        return json.loads(report)

    def compare(self, found, expected):
        """Vectors have arbitrary phases, and pivots may tie, so the judge's residuals alone cover those."""
        if self.problem.command != "lu":
            found, expected = (np.atleast_2d(results["output"]) for results in (found, expected))
            worst_of(self.problem, [("distance from the uninterrupted result", difference(found, expected))])

    def play(self):
        dice, limits = self.dice, self.draw_limits(self.gpus)
        reference = self.run(limits)
        require(not reference["resumed"], "the first run says that it resumed")
        require(reference["tasks"]["gpu"] > 0 or not self.gpus, "no task ran on the GPU")
        expected = self.take_results()

        interval = reference["seconds"]["compute"] / SAVES_IN_A_RUN
        kills_wanted, tally = dice.pick(1, 1, 2, 3), Counter()
        while True:
            had_save, saving = self.checkpoint.exists(), limits | {"checkpoint_every": interval}
            saves = dice.between(1, (SAVES_IN_A_RUN - 2) // kills_wanted)
            if tally["kills"] == kills_wanted:
                report = self.run(limits)
            elif dice.chance(0.35):
                report = self.run(saving, **self.kill_in_save(saves))
                tally["inside a save"] += report is None
            elif dice.chance(0.9):
                report = self.run(saving, (saves, dice.generator.uniform(0, 2 * interval)))
            else:
                report = self.run(saving, (0, dice.generator.uniform(0, 0.1 + reference["seconds"]["total"])))
            if report:
                break
            tally["kills"] += 1
            if dice.chance(0.6):
                limits = self.draw_limits(dice.pick(0, self.gpus, *range(1, self.gpus)))
                tally["followed by other limits"] += 1

        require(report["resumed"] == had_save, f"resumed is {report['resumed']}")
        self.compare(self.take_results(), expected)
        if tally["kills"]:
            tally["finished"] += 1
            tally["resumed"] += report["resumed"]
            tally["spilled"] += reference["bytes"]["disk_written"] > 0
            tally[self.problem.command] += tally["kills"]
        return tally


def try_case(arguments, number):
    with tempfile.TemporaryDirectory() as folder:
        case = Case(arguments, number, Path(folder).resolve())
        try:
            return case.play()
        except Exception as error:
            announce_failure(arguments, number, f"{case.problem}: {type(error).__name__}: {error}")
            return Counter(failures=1)


def summarize(tally):
    print(
        f"{tally['kills']} kills of a live process, {tally['inside a save']} of them set off inside a save, "
        f"and {tally['followed by other limits']} followed by other budgets, cores or ranks"
    )
    print(", ".join(f"{maker.__name__} {tally[maker.__name__]}" for maker in MAKERS))
    print(
        f"{tally['finished']} killed jobs were finished: {tally['resumed']} said resumed, "
        f"and {tally['spilled']} spill"
    )
    print(f"{tally['failures']} failed")


def main():
    arguments = parse_arguments(__doc__, count=200, ranks=1)
    is_replay = arguments.case is not None
    # The cases run out only if most kills come too late.
    numbers = iter([arguments.case] if is_replay else range(2 * arguments.count + 10))
    tally, lock = Counter(), threading.Lock()

    def run_share():
        for number in numbers:
            outcome = try_case(arguments, number)
            with lock:
                tally.update(outcome)
                if tally["kills"] + tally["failures"] >= arguments.count:
                    return

    with ThreadPoolExecutor(arguments.jobs) as pool:
        for share in [pool.submit(run_share) for _ in range(arguments.jobs)]:
            share.result()
    summarize(tally)
    is_enough = (
        tally["kills"] >= arguments.count and tally["resumed"] >= LEAST_SHARE_RESUMED * tally["finished"]
    )
    if not (is_enough or is_replay):
        print("FAILED: too few kills, or too few runs that resumed")
        return 1
    return int(tally["failures"] > 0)


if __name__ == "__main__":
    sys.exit(main())
