"""Runs clang-tidy on every file of a build, skipping those that have passed with exactly the same input."""

import argparse
import functools
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# clang-tidy 22 skips system headers, which halves the time of a run.
CLANG_TIDY = shutil.which("clang-tidy-22") or "clang-tidy"


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(command: str, directory: str, tool: bytes) -> str:
    """Covers the tool, its settings, the flags, the source and every file that it includes."""
    arguments = shlex.split(command)
    del arguments[arguments.index("-o") : arguments.index("-o") + 2]
    rule = subprocess.check_output([*arguments, "-M", "-MT", "target"], cwd=directory, text=True)
    names = shlex.split(rule.replace("\\\n", " "))[1:]
    contents = b"".join(digest_of(Path(directory, name)) for name in names)
    return hashlib.sha256((tool + command.encode()).replace(bytes(ROOT), b"") + contents).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("cache", type=Path)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    tool = subprocess.check_output([CLANG_TIDY, "--version"])
    tool += b"".join(path.read_bytes() for path in (ROOT / ".clang-tidy", ROOT / "tests/.clang-tidy"))

    def passes(entry: dict[str, str]) -> bool:
        stamp = options.cache / fingerprint(entry["command"], entry["directory"], tool)
        if stamp.exists():
            return True
        done = subprocess.run(
            [CLANG_TIDY, "--quiet", "-p", options.build, entry["file"]], capture_output=True, text=True
        )
        if done.returncode != 0:
            print(done.stdout, done.stderr, flush=True)
            return False
        stamp.touch()
        return True

    entries = json.loads((options.build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
