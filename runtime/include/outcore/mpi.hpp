#pragma once

#include <mpi.h>

#include "outcore/outcore.hpp"

namespace outcore {

/// A runtime whose calls all ranks of `communicator` make together, with the same matrices and options. The
/// limits are each rank's. This is collective too, and MPI must run with MPI_THREAD_MULTIPLE.
inline Runtime runtime_on(MPI_Comm communicator, const Limits& limits = {}) {
  return Runtime::on_fortran_communicator(MPI_Comm_c2f(communicator), limits);
}

}  // namespace outcore
