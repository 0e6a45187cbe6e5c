#pragma once

#include <list>
#include <memory>

#include "io/held.hpp"

namespace outcore {

/// The results that a runtime's jobs have left for later ones. Those in RAM count against its host budget.
class Holdings {
 public:
  void add(const std::shared_ptr<HeldMatrix>& matrix);

  /// Spills, the oldest first, until no more than `most` bytes are in RAM, and returns what is. A dry run
  /// moves no entries. The time that it takes does not grow with the number of results that stay.
  Bytes fit(Bytes most, bool dry_run, const Allowance& allowance);

 private:
  std::list<std::weak_ptr<HeldMatrix>> in_memory_;  // the oldest first
  std::size_t next_sweep_ = 0;                      // the length at which ended results leave that list
  std::size_t unfitted_ = 0;                        // at its end, added since the last fit()
  std::shared_ptr<std::atomic<Bytes>> bytes_in_memory_ = std::make_shared<std::atomic<Bytes>>(0);
};

}  // namespace outcore
