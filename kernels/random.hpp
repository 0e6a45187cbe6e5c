#pragma once

#include <cstdint>
#include <span>

#include "outcore/types.hpp"

namespace outcore {

/// An endless matrix of numbers uniform on [−1, 1), each a function of (seed, row, column) alone.
/// Rows and columns are below 2³².
class RandomField {
 public:
  explicit RandomField(std::uint64_t seed);

  /// The entries from (row, col) on, down that column or along that row.
  void read_down(Index row, Index col, std::span<double> values) const;
  void read_across(Index row, Index col, std::span<double> values) const;

  double operator()(Index row, Index col) const;

 private:
  [[nodiscard]] std::uint64_t state_at(Index row, Index col) const;

  std::uint64_t key_;
};

}  // namespace outcore
