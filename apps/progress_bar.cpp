#include "apps/progress_bar.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace outcore::cli {
namespace {

void draw(std::string line) {
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    line.resize(std::min<std::size_t>(line.size(), window.ws_col - 1));
  }
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
}

std::string as_clock(double seconds) {
  const auto whole = std::llround(std::ceil(seconds));
  return whole >= 3600 ? fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60)
                       : fmt::format("{}:{:02}", whole / 60, whole % 60);
}

}  // namespace

ProgressBar::ProgressBar(std::string label) : label_(std::move(label)) {}

ProgressBar::~ProgressBar() {
  if (start_) draw("");
}

void ProgressBar::update(double fraction, std::string_view activity) {
  const auto now = Clock::now();
  if (start_ && now - last_drawn_ < std::chrono::milliseconds(100)) return;
  start_ = start_.value_or(now);
  last_drawn_ = now;

  constexpr double width = 30;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const double elapsed = std::chrono::duration<double>(now - *start_).count();
  const std::string left =
      elapsed > 0 && fraction > 0 ? as_clock(elapsed * (1 - fraction) / fraction) : "-:--";
  draw(fmt::format("{} [{:<30}] {:3.0f}%  {} left  {}", label_,
                   std::string(std::lround(fraction * width), '#'), std::floor(100 * fraction), left,
                   activity));
}

}  // namespace outcore::cli
