#pragma once

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "io/source.hpp"
#include "support/file.hpp"

// A text file as lines, for many threads at once.

namespace outcore {

inline constexpr Bytes longest_line = 64 * MiB;

/// A file as characters, which positions count: without its byte-order mark, and UTF-16 narrowed to ASCII.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return file_.label(); }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] char line_end() const { return line_end_; }
  void read(Index position, char* target, Index count) const;

 private:
  [[nodiscard]] char find_line_end() const;

  File file_;
  Bytes mark_ = 0;
  Bytes width_ = 1;
  bool big_endian_ = false;
  Index size_ = 0;
  char line_end_ = '\n';
};

struct LinePlace {
  Index position = 0;
  Index number = 1;
};

/// Gives the lines that start from `start` on and before `end`.
class LineReader {
 public:
  LineReader(const TextFile& text, LinePlace start, Index end, Bytes buffer_bytes = 16 * KiB);

  /// Moves to the next line, if there is one.
  bool next() {
    const LinePlace place = next_;
    if (place.position >= end_) return false;
    std::size_t length = unread_.find(text_.line_end());
    if (length == std::string_view::npos) length = read_rest_of_line();
    const char* const start = unread_.data();
    const std::size_t taken = std::min(length + 1, unread_.size());
    // DOS ends a file with Ctrl-Z.
    while (length > 0 && (start[length - 1] == '\r' || start[length - 1] == '\x1a')) --length;
    line_ = {start, length};
    unread_.remove_prefix(taken);
    position_ = place.position;
    next_ = {place.position + static_cast<Index>(taken), place.number + 1};
    return true;
  }

  /// Moves past the next line's end, without holding that line.
  void skip_line();

  /// Valid until the next move.
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] LinePlace place() const { return {position_, next_.number - 1}; }
  [[nodiscard]] LinePlace next_place() const { return next_; }

 private:
  bool refill();
  /// Gives its length.
  std::size_t read_rest_of_line();

  const TextFile& text_;
  Index end_;
  std::vector<char> buffer_;
  std::string_view unread_;  // starts at next_
  std::string_view line_;
  Index position_ = 0;  // of line_
  LinePlace next_;
};

bool is_blank_or_comment(std::string_view line);

/// The same, but at once for a line that starts as numbers do: with one of + , - . or a digit.
inline bool is_ignored(std::string_view line) {
  return (line.empty() || line.front() < '+' || line.front() == '/') && is_blank_or_comment(line);
}

/// A stretch of lines. Its records are those that are not ignored.
struct Segment {
  LinePlace start;
  Index end = 0;
  Index first_record = 0;
  Index records = 0;
};

struct LineIndex {
  std::vector<Segment> segments;
  Index records = 0;  ///< up to the last one that counts
  Bytes longest = 0;
};

/// The fast scan, from `start` to the end of the file. `counts` sees every record, on any thread; trailing
/// ones that it refuses are left out. `typical_line` bounds the number of threads.
LineIndex index_lines(const TextFile& text, LinePlace start, Bytes typical_line, const Allowance& allowance,
                      const std::function<bool(std::string_view)>& counts);

/// Collects numbers, and writes them one after another.
class NumberWriter {
 public:
  NumberWriter(const File& file, Bytes offset, Bytes buffer_bytes)
      : file_(file), offset_(offset), buffer_(buffer_bytes / sizeof(double)) {}

  void put(double value) {
    if (count_ == buffer_.size()) flush();
    buffer_[count_++] = value;
  }

  void flush();

 private:
  const File& file_;
  Bytes offset_;
  std::vector<double> buffer_;
  std::size_t count_ = 0;
};

/// Puts the numbers of the reader's line, which is record `record`.
using RecordParser = std::function<void(const LineReader& reader, Index record, NumberWriter& numbers)>;

/// Parses every record, on many threads, into `record_bytes` of `scratch` from `offset` on.
void stage_records(const TextFile& text, const LineIndex& index, const File& scratch, Bytes offset,
                   Bytes record_bytes, const Allowance& allowance, const RecordParser& parse);

}  // namespace outcore
