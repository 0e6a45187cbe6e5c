#pragma once

#include <memory>
#include <optional>

#include "support/ranks.hpp"

// The ways to become one of several ranks.

namespace outcore {

/// Whether mpirun, srun or the like has started this process as one of several. OUTCORE_MPI=0 says no.
bool is_one_of_several();

/// Starts MPI, which ends with the result, and undoes Open MPI's default binding. Throws if the launcher
/// belongs to another MPI.
std::shared_ptr<const Ranks> join_world();

/// Collective. The caller has started MPI, and names its communicator as Fortran would.
std::shared_ptr<const Ranks> join_communicator(int handle);

/// Its name and version, or that this build has none.
std::string describe_mpi();

/// Collective.
Ranks::Neighbours find_neighbours(const Ranks& ranks);

}  // namespace outcore
