#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>

#include "support/clock.hpp"
#include "support/ranks.hpp"

namespace outcore {

/// Ranks over copies of an MPI communicator. Its collective calls are made of plain messages, since a rank
/// that fails must be able to leave them, and they sleep while they wait, where MPI's own would spin.
class Communicator final : public Ranks {
 public:
  Communicator(MPI_Comm given, bool ends_mpi);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() override;

  [[nodiscard]] MPI_Comm for_tiles() const { return tiles_; }

  void check() const override;
  [[nodiscard]] std::vector<std::string> gather(std::string_view own) const override;

 protected:
  [[nodiscard]] std::vector<std::string> gather_failures(std::string_view own) const override;

 private:
  [[nodiscard]] std::vector<std::string> exchange(std::string_view own, int tag) const;
  [[nodiscard]] std::string receive(int source, int tag) const;

  MPI_Comm control_ = MPI_COMM_NULL;
  MPI_Comm tiles_ = MPI_COMM_NULL;
  bool ends_mpi_;
  // A PeerFailure leaves these under way.
  mutable std::vector<MPI_Request> sends_;
  mutable std::vector<std::unique_ptr<std::string>> sent_texts_;
  mutable std::atomic<Clock::time_point> next_check_{};
};

}  // namespace outcore
