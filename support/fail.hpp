#pragma once

#include <fmt/format.h>

#include <functional>
#include <utility>

#include "outcore/error.hpp"

/// Marks an option's key inside the literal of a message, for spell_options(). A key that ends in = stands
/// before its value: `"pass " OPTION("gpus=") "0"` becomes "pass --gpus 0" or "pass gpus=0".
#define OPTION(key) "\x1e" key "\x1f"

namespace outcore {

/// Passes a note or a warning on to the user.
using Notify = std::function<void(const std::string&)>;

/// Throws an Error with a formatted message.
template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace outcore
