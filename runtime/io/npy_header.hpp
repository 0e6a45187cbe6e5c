#pragma once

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

inline constexpr Bytes longest_npy_header = 64 * KiB;

NpyHeader read_npy_header(const File& file);

/// A version 1.0 header for C order, padded so that the data starts on a multiple of 64 bytes.
std::string format_npy_header(DType dtype, const std::vector<Index>& shape);

}  // namespace outcore
