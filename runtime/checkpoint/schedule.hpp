#pragma once

#include <algorithm>
#include <optional>

#include "support/sizes.hpp"

namespace outcore {

struct SaveCounts {
  Index saves = 0;
  Bytes bytes = 0;
  double seconds = 0;
};

/// When to save: at the user's interval, or by default as often as takes a small share of the time.
class SaveSchedule {
 public:
  static constexpr double least_default_seconds = 60;
  static constexpr double work_per_save = 25;

  explicit SaveSchedule(std::optional<double> every) : every_(every) {}

  /// `seconds` have passed since the last save ended, and the next would move `bytes`.
  [[nodiscard]] bool is_due(double seconds, Bytes bytes) const {
    const double cost = std::max(last_seconds_, seconds_per_byte_ * static_cast<double>(bytes));
    return seconds >= every_.value_or(std::max(least_default_seconds, work_per_save * cost));
  }

  void note_save(double seconds, Bytes bytes) {
    last_seconds_ = seconds;
    if (bytes >= 64 * MiB) seconds_per_byte_ = seconds / static_cast<double>(bytes);
  }

  /// A save waits for the work that is under way, so there should be little of it.
  [[nodiscard]] double seconds_ahead() const {
    return std::min(2.0, every_.value_or(least_default_seconds) / 4);
  }

 private:
  std::optional<double> every_;
  double last_seconds_ = 0;
  double seconds_per_byte_ = 1 / 5e8;
};

}  // namespace outcore
