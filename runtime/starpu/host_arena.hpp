#pragma once

#include <cstddef>
#include <memory>

#include "outcore/types.hpp"

namespace outcore {

/// The one mapping that holds all host tiles. Unlike a heap, it cannot fragment past its size. Copies share
/// it.
class HostArena {
 public:
  explicit HostArena(Bytes size);

  [[nodiscard]] std::byte* data() const { return memory_.get(); }
  [[nodiscard]] Bytes size() const { return size_; }
  [[nodiscard]] bool pinned() const { return pin_ != nullptr; }

  /// Faults all pages in. Pinning would do so on one thread, at a tenth of the speed.
  void touch(int threads) const;

  /// If the driver refuses, copies still work, but slowly.
  void pin();

 private:
  Bytes size_;
  std::shared_ptr<std::byte> memory_;
  std::shared_ptr<void> pin_;
};

}  // namespace outcore
