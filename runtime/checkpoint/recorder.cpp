#include "checkpoint/recorder.hpp"

#include "checkpoint/replay.hpp"

namespace outcore {

Recorder::Recorder(InstructionSink& executor, CheckpointStore& store, Snapshot start, Options options)
    : executor_(executor),
      store_(store),
      next_(std::move(start)),
      options_(std::move(options)),
      saved_steps_(next_.steps) {}

void Recorder::push(Instruction instruction) {
  follow(instruction);
  executor_.push(std::move(instruction));
}

// A cache may have given up a tile for the task that comes next, but does so only after the save point.
void Recorder::save_point(const SavePoint& save_point) {
  next_.steps = save_point.steps;
  next_.fingerprint = save_point.fingerprint;
  for (const Tile tile : save_point.outdated) next_.tiles.erase(TileKey::of(tile));
  is_sealed_ = save_point.is_sealed;
  consider_saving();
}

void Recorder::follow(const Instruction& instruction) {
  if (instruction.kind == Instruction::Kind::copy) {
    // A tile that moves away from the arithmetic may soon lose its place there.
    const Binding& to = instruction.bindings.back();
    const auto found = changed_.find(to.tile);
    if (found != changed_.end() && to.memory.tier > instruction.bindings.front().memory.tier)
      found->second = to;
    return;
  }
  if (instruction.kind != Instruction::Kind::task || is_sealed_ ||
      &instruction.kernel->traits() == &Restore::traits || route_of(instruction).lane == Lane::network) {
    return;
  }
  for (const Binding& binding : instruction.bindings) {
    if (!writes(binding.access) || binding.tile.matrix->is_outside_caches) continue;
    forget(binding.tile);
    changed_[binding.tile] = binding;
    changed_bytes_ += binding.tile.view().bytes();
  }
}

void Recorder::forget(Tile tile) {
  if (changed_.erase(tile) > 0) changed_bytes_ -= tile.view().bytes();
}

void Recorder::drain() {
  executor_.drain();
  consider_saving();
}

Bytes Recorder::bytes_to_move() const {
  return changed_bytes_ + (next_.inputs.empty() ? options_.input_bytes : 0);
}

void Recorder::consider_saving() {
  const bool must_stop = options_.stop != nullptr && *options_.stop;
  if (!store_.ranks().any(must_stop || options_.schedule.is_due(seconds_since(last_save_), bytes_to_move())))
    return;
  if (store_.ranks().any(must_stop)) {
    fail(ErrorKind::cancelled, "stopped on request; {}",
         save() ? fmt::format("the same command continues from the checkpoint in {}",
                              store_.folder().path().string())
                : "the work since the last checkpoint could not be saved");
  }
  save();
}

bool Recorder::save() {
  if (next_.steps == saved_steps_) return true;
  executor_.drain();
  const auto start = Clock::now();
  const Bytes moved = bytes_to_move();
  if (next_.inputs.empty()) next_.inputs = options_.digest_inputs();

  std::vector<Binding> places;
  places.reserve(changed_.size());
  for (const auto& [tile, place] : changed_) places.push_back(place);
  std::sort(places.begin(), places.end(),
            [](const Binding& a, const Binding& b) { return TileKey::of(a.tile) < TileKey::of(b.tile); });
  try {
    store_.save(next_, places, options_.read_out, options_.threads);
    saved_steps_ = next_.steps;
    ++counts_.saves;
    counts_.bytes += std::exchange(changed_bytes_, 0);
    changed_.clear();
    has_warned_ = false;
  } catch (const SaveFailure& failure) {
    if (!std::exchange(has_warned_, true))
      options_.warn(fmt::format("a checkpoint was not saved, and any earlier one stays: {}", failure.what()));
  }
  last_save_ = Clock::now();
  const double seconds = seconds_since(start);
  options_.schedule.note_save(seconds, moved);
  counts_.seconds += seconds;
  return saved_steps_ == next_.steps;
}

}  // namespace outcore
