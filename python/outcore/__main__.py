"""The `outcore` command, which the package carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    program = str(Path(__file__).parent / "bin/outcore")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
