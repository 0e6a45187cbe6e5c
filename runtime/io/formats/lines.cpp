#include "io/formats/lines.hpp"

#include "io/formats/bytes.hpp"
#include "io/formats/cells.hpp"
#include "io/formats/location.hpp"
#include "io/formats/pass.hpp"
#include "io/formats/plain_text.hpp"

namespace outcore {
namespace {

/// A pass divides its memory into these shares. Each thread holds a whole line and two buffers.
struct Shares {
  Shares(const PassContext& pass, Bytes line)
      : threads(std::clamp<Index>(pass.memory / (3 * line + 16 * KiB), 1, std::max(pass.threads, 1))),
        buffer(std::clamp(pass.memory / threads / 4, 4 * KiB, 128 * KiB)) {}

  int threads;
  Bytes buffer;
};

}  // namespace

TextFile::TextFile(const std::filesystem::path& path, const PassContext& pass, bool has_comments)
    : name_(path == standard_stream ? "standard input" : path),
      file_(open_plain_text(path, pass)),
      has_comments_(has_comments) {
  const std::string start = first_bytes_of(file_, 256);
  if (start.starts_with("\xef\xbb\xbf")) mark_ = 3;
  if (start.find('\0') != std::string::npos) {
    fail(ErrorKind::input,
         "{} is not text: line 1 or one soon after has zero bytes. If it is an archive or a workbook, save "
         "its table as plain text; otherwise give it the extension of its format",
         name());
  }
  size_ = file_.size() - mark_;
  line_end_ = find_line_end();
}

void TextFile::read(Index position, char* target, Index count) const {
  file_.read(mark_ + position, reinterpret_cast<std::byte*>(target), count);
}

// Old Macs, and Excel on newer ones, end a line with a carriage return alone.
char TextFile::find_line_end() const {
  std::string piece;
  bool after_return = false;
  for (Index position = 0; position < std::min(size_, longest_line); position += std::ssize(piece)) {
    piece.resize(std::min(16 * KiB, size_ - position));
    read(position, piece.data(), std::ssize(piece));
    for (const char c : piece) {
      if (c == '\n') return '\n';
      if (after_return && c != '\r') return '\r';
      after_return = c == '\r';
    }
  }
  return '\n';
}

LineReader::LineReader(const TextFile& text, LinePlace start, Index end, Bytes buffer_bytes)
    : text_(text), end_(end), buffer_(buffer_bytes), next_(start) {}

bool LineReader::refill() {
  const Index kept = std::ssize(unread_);
  const Index position = next_.position + kept;
  if (position == text_.size()) return false;
  if (kept >= longest_line) {
    fail(ErrorKind::input,
         "{} has a line longer than the limit of {}, from character {} on. Save the transpose, or use a "
         "binary format",
         text_.name(), format_bytes(longest_line), next_.position);
  }
  if (kept == std::ssize(buffer_)) {
    buffer_.resize(std::min(2 * kept, longest_line));
  } else if (unread_.data() != buffer_.data()) {
    std::copy(unread_.begin(), unread_.end(), buffer_.begin());
  }
  const Index count = std::min(std::ssize(buffer_) - kept, text_.size() - position);
  text_.read(position, &buffer_[kept], count);
  unread_ = {buffer_.data(), static_cast<std::size_t>(kept + count)};
  return true;
}

std::size_t LineReader::read_rest_of_line() {
  for (;;) {
    const std::size_t searched = unread_.size();
    if (!refill()) return searched;
    if (const std::size_t length = unread_.find(text_.line_end(), searched); length != std::string_view::npos)
      return length;
  }
}

void LineReader::skip_line() {
  for (bool found = false; !found && next_.position < end_ && (!unread_.empty() || refill());) {
    const std::size_t length = unread_.find(text_.line_end());
    found = length != std::string_view::npos;
    const std::size_t taken = found ? length + 1 : unread_.size();
    unread_.remove_prefix(taken);
    next_.position += static_cast<Index>(taken);
  }
  ++next_.number;
}

LineReader read_after(const TextFile& text, Index count) {
  LineReader reader(text, {}, text.size());
  for (Index line = 0; line < count && reader.next_place().position < text.size(); ++line) reader.skip_line();
  return reader;
}

bool TextFile::is_blank_or_comment(std::string_view line) const {
  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  if (line.empty() || !has_comments_) return line.empty();
  return line.front() == '%' || line.starts_with("//") ||
         (line.front() == '#' && !starts_with_spreadsheet_error(line));
}

LineIndex index_lines(const TextFile& text, LinePlace start, Bytes typical_line, const PassContext& pass,
                      const LineVisitor& counts) {
  struct SegmentFindings {
    Index lines = 0;
    Index counted = 0;
    Bytes longest = 0;
  };
  const Index extent = text.size() - start.position;
  const Index step = std::max(2 * MiB, ceil_div(extent, 16384));
  LineIndex index{std::vector<Segment>(ceil_div(extent, step))};
  std::vector<SegmentFindings> findings(index.segments.size());
  const Shares shares(pass, typical_line);

  run_pass(std::ssize(findings), shares.threads, pass, [&](Index i) {
    const Index begin = start.position + i * step;
    Segment segment{.end = std::min(begin + step, text.size())};
    LineReader reader(text, {i == 0 ? begin : begin - 1}, segment.end, shares.buffer);
    if (i > 0) reader.skip_line();
    segment.start = reader.next_place();
    SegmentFindings found;
    for (; reader.next(); ++found.lines) {
      found.longest = std::max(found.longest, std::ssize(reader.line()));
      const bool is_record = !text.is_ignored(reader.line());
      segment.records += is_record ? 1 : 0;
      if (counts(reader.line(), reader.place().position, is_record) && is_record)
        found.counted = segment.records;
    }
    index.segments[i] = segment;
    findings[i] = found;
  });

  Index records = 0;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    Segment& segment = index.segments[i];
    segment.start.number = start.number;
    segment.first_record = records;
    if (findings[i].counted > 0) index.records = records + findings[i].counted;
    index.longest = std::max(index.longest, findings[i].longest);
    start.number += findings[i].lines;
    records += segment.records;
  }
  return index;
}

