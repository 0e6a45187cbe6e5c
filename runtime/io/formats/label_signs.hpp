#pragma once

#include <string_view>

#include "io/formats/text_sample.hpp"

// These tests tell a row or a column of labels from one of entries.

namespace outcore {

bool all_whole(const CellLine& cells);

bool all_quoted(const CellLine& cells);

/// NA and Inf can be names too.
bool all_words(const CellLine& cells);

/// 0, 1, 2, … as pandas numbers its labels, or 1, 2, 3, … as R does.
bool count_up(const CellLine& cells);

/// Tells whether the cells are whole, positive and distinct.
bool could_be_identifiers(const CellLine& cells);

bool start_alike(const CellLine& a, const CellLine& b);

/// Such as 1,234 for the mark ',', and unlike 0,123 or 1,5.
bool could_group_thousands(std::string_view number, char mark);

/// Tells whether most cells are numbers in a form that is not read, such as 5%, $12, (3), 2.5 kg or TRUE.
bool resemble_numbers(const CellLine& cells);

/// Spreadsheets write #WERT! or #NV for an error in other languages, and #### for a narrow cell.
bool resembles_spreadsheet_error(std::string_view cell);

/// Tells whether a name, such as "sample" or "patient_id", is one that stands above row labels.
bool names_labels(std::string_view name);

/// The first row or column of a matrix, beside the rest of it.
struct Edge {
  CellLine cells;
  std::vector<CellLine> others;  ///< These lines run parallel to it.
  CellLine across;               ///< This is the first line in the other direction.
};

/// Says what makes an edge's numbers look like labels, such as "counts in even steps", or returns nothing.
std::string_view sign_of_numeric_labels(const Edge& edge);

/// Tells whether they look like the points of an axis, such as wavelengths or times, which need not be whole.
bool looks_like_axis(const Edge& edge);

}  // namespace outcore
