#pragma once

#include <filesystem>
#include <optional>

#include "outcore/types.hpp"

// These functions find what this process may use of the machine.

namespace outcore {

/// The cores in the affinity mask, no more than the cgroup's CPU quota.
int usable_cores();

struct HostMemory {
  Bytes total = 0;      ///< The process could never hold more than this.
  Bytes available = 0;  ///< It can take this much now, counting caches that the kernel would drop.
};

/// Physical memory, within the limits of the process's cgroups (v1 or v2) and their parents.
/// `root` stands for "/", so that tests can supply /proc and /sys.
HostMemory host_memory(const std::filesystem::path& root = "/");

/// Returns what `ulimit -v` leaves of the address space, if it is set.
std::optional<Bytes> address_space_left();

/// $TMPDIR, /tmp, /var/tmp or the working directory: the first that is writable and on a real disk.
std::filesystem::path default_scratch_directory();

}  // namespace outcore
