#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "io/binary_array.hpp"
#include "io/held_space.hpp"
#include "io/source.hpp"

namespace outcore {

/// The means to hold results in one GPU's memory.
struct GpuSpace {
  int gpu = 0;
  std::function<std::shared_ptr<std::byte>(Bytes)> allocate;
  /// Copies runs of that memory, each `pitch` after the last, into the columns of a block on the host.
  std::function<void(const std::byte* source, Bytes pitch, TileView target)> fetch;
};

/// The bytes that a runtime's held results have in RAM.
struct HeldInMemory {
  std::atomic<Bytes> planned = 0;  ///< This includes results that are not made yet.
  std::atomic<Bytes> mapped = 0;
};

/// A result that outlives its job, on a GPU, in RAM or in scratch. It is stored as columns of tiles, and of a
/// structured matrix only the tiles on and below the diagonal. Until open() it is a shape, for dry runs.
/// Several ranks hold it in one file, or if they share no folder, each holds all of it.
class HeldMatrix final : public Sink {
 public:
  HeldMatrix(std::string name, const MatrixSpec& spec);
  HeldMatrix(const HeldMatrix&) = delete;
  HeldMatrix& operator=(const HeldMatrix&) = delete;
  ~HeldMatrix() override { leave_memory(); }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  [[nodiscard]] bool is_open() const { return memory_ || file() != nullptr; }
  [[nodiscard]] Bytes bytes_in_memory() const { return gpu_ ? 0 : info_.bytes - info_.scratch; }

  /// Adds those bytes to `total`, for as long as they are in RAM or are to be.
  void count_in(std::shared_ptr<HeldInMemory> total);

  /// Moves it to scratch; before open(), has it start there. Nothing else may use it meanwhile.
  void spill(const PassContext& pass);
  /// Has it start on a GPU. It must come before open(), and the result must then be written on that GPU.
  void start_on(const GpuSpace& gpu);
  /// Moves it from there to RAM, where it is not counted yet, or to scratch.
  void leave_gpu(bool to_scratch, const PassContext& pass);

  [[nodiscard]] std::optional<GpuArray> gpu_array() const override;
  void prepare(const PassContext& pass) const override;
  void check_copy(const PassContext& pass) const override;
  void read(TileView block) const override;
  RankScope choose_writers(const PassContext& pass) override;
  void open(const PassContext& pass) override;
  void write(TileView block) const override;
  [[nodiscard]] bool never_waits() const override { return bytes_in_memory() > 0; }
  void finish(const PassContext& pass) override;

 private:
  static constexpr Index panel_width = GpuArray::panel_width;

  template <class Body>
  void for_each_stored(TileView block, Body body) const;
  [[nodiscard]] std::byte* address(const BinaryArray& panel, TileView part) const;
  void fetch(const BinaryArray& panel, TileView part) const;
  void read_stored(TileView block) const;
  void complete_upper(TileView block) const;
  [[nodiscard]] const File* file() const;
  void take_space(std::unique_ptr<HeldSpace> space);
  void move_to_scratch(const PassContext& pass);
  void leave_memory();

  SourceInfo info_;
  bool lower_only_;
  std::vector<BinaryArray> panels_;
  std::optional<GpuSpace> gpu_;
  std::shared_ptr<std::byte> memory_;  // This is the GPU's, if there is one.
  std::shared_ptr<HeldInMemory> total_in_memory_;
  std::unique_ptr<HeldSpace> space_;
  std::optional<File> shared_file_;  // Several ranks hold the matrix in this one file.
  std::optional<std::filesystem::path> shared_path_;
};

struct HeldBytes {
  Bytes host = 0;
  Bytes gpu = 0;
};

/// The results that a runtime's jobs have left for later ones. Those in RAM count against its host budget.
class HeldResults {
 public:
  void add(const std::shared_ptr<HeldMatrix>& matrix);

  /// Spills, the oldest first, until no more than `most` bytes are in RAM, and returns what is. A dry run
  /// moves no entries. The time that it takes does not grow with the number of results that stay.
  Bytes fit(Bytes most, bool dry_run, const PassContext& pass);

  /// Has the results that were added since the last fit() start in scratch, unless they take at most `room`.
  /// It moves no other, and so is safe during a run.
  void start_newest_within(Bytes room, const PassContext& pass);

  /// Does what fit() does for a GPU, and must come first. New results start there if they fit, and those that
  /// leave go to RAM if that keeps it within `most_in_memory`.
  Bytes fit_on_gpu(const GpuSpace& gpu, Bytes most, Bytes most_in_memory, bool dry_run,
                   const PassContext& pass);
  /// Returns the bytes that are allocated now.
  [[nodiscard]] HeldBytes allocated() const;

 private:
  std::list<std::weak_ptr<HeldMatrix>> on_gpu_;
  std::list<std::weak_ptr<HeldMatrix>> in_memory_;  // The oldest comes first.
  std::size_t next_sweep_ = 0;  // At this length, ended results are cleared from that list.
  std::size_t unfitted_ = 0;    // This many at its end were added since the last fit().
  std::shared_ptr<HeldInMemory> total_ = std::make_shared<HeldInMemory>();
};

}  // namespace outcore
