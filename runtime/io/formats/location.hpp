#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "outcore/types.hpp"

namespace outcore {

/// FILE or FILE:NAME.
struct Location {
  std::string name;  ///< This is the whole name, as the user gave it.
  std::filesystem::path file;
  std::string item;  ///< This follows the colon.
};

/// Describes the matrix that a sink is to hold.
struct SinkForm {
  Shape shape;
  bool is_vector = false;
  DType dtype = DType::f64;
  bool is_index = false;  ///< Its f64 entries are whole numbers, and are stored as such if the format can.

  /// A row and a column have the same bytes as the vector.
  [[nodiscard]] std::vector<Index> extents() const {
    return is_vector ? std::vector{shape.rows * shape.cols} : std::vector{shape.rows, shape.cols};
  }
};

}  // namespace outcore
