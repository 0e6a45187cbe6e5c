#pragma once

#include <memory>
#include <string>

#include "io/source.hpp"

namespace outcore {

struct TextStyle {
  std::string header;
  Index per_line = 1;  ///< A line has this many entries.
  char delimiter = ' ';
  bool parts_apart = false;  ///< A complex entry is written "1.0 2.0", not "1.0+2.0j".
};

/// Collects blocks in scratch, and in finish() prints the entries in the order that `info` gives, each with
/// the fewest digits that read back to the same value. If `info` has row labels, they start the lines.
std::shared_ptr<Sink> sink_through_scratch(SourceInfo info, TextStyle style);

}  // namespace outcore
