"""Runs a command, and prints its seconds and its peak RSS in bytes.

Linux counts a parent's peak RSS as part of its child's. The benchmark's own process grows to hundreds of
megabytes, so this small script starts each command instead.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
