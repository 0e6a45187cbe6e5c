#pragma once

#include <set>

#include "apps/text_output.hpp"
#include "execute/executor.hpp"

namespace outcore::cli {

/// Streams finished commands in the Trace Event format, which Perfetto opens: one track for each worker.
class Trace {
 public:
  explicit Trace(TextOutput& output);

  void add(const Completion& done);
  void close();

 private:
  TextOutput& output_;
  Clock::time_point origin_ = Clock::now();
  std::set<int> named_workers_;
};

}  // namespace outcore::cli
