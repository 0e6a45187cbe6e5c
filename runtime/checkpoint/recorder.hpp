#pragma once

#include <unordered_map>

#include "checkpoint/schedule.hpp"
#include "checkpoint/store.hpp"
#include "support/clock.hpp"

namespace outcore {

/// Stands between the caches and the executor, and follows where each changed tile is. At a save point it
/// can let the executor finish, and save those tiles from where they lie. That adds no instruction, so the
/// plan holds however often it happens.
class Recorder final : public InstructionSink {
 public:
  struct Options {
    SaveSchedule schedule;
    ReadOut read_out;
    int threads = 1;
    /// Called before the first save, unless the snapshot has its inputs; it reads `input_bytes`.
    std::function<std::vector<std::uint64_t>()> digest_inputs;
    Bytes input_bytes = 0;
    const std::atomic<bool>* stop = nullptr;  ///< Once this is set, the run saves and ends.
    std::function<void(const std::string&)> warn;
  };

  Recorder(InstructionSink& executor, CheckpointStore& store, Snapshot start, Options options);

  void push(Instruction instruction) override;
  void forget(Tile tile) override;
  void save_point(const SavePoint& save_point) override;
  void drain() override;

  void ignore_stops() { options_.stop = nullptr; }
  /// Returns false if the folder could not be written. All ranks must call it together.
  bool save();

  [[nodiscard]] const SaveCounts& counts() const { return counts_; }

 private:
  void follow(const Instruction& instruction);
  void consider_saving();
  [[nodiscard]] Bytes bytes_to_move() const;

  InstructionSink& executor_;
  CheckpointStore& store_;
  Snapshot next_;  // It lists all ranks' saved tiles that are still current.
  Options options_;
  Index saved_steps_;
  bool is_sealed_ = false;
  std::unordered_map<Tile, Binding, TileHash> changed_;
  Bytes changed_bytes_ = 0;
  Clock::time_point last_save_ = Clock::now();
  bool has_warned_ = false;
  SaveCounts counts_;
};

}  // namespace outcore
