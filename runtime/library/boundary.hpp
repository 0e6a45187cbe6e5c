#pragma once

#include <new>

#include "job/options.hpp"
#include "outcore/error.hpp"

namespace outcore {

[[noreturn]] inline void throw_typed(ErrorKind kind, const std::string& message) {
  switch (kind) {
    case ErrorKind::usage: throw UsageError(message);
    case ErrorKind::input: throw InputError(message);
    case ErrorKind::numerical: throw NumericalError(message);
    case ErrorKind::resources: throw ResourceError(message);
    case ErrorKind::cancelled: throw Cancelled(message);
    case ErrorKind::internal: break;
  }
  throw InternalError(message);
}

/// Runs `body` for a caller of the library, who gets typed errors that name options as keys.
template <class Body>
decltype(auto) at_boundary(Body body) {
  try {
    return body();
  } catch (const Error& error) {
    throw_typed(error.kind(), in_keys(error.what()));
  } catch (const std::bad_alloc&) {
    throw ResourceError("out of host memory: lower host_memory");
  }
}

}  // namespace outcore
