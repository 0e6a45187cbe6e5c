#include "execute/gpu_choice.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>

#include "execute/executor.hpp"
#include "execute/machine.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

constexpr double flops_worth_a_cold_gpu = 4e9;
constexpr double flops_worth_a_warm_gpu = 3e8;

/// cuBLAS and cuSOLVER take this much of a GPU for handles and code, after its free memory is measured.
constexpr Bytes gpu_library_cost = 512 * MiB;

/// Each entry says why a GPU cannot be used.
using Obstacles = std::vector<std::string>;

struct Candidate {
  int id = 0;
  Bytes free = 0;
};

/// On the cores, to evaluate an entry or to fetch it from a GPU takes about as long as 200 flops.
double work_of(const Workload& workload) { return workload.flops + 200 * workload.derived_entries; }

bool wants_gpus(const Limits& limits, const Workload& workload, bool warm) {
  constexpr double tiny = 1 << 14;
  if (limits.gpus) return *limits.gpus > 0;
  if ((workload.gpu_with_data || limits.keep_on_gpu) &&
      std::max(workload.elements, workload.derived_entries) >= tiny)
    return true;
  const double flops = work_of(workload);
  return flops >= (warm ? flops_worth_a_warm_gpu : flops_worth_a_cold_gpu) ||
         (flops > 0 && limits.gpu_memory);
}

/// Returns the GPUs that both StarPU and our kernels can run on.
std::vector<int> supported_gpus(int count, Obstacles& obstacles) {
  std::vector<int> supported;
  const int drivable = starpu_gpu_limit();
  for (int id = 0; id < std::min(count, drivable); ++id) {
    try {
      const cuda::GpuInfo& gpu = cuda::describe_gpu(id);
      if (gpu.obstacle.empty()) {
        supported.push_back(id);
      } else {
        obstacles.push_back(fmt::format("GPU {} ({}) cannot be used: {}", id, gpu.name, gpu.obstacle));
      }
    } catch (const Error& error) {
      obstacles.push_back(fmt::format("GPU {} cannot be used: {}", id, error.what()));
    }
  }
  if (count > drivable) {
    obstacles.push_back(fmt::format(
        "StarPU cannot drive a GPU beyond the first {} unless CUDA_VISIBLE_DEVICES lists it earlier",
        drivable));
  }
  return supported;
}

/// Returns this rank's share of the GPUs that it sees, which are named by CUDA's device numbers.
GpuShare share_among_ranks(const std::vector<int>& ids, const Ranks& ranks) {
  std::string own;
  for (const int id : ids) own += cuda::describe_gpu(id).identity + ' ';
  std::vector<std::vector<std::string>> seen;
  for (const std::string& text : ranks.gather(own)) {
    std::istringstream words(text);
    seen.emplace_back(std::istream_iterator<std::string>(words), std::istream_iterator<std::string>());
  }
  GpuShare share = deal_out_gpus(seen, ranks.index());
  for (int& place : share.places) place = ids.at(place);
  return share;
}

/// Returns the GPUs that have room for tiles, the emptiest first. To measure a GPU takes a context, which
/// costs time and other users' memory, so the search ends once it has found `wanted` that are nearly empty.
std::vector<Candidate> gpus_with_room(const std::vector<int>& ids, int wanted, Obstacles& obstacles) {
  std::vector<Candidate> usable;
  for (const int id : ids) {
    if (wanted == 0) break;
    try {
      const cuda::GpuInfo& gpu = cuda::describe_gpu(id);
      Bytes free = cuda::free_memory(id);
      // CUDA counts the page cache as taken, though the kernel gives it up, and knows nothing of cgroups.
      if (gpu.shares_host_memory) free = host_memory().available;
      if (free < gpu_library_cost + 16 * MiB) {
        obstacles.push_back(
            fmt::format("other processes leave only {} free on GPU {}", format_bytes(free), id));
        continue;
      }
      usable.push_back({id, free - gpu_library_cost});
      if (free >= gpu.total / 10 * 9) --wanted;
    } catch (const Error& error) {
      obstacles.push_back(fmt::format("GPU {} cannot be used: {}", id, error.what()));
    }
  }
  std::ranges::stable_sort(usable, std::greater{}, &Candidate::free);
  usable.resize(std::min<std::size_t>(usable.size(), most_gpus));
  return usable;
}

