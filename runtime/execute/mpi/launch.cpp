#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "execute/mpi/join.hpp"

namespace outcore {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

bool is_one_of_several() {
  if (variable("OUTCORE_MPI") == "0") return false;
  const auto is_several = [](std::string_view size) { return !size.empty() && size != "1"; };
  return is_several(variable("OMPI_COMM_WORLD_SIZE")) || is_several(variable("PMI_SIZE")) ||
         (!variable("PMIX_RANK").empty() && is_several(variable("SLURM_STEP_NUM_TASKS")));
}

Ranks::Neighbours find_neighbours(const Ranks& ranks) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  const std::vector<std::string> nodes = ranks.gather(host.data());
  const std::vector<cpu_set_t> masks = ranks.join(std::vector{mask});

  Ranks::Neighbours neighbours;
  for (int other = 0; other < ranks.count(); ++other) {
    if (other == ranks.index() || nodes[other] != nodes[ranks.index()]) continue;
    ++neighbours.on_node;
    cpu_set_t common{};
    CPU_AND(&common, &mask, &masks[other]);
    if (CPU_COUNT(&common) > 0) ++neighbours.on_cores;
  }
  return neighbours;
}

}  // namespace outcore
