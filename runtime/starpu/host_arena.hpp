#pragma once

#include <cstddef>
#include <memory>

#include "outcore/types.hpp"

namespace outcore {

/// The one mapping that holds all host tiles. Unlike a heap, it cannot fragment past its size.
class HostArena {
 public:
  explicit HostArena(Bytes size);

  [[nodiscard]] std::byte* data() const { return memory_.get(); }

  /// Faults all pages in. Pinning would do so on one thread, at a tenth of the speed.
  void touch(int threads) const;

  /// Returns false if the driver refuses; copies then work, but slowly.
  bool pin();

 private:
  Bytes size_;
  std::shared_ptr<std::byte> memory_;
  std::shared_ptr<void> pin_;
};

}  // namespace outcore