[[noreturn]] void refuse_demand(int demanded, std::size_t usable, const Obstacles& obstacles,
                                const Ranks& ranks) {
  fail(ErrorKind::resources,
       OPTION("gpus=") "{} was demanded, but {} can be used{}{}. Leave " OPTION(
           "gpus") " out to use what there is{}",
       demanded, usable, obstacles.empty() ? "" : ": ", fmt::join(obstacles, "; "),
       ranks.count() > 1
           ? ""
           : ". The command can plan for another machine's GPUs, given " OPTION("dry_run") " with " OPTION(
                 "ranks=") "1 and their budget, such as " OPTION("gpu_memory=") "72GiB");
}

double speed_of(int gpu, const Workload& workload) {
  return cuda::profile_of(cuda::describe_gpu(gpu)).rate_in(workload.tile_dtype());
}

/// A job that passes over its matrix many times has the GPUs wait for each other at each pass, so each GPU
/// should get half a second of work.
int gpus_worth_using(const std::vector<int>& ids, const Workload& workload) {
  if (!workload.revisits_matrix) return most_gpus;
  double fastest = 1;
  for (const int id : ids) fastest = std::max(fastest, speed_of(id, workload));
  return static_cast<int>(std::clamp<double>(2 * workload.flops / fastest, 1, most_gpus));
}

/// A card with under a quarter of the fastest one's rate would gain little, and the others would wait
/// whenever a panel falls to it. The GPUs must be sorted by their rates.
void leave_out_slow_gpus(std::vector<Candidate>& gpus, const Workload& workload, const Notify& notify) {
  const double fastest = speed_of(gpus.front().id, workload);
  for (; 4 * speed_of(gpus.back().id, workload) < fastest; gpus.pop_back()) {
    notify(fmt::format("GPU {} ({}) would slow this run down, so the run does without it", gpus.back().id,
                       cuda::describe_gpu(gpus.back().id).name));
  }
}

/// The fastest GPU must come first.
GpuTeam team_of(const std::vector<int>& ids, const Workload& workload) {
  GpuTeam team;
  int divisor = Distribution::heaviest;  // This is the first GPU's weight.
  for (const int id : ids) {
    const double share = speed_of(id, workload) / speed_of(ids.front(), workload);
    team.weights.push_back(std::max(static_cast<int>(std::round(Distribution::heaviest * share)), 1));
    divisor = std::gcd(divisor, team.weights.back());
    unsigned& peers = team.peers.emplace_back();
    for (std::size_t source = 0; source < ids.size(); ++source)
      peers |= ids[source] != id && cuda::has_peer_access(id, ids[source]) ? 1U << source : 0;
  }
  for (int& weight : team.weights) weight /= divisor;
  return team;
}

GpuChoice take(const std::vector<Candidate>& gpus, int sharers, const Notify& notify) {
  GpuChoice choice{.profile = cuda::profile_of(cuda::describe_gpu(gpus.front().id)),
                   .free = std::ranges::min(gpus, {}, &Candidate::free).free};
  // Each rank on the GPU pays for the libraries.
  choice.share = std::max<Bytes>(choice.free - (sharers - 1) * gpu_library_cost, 0) / sharers;
  std::string stream_hazard;
  for (const Candidate candidate : gpus) {
    const cuda::GpuInfo& gpu = cuda::describe_gpu(candidate.id);
    choice.ids.push_back(candidate.id);
    choice.profile = slower_of(choice.profile, cuda::profile_of(gpu));
    choice.shares_host_memory = choice.shares_host_memory || gpu.shares_host_memory;
    if (stream_hazard.empty()) stream_hazard = gpu.stream_hazard;
  }
  if (!stream_hazard.empty())
    notify(stream_hazard +
           ", so the run computes on one stream: install cuBLAS 13.2 or later for full speed");
  return choice;
}

}  // namespace

