#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "support/sizes.hpp"

namespace outcore {

/// The one mapping that holds all host tiles. Unlike a heap, it cannot fragment past its size.
class HostArena {
 public:
  explicit HostArena(Bytes size);

  [[nodiscard]] std::byte* data() const { return memory_.get(); }
  [[nodiscard]] Bytes size() const { return size_; }

  /// Faults pages in, even while others write to them. Pinning would do so on one thread, at a tenth of the
  /// speed.
  void touch(Range bytes, int threads) const;

  /// Pins the pieces that a range lies in, unless they are, and calls `use` for each part of it that one copy
  /// may span. If the driver refuses, copies still work, but slowly.
  void pin(
      Range bytes, const std::function<void(Range)>& use = [](Range /*part*/) {});

  [[nodiscard]] bool has_pins() const;
  [[nodiscard]] bool was_refused() const;

 private:
  struct Pinned {
    Bytes end = 0;
    std::shared_ptr<void> pin;
  };

  Bytes size_;
  std::shared_ptr<std::byte> memory_;
  mutable std::mutex mutex_;
  std::map<Bytes, Pinned> pinned_;  // The key is the offset.
};

}  // namespace outcore
