#pragma once

#include "io/source.hpp"

namespace outcore {

/// A scratch file that grows to a size which nobody knows in advance, and never fills the disk.
class GrowingCopy {
 public:
  GrowingCopy(std::string name, const PassContext& pass);

  /// The bytes so far are at most that `share` of the whole, or the share is 0 if it is unknown.
  void append(std::string_view bytes, double share);

  File finish() && { return std::move(file_); }

 private:
  void check_room(double share);

  std::string name_;
  const PassContext& pass_;
  File file_;
  Bytes size_ = 0;
  Bytes next_check_ = 0;
};

}  // namespace outcore
