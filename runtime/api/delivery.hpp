#pragma once

#include <memory>
#include <vector>

#include "api/holdings.hpp"
#include "api/operation.hpp"
#include "api/record.hpp"
#include "kernels/checks.hpp"

namespace outcore {

/// The way of one result from its tiles to its destinations.
class Delivery {
 public:
  /// Collective.
  Delivery(const Result& result, DType computed, bool dry_run, Holdings& holdings,
           const Allowance& allowance);

  [[nodiscard]] bool has_sinks() const { return !sinks_.empty(); }
  /// Those that this rank writes to.
  [[nodiscard]] const std::vector<std::shared_ptr<Sink>>& own_sinks() const { return own_sinks_; }
  [[nodiscard]] const Record::Result& outcome() const { return outcome_; }
  /// What this rank has seen in the tiles that passed the outlet.
  [[nodiscard]] const ResultRange& range() const { return *range_; }
  /// Throws if the result's file plainly cannot fit on its disk.
  void check_room() const;

  /// Whether it would be written over the source's entries.
  [[nodiscard]] bool overlaps(const SourceInfo& source) const;

  /// Writes each tile as soon as it is final, or if `last` leaves them all to store_all().
  [[nodiscard]] Outlet outlet(Graph& graph, bool last) const;
  void store_all(Graph& graph, const TiledMatrix& matrix) const;

  /// What the first destination has received.
  [[nodiscard]] TiledMatrix read_back(Graph& graph) const;
  /// Not if only one of several ranks has it.
  [[nodiscard]] bool can_read_back() const { return can_read_back_; }

 private:
  void store(Graph& graph, Tile tile) const;

  ResultForm form_;
  std::vector<std::shared_ptr<Sink>> sinks_;
  std::vector<Reach> writers_;  // of each
  std::vector<std::shared_ptr<Sink>> own_sinks_;
  bool can_read_back_ = true;
  Record::Result outcome_;
  std::shared_ptr<ResultRange> range_ = std::make_shared<ResultRange>();
};

}  // namespace outcore
