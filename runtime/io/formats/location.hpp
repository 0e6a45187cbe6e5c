#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/labels.hpp"
#include "kernels/tile/tile_view.hpp"

namespace outcore {

/// This name stands for the standard input, or for the standard output.
inline constexpr std::string_view standard_stream = "-";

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
  Structure structure = Structure::general;
  Labels row_labels;
  bool shows_labels = false;  ///< Delimited text then starts each line with its label.

  /// A row and a column have the same bytes as the vector.
  [[nodiscard]] std::vector<Index> extents() const {
    return is_vector ? std::vector{shape.rows * shape.cols} : std::vector{shape.rows, shape.cols};
  }
};

}  // namespace outcore
