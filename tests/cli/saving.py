"""Runs that are caught in the middle, and their checkpoint folders."""

import json
import subprocess
import time
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "samples/checkpoint-1"


def steps_in(folder):
    try:
        return json.loads((folder / "outcore.checkpoint").read_text().splitlines()[1])["steps"]
    except FileNotFoundError:
        return 0


def start_slowly(outcore, *arguments, until, **options):
    """A run that saves after each of thousands of tasks, once `until` holds."""
    command = [outcore.binary, *arguments, "--checkpoint-every", "0"]
    process = subprocess.Popen(command, cwd=outcore.folder, stderr=subprocess.PIPE, text=True, **options)
    deadline = time.monotonic() + 60
    while not until():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.001)
    return process


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
