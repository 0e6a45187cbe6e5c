#pragma once

#include <fmt/core.h>

#include <utility>

#include "outcore/error.hpp"

namespace outcore {

/// Throws an Error with a formatted message.
template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace outcore
