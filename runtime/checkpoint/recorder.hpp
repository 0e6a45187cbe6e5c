#pragma once

#include <unordered_map>

#include "checkpoint/schedule.hpp"
#include "checkpoint/store.hpp"
#include "support/clock.hpp"

namespace outcore {

/// Stands between the caches and the executor, and follows where each changed tile is. At a mark it
/// can let the executor finish, and save those tiles from where they lie. That adds no command, so the plan
/// holds however often it happens.
class Recorder final : public CommandSink {
 public:
  struct Options {
    SaveSchedule schedule;
    ReadOut read_out;
    int threads = 1;
    /// Called before the first save, unless the snapshot has its inputs; it reads `input_bytes`.
    std::function<std::vector<std::uint64_t>()> digest_inputs;
    Bytes input_bytes = 0;
    const std::atomic<bool>* stop = nullptr;  ///< once it is set, the run saves and ends
    std::function<void(const std::string&)> warn;
  };

  Recorder(CommandSink& executor, CheckpointStore& store, Snapshot start, Options options);

  void push(Command command) override;
  void forget(Tile tile) override;
  void mark(const Mark& mark) override;
  void drain() override;

  void ignore_stops() { options_.stop = nullptr; }
  /// Collective. False if the folder could not be written.
  bool save();

  [[nodiscard]] const SaveCounts& counts() const { return counts_; }

 private:
  void follow(const Command& command);
  void consider_saving();
  [[nodiscard]] Bytes bytes_to_move() const;

  CommandSink& executor_;
  CheckpointStore& store_;
  Snapshot next_;  // it lists the saved tiles that are still current, of all ranks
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
