#include "execute/mpi/network.hpp"

#include <starpu_mpi.h>

#include <map>
#include <mutex>
#include <set>

#include "execute/mpi/communicator.hpp"
#include "support/fail.hpp"
#include "support/pages.hpp"

namespace outcore {
namespace {

// MPI counts in 32 bits, and a panel may have many gigabytes.
constexpr Bytes piece_bytes = 64 * MiB;
constexpr Index most_pieces = Index{1} << 20;

class StarpuNetwork final : public Network {
 public:
  explicit StarpuNetwork(const Communicator& ranks) : ranks_(ranks) {
    if (starpu_mpi_init_comm(nullptr, nullptr, 0, ranks_.for_tiles()) != 0)
      fail(ErrorKind::resources, "StarPU-MPI did not start");
  }

  StarpuNetwork(const StarpuNetwork&) = delete;
  StarpuNetwork& operator=(const StarpuNetwork&) = delete;

  ~StarpuNetwork() override { starpu_mpi_shutdown_comm(ranks_.for_tiles()); }

  void expect(Message message) override {
    const std::lock_guard lock(mutex_);
    unstarted_.insert(last_expected_ = message.number);
  }

  void start(Message message, Access access, std::span<std::byte> bytes) override {
    if (bytes.empty()) return;
    const Trip trip{message.number, ranks_.index(), message.peer, std::ssize(bytes), reads(access)};
    Flight* flight = nullptr;
    {
      const std::lock_guard lock(mutex_);
      if (is_closed_) return;
      unstarted_.erase(message.number);
      flight = &(flights_[message.number] = {this, trip, starpu_task_get_current(),
                                             ceil_div(trip.bytes, piece_bytes)});
    }
    starpu_task_end_dep_add(flight->task, 1);
    post(trip, bytes.data(), piece_bytes, flight);
  }

  void settle() override {
    std::vector<Trip> waiting;
    {
      const std::lock_guard lock(mutex_);
      is_closed_ = true;
      for (const auto& [number, flight] : flights_) waiting.push_back(flight.trip);
    }
    for (const Trip& trip : ranks_.join(waiting)) {
      if (trip.peer != ranks_.index() || (trip.number <= last_expected_ && !unstarted_.contains(trip.number)))
        continue;
      if (!rubbish_) rubbish_ = map_pages(piece_bytes);
      post({trip.number, trip.peer, trip.rank, trip.bytes, !trip.sends}, rubbish_.get(), 0, nullptr);
    }
  }

 private:
  /// Describes a message, as its sender or its receiver sees it.
  struct Trip {
    Index number = 0;
    int rank = 0;
    int peer = 0;
    Bytes bytes = 0;
    bool sends = false;
  };

  struct Flight {
    StarpuNetwork* network = nullptr;
    Trip trip;
    starpu_task* task = nullptr;
    Index pieces_left = 0;
  };

  void post(Trip trip, std::byte* data, Bytes stride, Flight* flight) const {
    const auto transfer = trip.sends ? starpu_mpi_issend_detached : starpu_mpi_irecv_detached;
    for (Index piece = 0; piece * piece_bytes < trip.bytes; ++piece) {
      starpu_data_handle_t handle = nullptr;
      starpu_vector_data_register(&handle, STARPU_MAIN_RAM,
                                  reinterpret_cast<std::uintptr_t>(data + piece * stride),
                                  std::min(piece_bytes, trip.bytes - piece * piece_bytes), 1);
      transfer(handle, trip.peer, trip.number * most_pieces + piece, ranks_.for_tiles(),
               flight != nullptr ? land : nullptr, flight);
      starpu_data_unregister_submit(handle);
    }
  }

  static void land(void* argument) {
    auto& flight = *static_cast<Flight*>(argument);
    starpu_task* const task = flight.task;
    {
      StarpuNetwork& self = *flight.network;
      const std::lock_guard lock(self.mutex_);
      if (--flight.pieces_left > 0) return;
      self.flights_.erase(self.flights_.find(flight.trip.number));
    }
    starpu_task_end_dep_release(task);
  }

  const Communicator& ranks_;
  std::mutex mutex_;
  Index last_expected_ = 0;
  std::set<Index> unstarted_;
  std::map<Index, Flight> flights_;
  bool is_closed_ = false;
  std::shared_ptr<std::byte> rubbish_;
};

}  // namespace

std::unique_ptr<Network> start_network(const Ranks& ranks) {
  return std::make_unique<StarpuNetwork>(dynamic_cast<const Communicator&>(ranks));
}

}  // namespace outcore