LineReader read_at(const TextFile& text, const LineIndex& index, Index position) {
  const auto segment = std::find_if(index.segments.begin(), index.segments.end() - 1,
                                    [&](const Segment& each) { return position < each.end; });
  LineReader reader(text, segment->start, text.size());
  while (reader.next() && reader.place().position < position) continue;
  return reader;
}

void NumberWriter::flush() {
  const auto bytes = static_cast<Bytes>(count_ * sizeof(double));
  file_.write(offset_, reinterpret_cast<const std::byte*>(buffer_.data()), bytes);
  offset_ += bytes;
  count_ = 0;
}

void stage_records(const TextFile& text, const LineIndex& index, const File& scratch,
                   const std::function<Bytes(Index)>& offset_of, const PassContext& pass,
                   const RecordParser& parse) {
  const Shares shares(pass, index.longest);
  run_pass(std::ssize(index.segments), shares.threads, pass, [&](Index i) {
    const Segment& segment = index.segments[i];
    LineReader reader(text, segment.start, segment.end, shares.buffer);
    NumberWriter numbers(scratch, offset_of(segment.first_record), shares.buffer);
    const Index end = std::min(segment.first_record + segment.records, index.records);
    for (Index record = segment.first_record; record < end;) {
      if (!reader.next()) fail(ErrorKind::input, "{} changed while it was being read", text.name());
      if (!text.is_ignored(reader.line())) parse(reader, record++, numbers);
    }
    numbers.flush();
  });
  text.check_copy(pass);
}

}  // namespace outcore
