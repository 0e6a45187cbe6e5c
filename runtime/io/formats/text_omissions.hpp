#pragma once

#include <atomic>
#include <limits>

#include "io/formats/text_layout.hpp"

namespace outcore {

/// The comments, empty rows and empty columns of a text file, where they could be part of the matrix.
class Omissions {
 public:
  Omissions(const TextFile& text, const TextLayout& layout, const FileOptions& options)
      : text_(text), layout_(layout), options_(options) {}

  /// Takes each line from the first row on that is left out, on any thread.
  void note(std::string_view line, Index position);

  /// After the scan, warns of the first of each kind. Empty cells are refused if the options say so.
  void report(const LineIndex& index, const Notify& warn) const;

 private:
  static constexpr Index nowhere = std::numeric_limits<Index>::max();

  [[nodiscard]] bool comment_could_be_row(std::string_view line, bool is_among_rows) const;
  [[nodiscard]] bool has_empty_cells(std::string_view line) const;
  void report_comment(const LineReader& reader, const Notify& warn) const;
  void report_empty(Index line, std::string_view what, const Notify& warn) const;

  const TextFile& text_;
  const TextLayout& layout_;
  const FileOptions& options_;
  // These are the positions of the first lines in doubt.
  std::atomic<Index> comment_ = nowhere;
  std::atomic<Index> empty_row_ = nowhere;
};

}  // namespace outcore
