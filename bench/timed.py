"""Runs a command, and prints its seconds and its peak RSS in bytes.

Linux starts a child's peak at its parent's. The benchmark's own process grows to hundreds of megabytes, so it
has this small one start each command.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
