"""What the campaigns share: their command line, budgets near the least, and the list of failures."""

import argparse
import re

from judge import require


def parse_arguments(description, count):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--count", type=int, default=count)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--gpu", action="store_true", help="run on a GPU, with all three tiers squeezed")
    parser.add_argument("--jobs", type=int, default=1, help="cases at once")
    parser.add_argument("--case", type=int, help="replay this case alone")
    return parser.parse_args()


def least_budgets(refusal_of, gpus):
    """Starts from no memory, and takes what each refusal asks for until there is none."""
    budgets = dict.fromkeys(["host_memory", "gpu_memory"][: 1 + gpus], 0)
    while refusal := refusal_of(budgets):
        asked = {
            f"{tier}_memory": int(size) << {"K": 10, "M": 20}[unit]
            for tier, size, unit in re.findall(r"(host|gpu).memory.(\d+)([KM])iB", refusal)
        }
        require(asked and all(size > budgets[key] for key, size in asked.items()), refusal)
        budgets |= asked
    return budgets


def loosened(dice, budgets, most):
    """Up to `most` times the budgets, and mostly close to them."""
    return {
        key: int(size * dice.pick(1, *most ** dice.generator.random(3) ** 3)) for key, size in budgets.items()
    }


def announce_failure(arguments, number, text):
    replay = f"--seed {arguments.seed} --case {number}" + " --gpu" * arguments.gpu
    print(f"FAILED {replay}: {text}", flush=True)
