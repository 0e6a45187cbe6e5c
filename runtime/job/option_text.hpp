#pragma once

#include "linalg/common/declaration.hpp"

// These functions turn the text of an option's value into the value. Their errors name the option's key.

namespace outcore {

/// 4GiB, 4G and 4g are 4·2³⁰ bytes, 4GB is 4·10⁹ bytes, and a bare number counts bytes.
Bytes parse_size(std::string_view key, std::string_view text);
Index parse_count(std::string_view key, std::string_view text, Index least, Index most);
double parse_real(std::string_view key, std::string_view text);
/// Takes forms such as 2, -0.5, 3j and 1-2j, with i or j for the imaginary unit.
Scalar parse_scalar(std::string_view key, std::string_view text);
/// Returns the place of the text among names that | separates.
std::size_t parse_choice(std::string_view key, std::string_view text, std::string_view names);
bool parse_switch(std::string_view key, std::string_view text);

/// Parses a value of the option's own type.
/// Reads numbers with commas between them, and gives nothing for any other text.
std::optional<std::vector<double>> parse_list(std::string_view text);
/// Tells whether the value of an option that takes a number or a vector is the name of an input.
bool names_matrix(std::string_view text);

OptionValue parse_value(const OptionSpec& option, std::string_view text);
/// Returns a text from which parse_value() gives the same value.
std::string format_value(const OptionSpec& option, const OptionValue& value);

}  // namespace outcore
