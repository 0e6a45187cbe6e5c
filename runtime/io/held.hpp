#pragma once

#include <optional>
#include <vector>

#include "io/binary_array.hpp"
#include "io/held_space.hpp"
#include "io/source.hpp"

namespace outcore {

/// A result that outlives its job, in RAM or in scratch. It is stored as columns of tiles, and of a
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
  [[nodiscard]] Bytes bytes_in_memory() const { return info_.bytes - info_.scratch; }

  /// Adds those bytes to `total`, for as long as they are in RAM or are to be.
  void count_in(std::shared_ptr<std::atomic<Bytes>> total);

  /// Moves it to scratch; before open(), has it start there. Nothing else may use it meanwhile.
  void spill(const Allowance& allowance);

  void prepare(const Allowance& allowance) const override;
  void check_copy(const Allowance& allowance) const override;
  void read(TileView block) const override;
  Reach choose_writers(const Allowance& allowance) override;
  void open(const Allowance& allowance) override;
  void write(TileView block) const override;
  void finish(const Allowance& allowance) override;

 private:
  static constexpr Index panel_width = 256;

  template <class Body>
  void for_each_stored(TileView block, Body body) const;
  [[nodiscard]] std::byte* address(const BinaryArray& panel, TileView part) const;
  void read_stored(TileView block) const;
  void complete_upper(TileView block) const;
  [[nodiscard]] const File* file() const;
  void take_space(std::unique_ptr<HeldSpace> space);
  void leave_memory();

  SourceInfo info_;
  bool lower_only_;
  std::vector<BinaryArray> panels_;
  std::shared_ptr<std::byte> memory_;
  std::shared_ptr<std::atomic<Bytes>> total_in_memory_;
  std::unique_ptr<HeldSpace> space_;
  std::optional<File> shared_file_;  // of several ranks
  std::optional<std::filesystem::path> shared_path_;
};

}  // namespace outcore
