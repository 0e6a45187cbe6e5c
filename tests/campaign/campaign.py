"""What the campaigns share: their command line, budgets near the least, and the list of failures."""

import argparse
import os
import re
import subprocess
from pathlib import Path

import numpy as np
from judge import require

BINARY = Path(os.environ.get("OUTCORE_BINARY", Path(__file__).parents[2] / "build/bin/outcore")).resolve()
GPUS = int(os.environ.get("OUTCORE_VIRTUAL_GPUS", "1"))  # A run on the GPU uses this many.


def mpirun(ranks):
    """What goes before a command. By default, Open MPI would take a second to end a failed run."""
    grace = os.environ.get("OMPI_MCA_odls_base_sigkill_timeout", "0")  # noqa: SIM112 - Open MPI's spelling
    options = f"--allow-run-as-root --oversubscribe --mca odls_base_sigkill_timeout {grace}"
    return ["mpirun", *options.split(), "-n", str(ranks)]


def parse_arguments(description, count, ranks=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--count", type=int, default=count)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--gpu", action="store_true", help="run on a GPU, with all three tiers squeezed")
    parser.add_argument("--jobs", type=int, default=1, help="cases at once")
    parser.add_argument("--case", type=int, help="replay this case alone")
    if ranks:
        parser.add_argument("--ranks", type=int, default=ranks, help="the most that a run has")
    return parser.parse_args()


def least_budgets(refusal_of, gpus):
    """Starts from no memory, and takes what each refusal asks for until there is none."""
    budgets = dict.fromkeys(["host_memory", "gpu_memory"][: 2 if gpus else 1], 0)
    while refusal := refusal_of(budgets):
        asked = {
            f"{tier}_memory": int(size) << {"K": 10, "M": 20}[unit]
            for tier, size, unit in re.findall(r"(host|gpu).memory.(\d+)([KM])iB", refusal)
        }
        require(asked and all(size > budgets[key] for key, size in asked.items()), refusal)
        budgets |= asked
    return budgets


def word_for(folder, name, value):
    """An option's value as text. An array goes to a file."""
    if isinstance(value, np.ndarray):
        np.save(folder / f"{name}.npy", value)
        return f"{name}.npy"
    return ":".join(map(str, value)) if isinstance(value, tuple) else str(value)


def flags_for(folder, options):
    return [
        "--" + key.replace("_", "-") + ("" if value is True else "=" + word_for(folder, key, value))
        for key, value in options.items()
    ]


def least_for_command(command, folder, gpus, ranks):
    def refusal_of(budgets):
        options = budgets | {"gpus": gpus, "ranks": ranks, "dry_run": True}
        done = subprocess.run(
            command + flags_for(folder, options), cwd=folder, capture_output=True, text=True, timeout=300
        )
        return done.stderr if done.returncode else None

    return least_budgets(refusal_of, gpus)


def loosened(dice, budgets, most):
    """Up to `most` times the budgets, and mostly close to them."""
    return {
        key: int(size * dice.pick(1, *most ** dice.generator.random(3) ** 3)) for key, size in budgets.items()
    }


def announce_failure(arguments, number, text):
    replay = f"--seed {arguments.seed} --case {number}" + " --gpu" * arguments.gpu
    if hasattr(arguments, "ranks"):
        replay += f" --ranks {arguments.ranks}"
    print(f"FAILED {replay}: {text}", flush=True)
