"""Lists what programs can rely on in a build, as named facts. A later build may only add to them.

For a release, `python tests/release/interface.py CHECKOUT` prints the facts of CHECKOUT/build as JSON.
"""

import importlib
import inspect
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

RELEASE = Path(__file__).parents[1] / "samples/release-f512585"

# These have only the options that they cannot do without, so their results show the defaults at work.
PLAIN_JOBS = [
    "cholesky gen:spd:3",
    "inverse gen:random:3",
    "solve gen:random:3 gen:random:3x2:1",
    "gemm gen:random:3 gen:random:3:1 --add gen:random:3:2",
    "gram gen:random:3x2",
    "eigh gen:symmetric:3",
    "power gen:spd:3 --exponent 0.5",
    "lu gen:random:3",
    "qr gen:random:4x2",
    "svd gen:random:4x2",
    "lstsq gen:random:4x2 gen:random:4x1:1",
    "pinv gen:random:3x2",
    "convert gen:minij:3",
    "convert gen:ones-plus-identity:2",
    "convert counting.bin --raw-shape 2x3",
]
# With the plain jobs, these have every key that a report can have.
REPORTING_JOBS = [
    "cholesky gen:spd:20 --jitter 0.5 --verify --checkpoint saved",
    "solve gen:spd:20 gen:random:20x2 --assume spd --refine",
    "lu gen:random:20 --dtype c128",
    "eigh gen:symmetric:70 --with-vectors --verify --tile 16",
    "inverse nearly-singular.npy",
    "cholesky gen:spd:99 --tile 16 --dry-run --ranks 2",
]


def signature_facts(name, function):
    parameters = inspect.signature(function).parameters.values()
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    yield f"{name} requires", [p.name for p in parameters if p.default is p.empty and p.kind not in variadic]
    for place, parameter in enumerate(parameters):
        kind = parameter.kind.description
        if parameter.kind in variadic:
            yield f"{name} is {kind}", True
            continue
        position = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {place}"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"{name}({parameter.name})", kind + position + default


def class_facts(name, kind):
    for base in kind.__mro__[1:-1]:
        yield f"{name} derives from {base.__name__}", True
    for key in getattr(kind, "__optional_keys__", ()):
        yield f"{name} has the optional key {key}", True
    if hasattr(kind, "_fields"):
        yield f"{name} unpacks to", list(kind._fields)
    for member, value in inspect.getmembers(kind):
        if inspect.isfunction(value) and (
            member[0] != "_" or member in ("__init__", "__enter__", "__exit__")
        ):
            yield from signature_facts(f"{name}.{member}", value)
        elif isinstance(value, property):
            yield f"{name}.{member}", "property"


def python_facts(_checkout, _folder):
    package = importlib.import_module("outcore")
    for name in [*package.__all__, "open"]:
        value = getattr(package, name)
        yield f"{name} is exported", name in package.__all__
        if inspect.isclass(value):
            yield from class_facts(name, value)
        elif callable(value):
            yield from signature_facts(name, value)
    factor = package.CholeskyFactor(np.eye(2))
    for attribute in vars(factor):
        if attribute[0] != "_":
            yield f"CholeskyFactor.{attribute}", "attribute"
    yield from key_facts("last_report()", package.last_report())


