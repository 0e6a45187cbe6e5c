#pragma once

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "support/file.hpp"

// These functions help to read the headers of files.

namespace outcore {

static_assert(std::endian::native == std::endian::little, "little-endian entries are copied as they are");

/// Returns the first `count` bytes, or all of a shorter file.
inline std::string first_bytes_of(const File& file, Bytes count) {
  return read_string(file, 0, std::min(count, file.size()));
}

/// Returns another handle on an open input.
inline File duplicate_of(int descriptor, std::string label) {
  File file(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), std::move(label), ErrorKind::input);
  if (file.descriptor() < 0) file.fail_with_errno("read");
  return file;
}

/// An unsigned field of up to 8 bytes. It saturates far past any file's size, so that sums cannot overflow.
inline Index little_endian(std::string_view field) {
  std::uint64_t value = 0;
  field.copy(reinterpret_cast<char*>(&value), sizeof value);
  return static_cast<Index>(std::min(value, std::uint64_t{1} << 60U));
}

/// Accepts decimal digits and nothing else.
inline std::optional<Index> whole_number(std::string_view text) {
  Index value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || text.front() == '-') return std::nullopt;
  return value;
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// A piece of a file as a message can show it: short, and in plain ASCII.
inline std::string printable(std::string_view text, std::size_t longest = 40) {
  std::string shown(text.substr(0, longest));
  for (char& c : shown) c = c >= ' ' && c <= '~' ? c : '?';
  return text.size() > longest ? shown + "..." : shown;
}

}  // namespace outcore
