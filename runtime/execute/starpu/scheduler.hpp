#pragma once

#include <starpu.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "plan/plan.hpp"

namespace outcore {

/// The scheduler reads this from a task's cl_arg.
struct Ticket {
  Route route;
  bool urgent = false;
  Index sequence = 0;
};

/// Our StarPU policy. Each worker serves one lane, and takes its oldest ready instruction, urgent ones first;
/// all but two streams of a GPU take those last.
/// The plan chose the order, so there is nothing to predict or to calibrate. Idle workers sleep.
/// StarPU's hooks carry no context, so one Scheduler exists at a time.
class Scheduler {
 public:
  struct Post {
    Route route;
    int index = 0;  ///< This counts among the workers of its route.
  };

  explicit Scheduler(const Plan& plan);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  starpu_sched_policy& policy() { return policy_; }

  /// Gives StarPU's workers their posts, once it has started.
  void assign_workers();
  [[nodiscard]] Post post_of(int worker) const { return posts_.at(worker); }

  /// Must follow each task that ran.
  void task_finished(Route route);

  /// Wakes all workers for good, so that StarPU can shut down.
  void release_workers();

 private:
  /// The lanes that one thread, or one pool of threads, serves: each CPU lane, and each GPU.
  struct Station {
    std::mutex mutex;
    std::condition_variable wake;
    std::array<std::map<std::pair<bool, Index>, starpu_task*>, lane_count> ready;
    Index waiting = 0;
    Index running = 0;
  };

  Station& station_of(Route route);
  void push(starpu_task* task);
  starpu_task* pop(int worker);

  Workers workers_;
  int gpus_;
  starpu_sched_policy policy_{};
  std::deque<Station> stations_;
  std::vector<Post> posts_;
  std::atomic<bool> open_ = false;
};

}  // namespace outcore