def run(checkout, folder, *arguments, status=0):
    command = [checkout / "build/bin/outcore", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


def options_by_command(checkout, folder):
    """Each option is its short form, its name, the word for its value and its help."""
    commands = re.findall(r"^  outcore (\w+)", run(checkout, folder, "--help").stdout, re.MULTILINE)
    option = re.compile(r"^  (?:(-\w), )?--([\w-]+) (\S*) +(.*)", re.MULTILINE)
    return {command: option.findall(run(checkout, folder, command, "--help").stdout) for command in commands}


def option_facts(checkout, folder):
    for command, options in options_by_command(checkout, folder).items():
        for short, name, value, text in options:
            yield f"{command} --{name}", "takes a value" if value else "is a switch"
            if short:
                yield f"{command} {short}", name
            for choice in value.split("|") if "|" in value else ():
                yield f"{command} --{name} {choice}", True
            if default := re.search(r"\(default: (\w+)[),]", text):
                yield f"{command} --{name} by default", default[1]


def result_facts(checkout, folder):
    np.arange(6.0).tofile(folder / "counting.bin")
    for job in PLAIN_JOBS:
        run(checkout, folder, *job.split(), "-o", "x.npy")
        result = np.load(folder / "x.npy")
        yield f"{job}: type and shape", f"{result.dtype} {result.shape}"
        yield f"{job}: entries", [round(entry, 12) for entry in result.ravel().tolist()]


def key_facts(path, value):
    """The kind of value under each key. The items of a list are pooled."""
    kinds = {dict: "object", list: "list", str: "text", bool: "boolean", int: "number", float: "number"}
    yield path, kinds[type(value)]
    if isinstance(value, dict):
        for key, item in value.items():
            yield from key_facts(f"{path}/{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from key_facts(f"{path}[]", item)


def report_facts(checkout, folder):
    np.arange(6.0).tofile(folder / "counting.bin")
    np.save(folder / "nearly-singular.npy", [[1, 1], [1, 1 + 2**-52]])
    for job in PLAIN_JOBS + REPORTING_JOBS:
        run(checkout, folder, *job.split(), "--report", "r.json")
        yield from key_facts(f"{job}: ", json.loads((folder / "r.json").read_text()))


def batch_facts(checkout, folder):
    shutil.copy(RELEASE / "jobs.toml", folder)
    for attempt in ("first run", "second run"):
        run(checkout, folder, "run", "jobs.toml", status=4)  # Its last job is not positive definite.
        yield from key_facts(f"{attempt}: ", json.loads((folder / "batch.json").read_text()))

    # A batch lists the faults of all its jobs, so one file with a job for each key tries them all.
    keys = [
        (command, name.replace("-", "_"))
        for command, options in options_by_command(checkout, folder).items()
        if any(name == "output" for _, name, _, _ in options)
        for _, name, _, _ in options
    ]
    unknown = ("cholesky", "no_such_key")
    jobs = (
        f'[[job]]\ncommand = "{command}"\ninputs = []\n{key} = "1"\n' for command, key in [*keys, unknown]
    )
    (folder / "keys.toml").write_text("".join(jobs))
    faults = run(checkout, folder, "run", "keys.toml", status=2).stderr
    refused = re.findall(r"(\w+) has no option '(\w+)'", faults)
    assert unknown in refused
    for command, key in keys:
        yield f"{command} has the key {key}", (command, key) not in refused


def c_facts(checkout, _folder):
    headers = checkout / "runtime/include/outcore"
    text = "".join((headers / name).read_text() for name in ("outcore.h", "outcore_mpi.h"))
    text = " ".join(re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL).split())
    for result, name, parameters in re.findall(r"OUTCORE_API ([\w *]+) (\w+)\((.*?)\);", text):
        yield name, f"{result} ({parameters})"
    for result, name, parameters in re.findall(r"typedef (\w+) \(\*(\w+)\)\((.*?)\);", text):
        yield name, f"{result} (*)({parameters})"
    for body in re.findall(r"enum \{(.*?)\}", text):
        number = -1
        for name, given in re.findall(r"(OUTCORE_\w+)(?: = (-?\d+))?", body):
            number = int(given) if given else number + 1
            yield name, number


PARTS = {
    "python": python_facts,
    "options": option_facts,
    "results": result_facts,
    "reports": report_facts,
    "batches": batch_facts,
    "c": c_facts,
}


def main():
    checkout = Path(sys.argv[1]).resolve()
    sys.path.insert(0, str(checkout / "build/python"))
    parts = []
    for part, facts_of in PARTS.items():
        with tempfile.TemporaryDirectory() as folder:
            facts = sorted(dict(facts_of(checkout, Path(folder))).items())
        lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in facts)
        parts.append(f'"{part}": {{\n{lines}\n}}')
    print("{" + ",\n".join(parts) + "}")


if __name__ == "__main__":
    main()
