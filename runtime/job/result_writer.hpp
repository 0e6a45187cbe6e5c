#pragma once

#include <memory>
#include <vector>

#include "io/held.hpp"
#include "job/job.hpp"
#include "job/record.hpp"
#include "linalg/common/check_tasks.hpp"
#include "linalg/common/operation.hpp"

namespace outcore {

/// The way of one result from its tiles to its destinations.
class ResultWriter {
 public:
  /// All ranks must construct it together.
  ResultWriter(const ResultForm& form, const Destination& destination, DType computed, bool dry_run,
               HeldResults& held_results, const PassContext& pass);

  [[nodiscard]] bool has_sinks() const { return !sinks_.empty(); }
  /// Returns the sinks that this rank writes to.
  [[nodiscard]] const std::vector<std::shared_ptr<Sink>>& own_sinks() const { return own_sinks_; }
  [[nodiscard]] const RunRecord::Result& outcome() const { return outcome_; }
  /// Returns what this rank has seen in the tiles that passed the outlet.
  [[nodiscard]] const ResultRange& range() const { return *range_; }
  /// Throws if the result's file plainly cannot fit on its disk.
  void check_room() const;

  /// Tells whether it would be written over the source's entries.
  [[nodiscard]] bool overlaps(const SourceInfo& source) const;

  /// Writes each tile as soon as it is final, or if `last` leaves them all to store_all().
  [[nodiscard]] Outlet outlet(Graph& graph, bool last) const;
  void store_all(Graph& graph, const TiledMatrix& matrix) const;

  /// Returns a matrix whose tiles are read from the first destination.
  [[nodiscard]] TiledMatrix read_back(Graph& graph) const;
  /// A result that only one of several ranks has written cannot be read back.
  [[nodiscard]] bool can_read_back() const { return can_read_back_; }

 private:
  void store(Graph& graph, Tile tile) const;

  ResultForm form_;
  std::vector<std::shared_ptr<Sink>> sinks_;
  std::vector<RankScope> writers_;  // Each sink is written by these ranks.
  std::vector<std::shared_ptr<Sink>> own_sinks_;
  bool can_read_back_ = true;
  RunRecord::Result outcome_;
  std::shared_ptr<ResultRange> range_ = std::make_shared<ResultRange>();
};

}  // namespace outcore
