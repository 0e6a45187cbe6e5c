"""Runs random combinations of operation, type, shape, tile, workers and budgets, judged against LAPACK."""

import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from campaign import GPUS, announce_failure, least_budgets, loosened, parse_arguments
from judge import LIMIT, judge, require
from problems import MAKERS, Dice
from worker import Lost, Worker

sys.path.append(str(Path(__file__).parents[2] / "build/python"))
import outcore

TILES = (16, 17, 24, 31, 32, 33, 40, 48, 64)


def compute(problem, **common):
    """The results, by the names of the outputs."""
    options, has_vectors = problem.options | common, len(problem.outputs) > 1
    if problem.command == "eigh" and "triangle" in options:
        options["UPLO"] = options.pop("triangle")[0]
    function, names = {
        "inverse": (outcore.inv, None),
        "gemm": (outcore.matmul, None),
        "lu": (outcore.lu, problem.outputs),
        "lstsq": (outcore.lstsq, problem.outputs),
        "eigh": (outcore.eigh, problem.outputs) if has_vectors else (outcore.eigvalsh, None),
        "svd": (outcore.svd, ("u", "output", "vh")) if has_vectors else (outcore.svdvals, None),
        "qr": (outcore.qr, ("q", "output") if has_vectors else None),
    }.get(problem.command) or (getattr(outcore, problem.command), None)
    if problem.command == "qr" and not has_vectors:
        options["mode"] = "r"
    results = function(*problem.inputs, **options)
    return dict(zip(names, results, strict=False)) if names else {"output": results}


def draw(seed, number, gpu):
    dice = Dice([seed, number], TILES, extents=(90, 160), edges=0.05 if gpu else 0.15)
    problem = MAKERS[number % len(MAKERS)](dice)
    limits = {"gpus": GPUS * gpu, "cpus": dice.pick(1, 2, 3, 4, 7)} | dice.sometimes(0.9, tile=dice.tile)
    return dice, problem, limits


def run_case(seed, number, gpu):
    """The worst figure and the report."""
    dice, problem, limits = draw(seed, number, gpu)
    verify = dice.chance(0.25)

    def refusal_of(budgets):
        try:
            outcore.plan(compute, problem, verify=verify, runtime=outcore.Runtime(**limits, **budgets))
        except outcore.ResourceError as error:
            return str(error)

    is_squeezed = gpu or dice.chance(0.92)
    budgets = loosened(dice, least_budgets(refusal_of, gpu), 1.5 if gpu else 2.5) if is_squeezed else {}
    results = compute(problem, verify=verify, runtime=outcore.Runtime(**limits, **budgets))
    report = outcore.last_report()
    for key, budget in budgets.items():
        require(report["peak"][key.removesuffix("_memory")] <= budget, f"{key}={budget} was exceeded")
    if gpu and all(a.size for a in problem.inputs):
        require(report["tasks"]["gpu"] > 0, "no task ran on the GPU")
    return judge(problem, results), report


def try_case(*case):
    try:
        return run_case(*case)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def run_share(arguments, numbers):
    """The figure and the report of each case that passes."""
    passed = []
    with closing(Worker(try_case, patience=120)) as worker:
        for number in numbers:
            case = arguments.seed, number, arguments.gpu
            try:
                outcome = worker(*case)
            except Lost as error:
                outcome = str(error)
            if isinstance(outcome, str):
                _, problem, limits = draw(*case)
                announce_failure(arguments, number, f"{problem} {limits}: {outcome}")
            else:
                passed.append((*outcome, number))
            if number % 100 == 99:
                print(f"{number + 1} begun", file=sys.stderr, flush=True)
    return passed


def summarize(passed, count):
    reports = [report for _, report, _ in passed]
    spilled = [report for report in reports if report["bytes"]["disk_written"] > 0]
    print(f"{len(passed)} of {count} cases passed")
    for key in ("command", "dtype"):
        print(", ".join(f"{name} {n}" for name, n in sorted(Counter(r[key] for r in reports).items())))
    on_three_tiers = sum(report["bytes"].get("to_gpu", 0) > 0 for report in spilled)
    print(f"{len(spilled)} spilled, and {on_three_tiers} used all three tiers")
    if passed:
        figure, report, number = max(passed, key=lambda outcome: outcome[0])
        print(
            f"worst scaled residual: {figure:.3g} of {LIMIT} allowed, in case {number}, {report['command']}"
        )


def main():
    arguments = parse_arguments(__doc__, count=2000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the workers' NumPy
    numbers = range(arguments.count) if arguments.case is None else [arguments.case]
    pending = iter(numbers)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        shares = [pool.submit(run_share, arguments, pending) for _ in range(arguments.jobs)]
    passed = [outcome for share in shares for outcome in share.result()]
    summarize(passed, len(numbers))
    return int(len(passed) < len(numbers))


if __name__ == "__main__":
    sys.exit(main())
