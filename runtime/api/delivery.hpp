#pragma once

#include <memory>
#include <vector>

#include "api/holdings.hpp"
#include "api/operation.hpp"
#include "api/record.hpp"

namespace outcore {

/// The way of one result from its tiles to its destinations.
class Delivery {
 public:
  Delivery(const Result& result, DType computed, bool dry_run, Holdings& holdings);

  [[nodiscard]] const std::vector<std::shared_ptr<Sink>>& sinks() const { return sinks_; }
  [[nodiscard]] const Record::Result& outcome() const { return outcome_; }

  /// Whether it would be written over the source's entries.
  [[nodiscard]] bool overlaps(const SourceInfo& source) const;

  /// Writes each tile as soon as it is final, or if `last` leaves them all to store_all().
  [[nodiscard]] Outlet outlet(Graph& graph, bool last) const;
  void store_all(Graph& graph, const TiledMatrix& matrix) const;

  /// What the first destination has received.
  [[nodiscard]] TiledMatrix read_back(Graph& graph) const;

 private:
  void store(Graph& graph, Tile tile) const;

  ResultForm form_;
  std::vector<std::shared_ptr<Sink>> sinks_;
  Record::Result outcome_;
};

}  // namespace outcore
