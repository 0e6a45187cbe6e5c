// This file stands in for the others in a build without MPI.

#include "execute/mpi/join.hpp"
#include "execute/mpi/network.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

[[noreturn]] void refuse() {
  fail(ErrorKind::usage,
       "this Outcore was built without MPI, so it cannot run as several ranks: install Open MPI and build it "
       "again, or set OUTCORE_MPI=0 to run each process on its own");
}

}  // namespace

std::shared_ptr<const Ranks> join_world() { refuse(); }

std::shared_ptr<const Ranks> join_communicator(int /*handle*/) { refuse(); }

std::unique_ptr<Network> start_network(const Ranks& /*ranks*/) { refuse(); }

std::string describe_mpi() { return "not in this build"; }

}  // namespace outcore
