#include "execute/mpi/binding.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace outcore {
namespace {

bool is_set(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0';
}

bool is_under_open_mpi_4() { return is_set("OMPI_MCA_orte_bound_at_launch"); }

bool is_under_open_mpi_5() { return is_set("PRTE_LAUNCHED"); }

/// A user places ranks with these parameters, which Open MPI 4 and 5 spell differently.
constexpr std::array placing_variables{"OMPI_MCA_hwloc_base_binding_policy",
                                       "OMPI_MCA_rmaps_base_mapping_policy",
                                       "OMPI_MCA_hwloc_base_cpu_set",
                                       "OMPI_MCA_hwloc_base_cpu_list",
                                       "OMPI_MCA_orte_rankfile",
                                       "PRTE_MCA_hwloc_default_binding_policy",
                                       "PRTE_MCA_rmaps_default_mapping_policy",
                                       "PRTE_MCA_hwloc_default_cpu_list"};

/// Returns whether a word of `mpirun`'s command line places ranks, as an option or as a parameter's name.
bool places_ranks(std::string_view word) {
  if (word.ends_with("binding_policy") || word.ends_with("mapping_policy") || word.ends_with("cpu_list"))
    return true;
  const std::size_t dashes = word.find_first_not_of('-');
  if (dashes == 0 || dashes == std::string_view::npos) return false;
  constexpr std::array options{"bind-to", "bindto",  "map-by",   "mapby",   "rankfile",
                               "rf",      "cpu-set", "cpu-list", "cpus-per"};
  return std::ranges::any_of(options,
                             [&](const char* option) { return word.substr(dashes).starts_with(option); });
}

}  // namespace

BindingOrigin find_binding_origin() {
  if (std::ranges::any_of(placing_variables, is_set)) return BindingOrigin::user;
  if (is_under_open_mpi_4()) return BindingOrigin::launchers_default;
  if (!is_under_open_mpi_5()) return BindingOrigin::unknown;

  std::ifstream command_line(fmt::format("/proc/{}/cmdline", getppid()));
  std::string word;
  std::getline(command_line, word, '\0');
  const std::string parent = std::filesystem::path(word).stem();
  if (parent != "prterun" && parent != "mpirun" && parent != "mpiexec") return BindingOrigin::unknown;
  while (std::getline(command_line, word, '\0')) {
    if (places_ranks(word)) return BindingOrigin::user;
  }
  return BindingOrigin::launchers_default;
}

void take_launchers_cores() {
  cpu_set_t mask{};
  if (sched_getaffinity(getppid(), sizeof mask, &mask) == 0) sched_setaffinity(0, sizeof mask, &mask);
}

std::optional<std::string> describe_idle_cores(const Ranks& ranks) {
  if (ranks.count() == 1 || !(is_under_open_mpi_4() || is_under_open_mpi_5())) return std::nullopt;
  cpu_set_t own{};
  cpu_set_t launchers{};
  if (sched_getaffinity(0, sizeof own, &own) != 0 ||
      sched_getaffinity(getppid(), sizeof launchers, &launchers) != 0)
    return std::nullopt;
  const int in_use = CPU_COUNT(&own) * ranks.neighbours().on_node / ranks.neighbours().on_cores;
  if (2 * in_use > CPU_COUNT(&launchers)) return std::nullopt;
  return fmt::format(
      "mpirun has bound this node's ranks to {} of its {} CPUs: to use them all, give it `--bind-to none` "
      "and no other binding",
      in_use, CPU_COUNT(&launchers));
}

}  // namespace outcore
