#pragma once

#include <memory>
#include <vector>

#include "io/held.hpp"

namespace outcore {

/// The results that a runtime's jobs have left for later ones. Those in RAM count against its host budget.
class Holdings {
 public:
  void add(const std::shared_ptr<HeldMatrix>& matrix);

  /// Spills, the oldest first, until no more than `most` bytes are in RAM, and returns what is. A dry run
  /// moves no entries.
  Bytes fit(Bytes most, bool dry_run, const Allowance& allowance);

 private:
  std::vector<std::weak_ptr<HeldMatrix>> matrices_;  // the newest first
};

}  // namespace outcore
