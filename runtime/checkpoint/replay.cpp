#include "checkpoint/replay.hpp"

namespace outcore {
namespace {

const Snapshot* snapshot_in(const CheckpointStore* store) {
  return store != nullptr && store->found() ? &store->found().value() : nullptr;
}

Room room_for(const Graph& behind, const Snapshot* saved) {
  Room room = saved != nullptr ? saved->order.room : behind.room();
  room.threads = behind.room().threads;
  room.task_threads = behind.room().task_threads;
  return room;
}

}  // namespace

Replay::Replay(Graph& behind, const CheckpointStore* store, std::function<void(Index)> on_seal)
    : Graph(room_for(behind, snapshot_in(store)),
            snapshot_in(store) != nullptr ? snapshot_in(store)->order.blocking : behind.blocking(), behind),
      behind_(behind),
      store_(store),
      saved_(snapshot_in(store)),
      on_seal_(std::move(on_seal)) {
  if (saved_ != nullptr) unrestored_ = saved_->tiles;
}

void Replay::enqueue(Task task) {
  if (is_catching_up()) {
    fingerprint_.add_task(*task.kernel, task.operands);
    if (++steps_ == saved_->steps && fingerprint_.value != saved_->fingerprint) refuse();
    return;
  }
  ++steps_;
  for (const auto& [tile, access] : task.operands) {
    if (writes(access) && tile.matrix->id < sealed_matrices_)
      fail(ErrorKind::internal, "a {} task changes a tile after the last checkpoint",
           task.kernel->traits().name);
    if (const auto saved = unrestored_.extract(TileKey::of(tile)); saved && reads(access))
      behind_.submit(Restore{store_, saved.mapped()}, tile);
  }
  behind_.enqueue(std::move(task));
}

void Replay::discard(Tile tile) {
  if (is_catching_up()) return fingerprint_.add_discard(tile);
  if (tile.matrix->id < sealed_matrices_) return;
  unrestored_.erase(TileKey::of(tile));
  behind_.discard(tile);
}

void Replay::release(Tile tile) {
  if (!is_catching_up()) behind_.release(tile);
}

void Replay::seal() {
  if (sealed_matrices_ > 0) return;
  if (is_catching_up()) refuse();
  sealed_matrices_ = matrix_count();
  on_seal_(steps_);
}

void Replay::refuse() const {
  store_->folder().refuse(
      "was made by a run with other steps than this one's. Ask for the same results as that run, and pass "
      "--verify only if it did");
}

}  // namespace outcore
