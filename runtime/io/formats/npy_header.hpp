#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/binary_array.hpp"

namespace outcore {

struct NpyHeader {
  int version = 1;
  StoredType type;
  bool fortran_order = false;
  std::vector<Index> shape;
  Bytes data_offset = 0;
};

/// The header is sound, but the entries are strings, records or the like.
struct NotNumbers : Error {
  explicit NotNumbers(const std::string& message) : Error(ErrorKind::input, message) {}
};

inline constexpr Bytes longest_npy_header = 64 * KiB;

/// `first_bytes(count)` gives the start of the file, or all of a shorter one.
NpyHeader read_npy_header(const std::string& name, const std::function<std::string(Bytes)>& first_bytes);

/// A version 1.0 header for C order, padded so that the data starts on a multiple of 64 bytes.
std::string format_npy_header(DType dtype, bool as_integers, const std::vector<Index>& shape);

}  // namespace outcore
