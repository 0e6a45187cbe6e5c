#pragma once

#include "checkpoint/fingerprint.hpp"
#include "checkpoint/store.hpp"

namespace outcore {

/// Brings a saved tile back.
struct Restore {
  const CheckpointStore* store = nullptr;
  FileExtent extent;

  static constexpr KernelTraits traits{.name = "restore", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& /*device*/, TileView tile) const {
    store->read(extent, std::span(tile.data, tile.bytes()));
  }
};

/// A program with a checkpoint submits to this graph. It drops the tasks that the checkpoint has done,
/// restores each saved tile when a later task first reads it, and puts save points between the other tasks.
class Replay final : public Graph {
 public:
  /// Without a store, or with an empty one, the program starts from its first task, in `behind`'s order.
  Replay(Graph& behind, const CheckpointStore* store, int ranks);

  void enqueue(Task task) override;
  void discard(Tile tile) override;
  void release(Tile tile) override;
  void vacate() override { behind_.vacate(); }
  void wait() override;

  /// The tiles of the matrices that exist now are kept, for a last save.
  void seal() override;

  [[nodiscard]] bool is_catching_up() const override {
    return saved_ != nullptr && next_.steps < saved_->steps;
  }
  std::optional<std::vector<double>> await_entries(Tile tile) override;

 private:
  [[noreturn]] void refuse() const;
  void restore_for(Access access, Tile tile);
  void put_save_point();

  Graph& behind_;
  const CheckpointStore* store_;
  const Snapshot* saved_;
  int ranks_;
  std::map<TileKey, FileExtent> unrestored_;
  SavePoint next_;
  double unmarked_ = 0;  // This weighs the tasks since the last save point.
  Fingerprint fingerprint_{checkpoint_version};
  Fingerprint as_saved_;  // This has the version of the checkpoint, and only the tasks that it has done.
  Index sealed_matrices_ = 0;
};

}  // namespace outcore
