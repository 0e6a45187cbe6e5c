#pragma once

#include <memory>

#include "support/ranks.hpp"

// These functions make a process one of several ranks.

namespace outcore {

/// Tells whether mpirun, srun or the like has started this process as one of several. OUTCORE_MPI=0 says no.
bool is_one_of_several();

/// Starts MPI, which ends with the result, and undoes Open MPI's default binding. Throws if the launcher
/// belongs to another MPI.
std::shared_ptr<const Ranks> join_world();

/// The caller has started MPI, and names its communicator as Fortran would. All its ranks call this together.
std::shared_ptr<const Ranks> join_communicator(int handle);

/// Returns the MPI's name and version, or says that this build has none.
std::string describe_mpi();

/// All ranks must call this together.
Ranks::Neighbours find_neighbours(const Ranks& ranks);

}  // namespace outcore
