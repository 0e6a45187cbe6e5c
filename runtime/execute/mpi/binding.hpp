#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "support/ranks.hpp"

// Open MPI binds each rank to a few cores by default, since it expects one rank for each core.

namespace outcore {

/// Who chose a rank's cores. Where ranks know different things, the later value holds for all.
enum class BindingOrigin : std::uint8_t { unknown, launchers_default, user };

/// Open MPI 5 leaves no trace of the user's choice in the environment, so only the ranks that `mpirun` starts
/// on its own node can tell, from its arguments.
BindingOrigin find_binding_origin();

/// Gives the calling thread, and those that it starts later, all the cores of the parent process.
void take_launchers_cores();

/// Returns a note if Open MPI's binding leaves at least half of the launcher's cores idle.
std::optional<std::string> describe_idle_cores(const Ranks& ranks);

}  // namespace outcore
