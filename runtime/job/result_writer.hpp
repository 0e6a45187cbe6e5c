#pragma once

#include <memory>
#include <vector>

#include "io/held.hpp"
#include "job/gpu_results.hpp"
#include "job/job.hpp"
#include "job/record.hpp"
#include "linalg/common/check_tasks.hpp"
#include "linalg/common/operation.hpp"

namespace outcore {

/// The way of one result from its tiles to its destinations.
class ResultWriter {
 public:
  /// A result keeps its labels for later jobs and for a list of samples, even if they are not shown in text.
  struct RowLabels {
    Labels labels;
    bool are_shown = false;
  };

  /// All ranks must construct it together.
  ResultWriter(const ResultForm& form, const Destination& destination, const RowLabels& rows, DType computed,
               bool dry_run, HeldResults& held_results, const PassContext& pass);

  [[nodiscard]] bool has_sinks() const { return !sinks_.empty(); }
  [[nodiscard]] bool is_held() const { return is_held_; }
  /// Returns the sinks that this rank writes to.
  [[nodiscard]] const std::vector<std::shared_ptr<Sink>>& own_sinks() const { return own_sinks_; }
  [[nodiscard]] const RunRecord::Result& outcome() const { return outcome_; }
  /// Returns what this rank has seen in the tiles that passed the outlet.
  [[nodiscard]] const ResultRange& range() const { return *range_; }
  /// Throws if the result's file plainly cannot fit on its disk.
  void check_room() const;

  /// Tells whether it would be written over the source's entries.
  [[nodiscard]] bool overlaps(const Source& source) const;

  /// Returns the number of the GPU in whose memory its one destination lies, if it does.
  [[nodiscard]] std::optional<int> gpu() const;
  /// Returns the room in that destination, if the result is triangular or Hermitian.
  [[nodiscard]] std::optional<SpareTriangle> spare_triangle() const;

  /// Writes each tile as soon as it is final, or if `last` leaves them all to store_all(). With
  /// `checks_on_gpu`, a tile goes to the host only to be written there.
  [[nodiscard]] Outlet outlet(Graph& graph, bool last, bool checks_on_gpu = false) const;
  void store_all(Graph& graph, const TiledMatrix& matrix) const;
  /// Does the same for a result some of whose tiles lie in the spare triangle, and takes that room back.
  void store_around_annex(Graph& graph, const TiledMatrix& matrix) const;

  /// Returns a matrix whose tiles are read from the first destination.
  [[nodiscard]] TiledMatrix read_back(Graph& graph) const;
  /// A result that only one of several ranks has written cannot be read back, nor can one that was rounded.
  [[nodiscard]] bool can_read_back() const { return can_read_back_; }

 private:
  void store(Graph& graph, Tile tile, const std::shared_ptr<ResultRange>& checked = nullptr) const;
  [[nodiscard]] StoreOnGpu store_on_gpu(GpuArray target, const std::shared_ptr<ResultRange>& checked) const;

  ResultForm form_;
  std::vector<std::shared_ptr<Sink>> sinks_;
  std::vector<RankScope> writers_;  // Each sink is written by these ranks.
  std::vector<std::shared_ptr<Sink>> own_sinks_;
  bool is_held_;
  bool can_read_back_ = true;
  RunRecord::Result outcome_;
  std::shared_ptr<ResultRange> range_ = std::make_shared<ResultRange>();
};

}  // namespace outcore