GpuShare deal_out_gpus(const std::vector<std::vector<std::string>>& seen, int rank) {
  // The ranks that have the least choice go first.
  std::vector<int> order(seen.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int other) { return seen[other].size(); });

  GpuShare share;
  std::map<std::string, int> users;
  // In the first round each rank gets a GPU, even if it has to share. Later rounds deal out those left over.
  for (std::size_t round = 0; round < seen[rank].size(); ++round) {
    for (const int other : order) {
      const auto least_used =
          std::ranges::min_element(seen[other], {}, [&](const std::string& gpu) { return users[gpu]; });
      if (least_used == seen[other].end() || (round > 0 && users[*least_used] > 0)) continue;
      ++users[*least_used];
      if (other == rank) share.places.push_back(static_cast<int>(least_used - seen[other].begin()));
    }
  }
  if (!share.places.empty()) share.sharers = users[seen[rank][share.places.front()]];
  return share;
}

GpuChoice choose_gpus(const Limits& limits, const Workload& workload, bool gpus_are_warm,
                      const Notify& notify, const Ranks& ranks) {
  const bool is_wanted = wants_gpus(limits, workload, gpus_are_warm);
  const cuda::GpuSurvey survey = is_wanted ? cuda::survey_gpus() : cuda::GpuSurvey{};
  Obstacles obstacles;
  GpuShare share{supported_gpus(survey.gpus, obstacles)};
  if (ranks.count() > 1) share = share_among_ranks(share.places, ranks);
  if (!is_wanted) return {};

  if (survey.is_unusable) {
    obstacles.push_back("the GPU cannot be used: " + survey.why_none);
  } else if (survey.gpus == 0 && limits.gpus) {  // A machine that simply has no GPU needs no note.
    obstacles.push_back(survey.why_none);
  }
  const int wanted = limits.gpus.value_or(limits.keep_on_gpu ? 1 : gpus_worth_using(share.places, workload));
  // Only the GPU that has the data can reach it without the host, so it works alone if it has room.
  std::vector<Candidate> gpus;
  if (workload.gpu_with_data && limits.gpus.value_or(1) == 1 &&
      std::erase(share.places, *workload.gpu_with_data) > 0)
    gpus = gpus_with_room({*workload.gpu_with_data}, 1, obstacles);
  // The search for room may end early, so it starts with the best cards.
  std::ranges::stable_sort(share.places, std::greater{}, [&](int id) {
    return std::pair{speed_of(id, workload), cuda::describe_gpu(id).total};
  });
  if (gpus.empty()) gpus = gpus_with_room(share.places, wanted, obstacles);
  if (limits.gpus > std::ssize(gpus)) refuse_demand(*limits.gpus, gpus.size(), obstacles, ranks);
  if (!limits.gpus || share.sharers > 1) {
    for (const std::string& obstacle : obstacles) notify(obstacle + ", so the run does without it");
  }
  if (gpus.empty() || (work_of(workload) == 0 && !limits.keep_on_gpu)) return {};

  // All GPUs get the same budget, so one that is mostly taken would shrink the others' blocks.
  const Bytes enough = std::min(gpus.front().free / 2, limits.gpu_memory.value_or(gpus.front().free));
  if (limits.gpus) gpus.resize(wanted);
  std::erase_if(gpus, [&](Candidate gpu) { return !limits.gpus && gpu.free < enough; });
  std::ranges::stable_sort(gpus, std::greater{}, [&](Candidate gpu) { return speed_of(gpu.id, workload); });
  gpus.resize(std::min<std::size_t>(gpus.size(), wanted));
  if (!limits.gpus) leave_out_slow_gpus(gpus, workload, notify);
  GpuChoice choice = take(gpus, share.sharers, notify);
  choice.team = team_of(choice.ids, workload);
  return choice;
}

}  // namespace outcore
