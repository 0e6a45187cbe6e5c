#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "execute/executor.hpp"

namespace outcore::cli {

/// One line on a terminal's stderr, which is gone when the run ends.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(double fraction, std::string_view activity);

 private:
  std::string label_;
  std::optional<Clock::time_point> start_;
  Clock::time_point last_drawn_;
};

}  // namespace outcore::cli
