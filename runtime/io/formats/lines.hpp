#pragma once

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "io/source.hpp"
#include "support/file.hpp"

// These classes let many threads read one text file as lines.

namespace outcore {

inline constexpr Bytes longest_line = 64 * MiB;

/// The plain text of a file, without its byte-order mark. Positions count its bytes.
class TextFile {
 public:
  TextFile(const std::filesystem::path& path, const PassContext& pass, bool has_comments = true);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] char line_end() const { return line_end_; }
  void read(Index position, char* target, Index count) const;
  /// Throws if the text is a copy in scratch, and is no longer as it was written.
  void check_copy(const PassContext& pass) const {
    file_.check_contents(pass.threads, pass.memory, pass.cancellation);
  }
  /// Labels are read long after the file was opened, so their readers call this first.
  void check_unchanged() const {
    if (file_.stamp() != opened_)
      fail(ErrorKind::input,
           "{} changed after it was opened, so its labels may not fit. Run again once nothing writes to it",
           name_);
  }

  /// Tells whether a line is blank or a comment. The first test passes at once a line that starts as numbers
  /// do.
  [[nodiscard]] bool is_ignored(std::string_view line) const {
    return (line.empty() || line.front() < '+' || line.front() == '/') && is_blank_or_comment(line);
  }

 private:
  [[nodiscard]] char find_line_end() const;
  [[nodiscard]] bool is_blank_or_comment(std::string_view line) const;

  std::string name_;
  File file_;
  FileStamp opened_ = file_.stamp();
  bool has_comments_;
  Bytes mark_ = 0;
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

  /// The line is valid until the next move.
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] LinePlace place() const { return {position_, next_.number - 1}; }
  [[nodiscard]] LinePlace next_place() const { return next_; }

 private:
  bool refill();
  /// Reads until the buffer has the whole line, and returns its length.
  std::size_t read_rest_of_line();

  const TextFile& text_;
  Index end_;
  std::vector<char> buffer_;
  std::string_view unread_;  // This starts at next_.
  std::string_view line_;
  Index position_ = 0;  // This is where line_ starts.
  LinePlace next_;
};

/// Reads past the first `count` lines, whatever they hold.
LineReader read_after(const TextFile& text, Index count);

/// A stretch of lines. Its records are those that are not ignored.
struct Segment {
  LinePlace start;
  Index end = 0;
  Index first_record = 0;
  Index records = 0;
};

struct LineIndex {
  std::vector<Segment> segments;
  Index records = 0;  ///< Trailing records that do not count are left out.
  Bytes longest = 0;
};

/// Sees a line during the scan, on any thread, and says whether it counts. Lines have no numbers yet.
using LineVisitor = std::function<bool(std::string_view line, Index position, bool is_record)>;

/// The fast scan, from `start` to the end of the file. Trailing records that do not count are left out.
/// `typical_line` bounds the number of threads.
LineIndex index_lines(const TextFile& text, LinePlace start, Bytes typical_line, const PassContext& pass,
                      const LineVisitor& counts);

/// A reader that is on the line at `position`, which the scan has seen, and knows its number.
LineReader read_at(const TextFile& text, const LineIndex& index, Index position);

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

/// Parses every record, on many threads, into `scratch`. The numbers of a record start at `offset_of` it,
/// which must be where those of the record before it end.
void stage_records(const TextFile& text, const LineIndex& index, const File& scratch,
                   const std::function<Bytes(Index)>& offset_of, const PassContext& pass,
                   const RecordParser& parse);

}  // namespace outcore
