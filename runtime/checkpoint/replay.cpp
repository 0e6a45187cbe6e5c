#include "checkpoint/replay.hpp"

namespace outcore {
namespace {

const Snapshot* snapshot_in(const CheckpointStore* store) {
  return store != nullptr && store->found() ? &store->found().value() : nullptr;
}

SizingBasis sizing_for(const Graph& behind, const Snapshot* saved) {
  SizingBasis sizing = saved != nullptr ? saved->sizing : behind.sizing();
  sizing.threads = behind.sizing().threads;
  sizing.task_threads = behind.sizing().task_threads;
  sizing.gpu = behind.sizing().gpu;
  sizing.distribution = behind.sizing().distribution;
  return sizing;
}

}  // namespace

Replay::Replay(Graph& behind, const CheckpointStore* store, int ranks)
    : Graph(sizing_for(behind, snapshot_in(store)),
            snapshot_in(store) != nullptr ? snapshot_in(store)->blocking : behind.blocking(), behind),
      behind_(behind),
      store_(store),
      saved_(snapshot_in(store)),
      ranks_(ranks),
      as_saved_(saved_ != nullptr ? saved_->version : checkpoint_version) {
  if (saved_ != nullptr) unrestored_ = saved_->tiles;
}

void Replay::enqueue(Task task) {
  const bool is_done = is_catching_up();
  if (!next_.is_sealed) {
    fingerprint_.add_task(task);
    next_.fingerprint = fingerprint_.value();
    ++next_.steps;
  }
  if (is_done) {
    as_saved_.add_task(task);
    if (!is_catching_up() && as_saved_.value() != saved_->fingerprint) refuse();
    return;
  }
  for (const auto& [tile, access] : task.operands) {
    if (writes(access) && tile.matrix->id < sealed_matrices_)
      fail(ErrorKind::internal, "a {} task changes a tile after the last checkpoint",
           task.kernel->traits().name);
    restore_for(access, tile);
    if (writes(access) && !next_.is_sealed) next_.outdated.push_back(tile);
  }
  // At each save point the ranks agree whether to save, which should cost little beside the tasks.
  unmarked_ += std::max(1.0 / 16, task.flops / 1e11);
  behind_.enqueue(std::move(task));
  if (ranks_ == 1 || unmarked_ >= ranks_) put_save_point();
}

void Replay::restore_for(Access access, Tile tile) {
  if (const auto saved = unrestored_.extract(TileKey::of(tile)); saved && reads(access))
    behind_.submit(Restore{store_, saved.mapped()}, tile);
}

void Replay::put_save_point() {
  behind_.save_point(std::make_shared<const SavePoint>(next_));
  next_.outdated.clear();
  unmarked_ = 0;
}

void Replay::wait() {
  if (unmarked_ > 0) put_save_point();
  behind_.wait();
}

std::optional<std::vector<double>> Replay::await_entries(Tile tile) {
  if (is_catching_up()) return std::nullopt;
  restore_for(Access::read, tile);
  if (unmarked_ > 0) put_save_point();
  return behind_.await_entries(tile);
}

void Replay::discard(Tile tile) {
  fingerprint_.add_discard(tile);
  if (is_catching_up()) as_saved_.add_discard(tile);
  if (is_catching_up() || tile.matrix->id < sealed_matrices_) return;
  if (!next_.is_sealed) next_.outdated.push_back(tile);
  unrestored_.erase(TileKey::of(tile));
  behind_.discard(tile);
}

void Replay::release(Tile tile) {
  if (!is_catching_up()) behind_.release(tile);
}

void Replay::seal() {
  if (next_.is_sealed) return;
  if (is_catching_up()) refuse();
  sealed_matrices_ = matrix_count();
  next_.is_sealed = true;
  put_save_point();
}

void Replay::refuse() const {
  store_->folder().refuse(
      "was made by a run with other steps than this one's. Ask for the same results as that run, and "
      "pass " OPTION("verify") " only if it did");
}

}  // namespace outcore
