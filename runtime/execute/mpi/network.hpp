#pragma once

#include <memory>
#include <span>

#include "graph/task.hpp"
#include "support/ranks.hpp"

namespace outcore {

/// Moves tiles between ranks through StarPU-MPI. A tile leaves only once its buffer on the other side is
/// ready, so nothing is held outside the budgets.
class Network {
 public:
  virtual ~Network() = default;

  /// Must see each message as it is submitted, in the order of their numbers.
  virtual void expect(Message message) = 0;
  /// Sends the bytes if the access reads, and else receives them. The calling task ends when they have
  /// arrived.
  virtual void start(Message message, Access access, std::span<std::byte> bytes) = 0;
  /// All ranks call this after a failure. MPI cannot take a message back, so each that waits gets a dummy
  /// peer.
  virtual void settle() = 0;
};

/// StarPU must be running.
std::unique_ptr<Network> start_network(const Ranks& ranks);

}  // namespace outcore
