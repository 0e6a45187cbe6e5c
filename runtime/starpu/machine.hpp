#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "outcore/types.hpp"

// What this process may use of the machine.

namespace outcore {

/// The cores in the affinity mask, no more than the cgroup's CPU quota.
int usable_cores();

struct HostMemory {
  Bytes total = 0;      ///< the most that the process could ever hold
  Bytes available = 0;  ///< what it can take now, counting caches that the kernel would drop
};

/// Physical memory, within the limits of the process's cgroups (v1 or v2) and their parents.
/// `root` stands for "/", so that tests can supply /proc and /sys.
HostMemory host_memory(const std::filesystem::path& root = "/");

/// What `ulimit -v` leaves of the address space, if it is set.
std::optional<Bytes> address_space_left();

/// $TMPDIR, /tmp, /var/tmp or the working directory: the first that is writable and on a real disk.
std::filesystem::path default_scratch_directory();

/// Whether files in the directory take RAM, as on tmpfs.
bool is_in_memory(const std::filesystem::path& directory);

/// StarPU indexes its arrays by CUDA's number for a GPU, so it can only drive those numbered below this.
int starpu_gpu_limit();

/// The version of the loaded StarPU.
std::string describe_starpu();

}  // namespace outcore
