#ifndef OUTCORE_OUTCORE_MPI_H
#define OUTCORE_OUTCORE_MPI_H

#include <mpi.h>

#include "outcore/outcore.h"

/* A runtime whose calls all ranks of `communicator` make together, with the same matrices and options. The
 * limits are each rank's. This is collective too, and MPI must run with MPI_THREAD_MULTIPLE. */
static inline int outcore_runtime_create_mpi(MPI_Comm communicator, const outcore_options* limits,
                                             outcore_runtime** runtime) {
  return outcore_runtime_create_fortran(MPI_Comm_c2f(communicator), limits, runtime);
}

#endif
