#pragma once

#include <stdexcept>
#include <string>

#include "outcore/export.h"

namespace outcore {

enum class OUTCORE_API ErrorKind {
  internal,   ///< Outcore or a library under it is at fault.
  usage,      ///< The request makes no sense.
  input,      ///< The data is unreadable or invalid.
  numerical,  ///< The matrix is not positive definite or is singular, a result overflows, or a check fails.
  resources,  ///< A budget, the disk or a GPU does not suffice.
  cancelled,
};

/// Every failure reaches the caller as one Error, whose message gives the cause, the place and the way out.
class OUTCORE_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

/// The library throws these, so that a handler can name one kind.
template <ErrorKind of>
class OUTCORE_API ErrorOf : public Error {
 public:
  explicit ErrorOf(const std::string& message) : Error(of, message) {}
};

using InternalError = ErrorOf<ErrorKind::internal>;
using UsageError = ErrorOf<ErrorKind::usage>;
using InputError = ErrorOf<ErrorKind::input>;
using NumericalError = ErrorOf<ErrorKind::numerical>;
using ResourceError = ErrorOf<ErrorKind::resources>;
using Cancelled = ErrorOf<ErrorKind::cancelled>;

}  // namespace outcore
