#pragma once

#include <memory>
#include <optional>

#include "support/ranks.hpp"

// The ways to become one of several ranks.

namespace outcore {

/// Whether mpirun, srun or the like has started this process as one of several. OUTCORE_MPI=0 says no.
bool is_one_of_several();

/// Undoes the binding that Open MPI gives by default, which for two ranks is to one core each.
void take_launchers_cores();

/// Starts MPI, which ends with the result.
std::shared_ptr<const Ranks> join_world();

/// Collective. The caller has started MPI, and names its communicator as Fortran would.
std::shared_ptr<const Ranks> join_communicator(int handle);

/// Its name and version, or that this build has none.
std::string describe_mpi();

/// Collective.
Ranks::Neighbours find_neighbours(const Ranks& ranks);

}  // namespace outcore
