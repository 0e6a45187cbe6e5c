#pragma once

#include <map>
#include <set>

#include "outcore/types.hpp"

namespace outcore {

/// A set of addresses, kept as its longest unbroken runs. Each call takes logarithmic time.
class AddressRuns {
 public:
  /// None of these addresses may be in the set yet.
  void add(Range range);
  /// All of these addresses must be in the set.
  void remove(Range range);

  /// Returns the run that holds an address of the set.
  [[nodiscard]] Range around(Bytes address) const;
  /// The run that ends at `end`, which is empty if there is none.
  [[nodiscard]] Range ending_at(Bytes end) const;
  /// Calls visit(run) for each run of at least that length.
  template <class Visit>
  void for_each_at_least(Bytes length, Visit visit) const {
    for (auto run = by_length_.lower_bound({length, 0}); run != by_length_.end(); ++run)
      visit(Range{run->second, run->second + run->first});
  }

 private:
  void insert(Range run);
  void erase(Range run);

  std::map<Bytes, Bytes> firsts_;                // Each run's end leads to its first address.
  std::set<std::pair<Bytes, Bytes>> by_length_;  // Each run's length comes with its first address.
};

}  // namespace outcore
