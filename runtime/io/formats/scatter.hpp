#pragma once

#include <algorithm>
#include <vector>

#include "support/file.hpp"

namespace outcore {

/// Adds numbers to places all over a file of doubles. It gathers as many as its memory holds and sorts them,
/// so that neighbours share one read and one write. Those of one place are added in the order given.
class Scatter {
 public:
  Scatter(const File& file, Bytes memory)
      : file_(file),
        capacity_(std::max(memory, 16 * KiB) / 3 / sizeof(Term)),
        window_(std::min<std::size_t>(capacity_, 16384)) {
    terms_.reserve(capacity_);
  }

  void add(Bytes position, double value) {
    if (terms_.size() == capacity_) flush();
    terms_.push_back({position, value});
  }

  void flush() {
    const auto before = [](const Term& a, const Term& b) { return a.position < b.position; };
    if (!std::is_sorted(terms_.begin(), terms_.end(), before))
      std::stable_sort(terms_.begin(), terms_.end(), before);
    auto* const window = reinterpret_cast<std::byte*>(window_.data());
    for (auto first = terms_.begin(), end = first; first != terms_.end(); first = end) {
      const Bytes start = first->position;
      Bytes bytes = 0;
      for (; end != terms_.end(); ++end) {
        const Bytes reach = end->position - start + number_bytes;
        if (reach > std::ssize(window_) * number_bytes || reach > bytes + widest_gap) break;
        bytes = reach;
      }
      file_.read(start, window, bytes);
      file_.forget(start, window, bytes);
      for (; first != end; ++first) window_[(first->position - start) / number_bytes] += first->value;
      file_.write(start, window, bytes);
    }
    terms_.clear();
  }

 private:
  struct Term {
    Bytes position;
    double value;
  };

  static constexpr Bytes number_bytes = sizeof(double);
  static constexpr Bytes widest_gap = 4 * KiB;  // To copy more costs as much as two more system calls.

  const File& file_;
  std::size_t capacity_;
  std::vector<double> window_;
  std::vector<Term> terms_;
};

}  // namespace outcore
