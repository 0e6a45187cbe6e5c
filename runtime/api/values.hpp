#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "outcore/types.hpp"
#include "support/fail.hpp"

// The text of an option's value, as a number. Errors are of kind usage, and name `option`.

namespace outcore {

/// 4GiB, 4G and 4g are 4·2³⁰ bytes; 4GB is 4·10⁹; a bare number is bytes.
Bytes parse_size(std::string_view option, std::string_view text);

Index parse_count(std::string_view option, std::string_view text, Index least, Index most);

double parse_real(std::string_view option, std::string_view text);

/// 2, -0.5, 3j or 1-2j; i serves for j.
Scalar parse_scalar(std::string_view option, std::string_view text);

template <class Value>
Value choose(std::string_view option, std::string_view text,
             std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::string names;
  for (const auto& [name, value] : choices) {
    if (name == text) return value;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name);
  }
  fail(ErrorKind::usage, "--{} takes one of {}, not '{}'", option, names, text);
}

}  // namespace outcore
