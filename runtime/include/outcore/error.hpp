#pragma once

#include <stdexcept>
#include <string>

namespace outcore {

enum class ErrorKind {
  internal,   ///< a fault in Outcore or in a library under it
  usage,      ///< the request makes no sense
  input,      ///< unreadable or invalid data
  numerical,  ///< not positive definite, singular, overflow, a failed check
  resources,  ///< a budget, the disk or a GPU
  cancelled,
};

/// Every failure reaches the caller as one Error, whose message gives the cause, the place and the way out.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace outcore
