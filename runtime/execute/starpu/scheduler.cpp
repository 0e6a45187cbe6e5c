#include "execute/starpu/scheduler.hpp"

#include <algorithm>
#include <thread>

#include "support/fail.hpp"

namespace outcore {
namespace {

constexpr std::size_t cpu_stations = 4;
constexpr int urgent_streams = 2;

Scheduler* current = nullptr;

}  // namespace

Scheduler::Scheduler(const Plan& plan)
    : workers_(plan.workers), gpus_(plan.residency.gpus), stations_(cpu_stations + gpus_) {
  current = this;
  policy_.policy_name = "outcore";
  policy_.policy_description = "submission order within each lane";
  policy_.worker_type = STARPU_WORKER_LIST;
  policy_.prefetches = 1;  // Otherwise StarPU would prefetch for each ready task.
  policy_.init_sched = [](unsigned /*context*/) {};
  policy_.deinit_sched = [](unsigned /*context*/) {};
  policy_.push_task = [](starpu_task* task) {
    current->push(task);
    return 0;
  };
  policy_.pop_task = [](unsigned /*context*/) {
    starpu_worker_relax_on();  // This tells StarPU that the worker may block here.
    starpu_task* const task = current->pop(starpu_worker_get_id());
    starpu_worker_relax_off();
    return task;
  };
}

Scheduler::~Scheduler() { current = nullptr; }

void Scheduler::assign_workers() {
  int cpu_workers = 0;
  std::vector<int> gpu_workers(gpus_);
  for (int worker = 0; worker < static_cast<int>(starpu_worker_get_count()); ++worker) {
    if (starpu_worker_get_type(worker) == STARPU_CUDA_WORKER) {
      const std::vector<int>& ids = workers_.gpu_ids;
      const auto gpu =
          static_cast<int>(std::find(ids.begin(), ids.end(), starpu_worker_get_devid(worker)) - ids.begin());
      const int index = gpu_workers.at(gpu)++;
      posts_.push_back(index < 2 ? Post{{index == 0 ? Lane::upload : Lane::download, gpu}}
                                 : Post{{Lane::gpu, gpu}, index - 2});
    } else if (const int index = cpu_workers++; index < workers_.disk + workers_.output) {
      posts_.push_back({{index < workers_.disk ? Lane::disk : Lane::output}});
    } else {
      posts_.push_back({{index < workers_.helpers() ? Lane::network : Lane::cpu}});
    }
  }
  // A lane without a worker would hang the run.
  if (cpu_workers <= workers_.helpers()) {
    fail(ErrorKind::resources, "StarPU started only {} CPU workers: build it with a larger --enable-maxcpus",
         cpu_workers);
  }
  for (int gpu = 0; gpu < gpus_; ++gpu) {
    if (gpu_workers[gpu] < 3) {
      fail(ErrorKind::resources, "StarPU started too few workers on GPU {}: pass a smaller " OPTION("gpus"),
           gpu);
    }
  }
  open_ = true;
}

Scheduler::Station& Scheduler::station_of(Route route) {
  return stations_.at(route.on_gpu() ? cpu_stations + route.gpu : static_cast<std::size_t>(route.lane));
}

void Scheduler::push(starpu_task* task) {
  const Ticket ticket = *static_cast<const Ticket*>(task->cl_arg);
  Station& station = station_of(ticket.route);
  {
    const std::lock_guard lock(station.mutex);
    station.ready.at(static_cast<std::size_t>(ticket.route.lane))[{!ticket.urgent, ticket.sequence}] = task;
    ++station.waiting;
    starpu_push_task_end(task);
  }
  station.wake.notify_one();
}

starpu_task* Scheduler::pop(int worker) {
  if (!open_) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    return nullptr;
  }
  const Route route = posts_[worker].route;
  Station& station = station_of(route);
  std::unique_lock lock(station.mutex);
  // One thread drives all streams of a GPU, and must keep polling while any of them is busy.
  station.wake.wait(lock, [&] { return station.waiting > 0 || station.running > 0 || !open_; });
  auto& ready = station.ready.at(static_cast<std::size_t>(route.lane));
  if (ready.empty()) return nullptr;
  --station.waiting;
  if (route.on_gpu()) ++station.running;
  // Urgent tasks are small, and on all streams at once they would leave most of a GPU idle.
  auto next = posts_[worker].index < urgent_streams ? ready.begin() : ready.lower_bound({true, 0});
  return ready.extract(next == ready.end() ? ready.begin() : next).mapped();
}

void Scheduler::task_finished(Route route) {
  if (!route.on_gpu()) return;
  Station& station = station_of(route);
  const std::lock_guard lock(station.mutex);
  --station.running;
}

void Scheduler::release_workers() {
  open_ = false;
  for (Station& station : stations_) {
    const std::lock_guard lock(station.mutex);
    station.wake.notify_all();
  }
}

}  // namespace outcore
