#include "io/formats/text_sink.hpp"

#include <charconv>
#include <cmath>

#include "io/formats/stored.hpp"
#include "io/formats/text_labels.hpp"
#include "io/formats/text_writer.hpp"
#include "support/parallel.hpp"
#include "support/pending_file.hpp"

namespace outcore {
namespace {

constexpr Bytes longest_number = 32;  ///< This includes the delimiter after it.

char* print(char* at, double value) {
  char* end = std::to_chars(at, at + longest_number, std::isnan(value) ? NAN : value).ptr;
  // Whole numbers get a decimal point, since a row of them could be taken for column labels.
  if (std::all_of(at, end, [](char c) { return c == '-' || (c >= '0' && c <= '9'); }))
    end = std::copy_n(".0", 2, end);
  return end;
}

class TextSink final : public Sink {
 public:
  TextSink(SourceInfo info, TextStyle style)
      : info_(std::move(info)),
        style_(std::move(style)),
        array_(Storage::full(info_, StoredType::of(info_.dtype)).array) {
    info_.scratch = info_.bytes;
  }

  void open(const PassContext& pass) override {
    if (info_.name != standard_stream) pending_.emplace(info_.name);
    scratch_.emplace(create_scratch(info_, pass));
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  void read(TileView block) const override { array_.read(scratch_.value(), block); }
  void write(TileView block) const override { array_.write(scratch_.value(), block); }

  // A piece's place in the file is known only once all before it are printed. So the threads print a piece
  // each, and those are then written in order.
  void finish(const PassContext& pass) override {
    constexpr Bytes entry_bytes = 2 * (longest_number + sizeof(double));
    const int threads = std::clamp<Index>(pass.memory / (256 * KiB), 1, std::max(pass.threads, 1));
    const Index step = std::clamp(pass.memory / threads, 8 * KiB, 4 * MiB) / entry_bytes;
    const Index entries = info_.shape.rows * info_.shape.cols;
    // The standard output can take nothing back, so it gets a check before the printing too.
    if (!pending_) scratch_.value().check_contents(threads, pass.memory, pass.cancellation);
    TextWriter output(pending_ ? &pending_->file() : nullptr);
    output.write(style_.header);
    if (info_.row_labels && entries > 0)
      next_label_ = label_cells(info_.row_labels, entries / style_.per_line);
    std::vector<std::string> pieces(threads);
    for (Index done = 0; done < entries;) {
      pass.cancellation.check();
      const Index count = std::min<Index>(threads, ceil_div(entries - done, step));
      parallel_for(count, threads, [&](Index i) {
        print_entries(done + i * step, std::min(step, entries - done - i * step), pieces[i]);
      });
      for (Index i = 0; i < count; ++i) write_piece(pieces[i], output);
      done = std::min(done + count * step, entries);
      pass.progress(static_cast<double>(done) / static_cast<double>(entries));
    }
    output.finish();
    scratch_.value().check_contents(threads, pass.memory, pass.cancellation);
    scratch_.reset();
  }

  PendingFile* finished_file() override {
    if (scratch_) fail(ErrorKind::internal, "{} was published before it was finished", info_.name);
    return pending_ ? &*pending_ : nullptr;
  }

 private:
  void write_piece(std::string_view piece, TextWriter& output) {
    if (!next_label_) return output.write(piece);
    while (!piece.empty()) {
      if (is_at_line_start_) output.write(next_label_() + style_.delimiter);
      const std::string_view part = piece.substr(0, std::min(piece.find('\n'), piece.size()) + 1);
      output.write(part);
      is_at_line_start_ = part.ends_with('\n');
      piece.remove_prefix(part.size());
    }
  }

  /// Single precision is printed as the equal double, so that it reads back exactly in either precision.
  void print_entries(Index first, Index count, std::string& text) const {
    const bool complex = is_complex(info_.dtype);
    std::vector<double> parts(complex ? 2 * count : count);
    read(TileView::packed(parts.data(), complex ? DType::c128 : DType::f64, {count, 1}, first));
    text.resize(parts.size() * longest_number);
    char* at = text.data();
    Index in_line = first % style_.per_line;
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      at = print(at, *part);
      if (complex) {
        const double imaginary = *++part;
        if (style_.parts_apart || std::isnan(imaginary) || !std::signbit(imaginary))
          *at++ = style_.parts_apart ? ' ' : '+';
        at = print(at, imaginary);
        if (!style_.parts_apart) *at++ = 'j';
      }
      if (++in_line == style_.per_line) in_line = 0;
      *at++ = in_line == 0 ? '\n' : style_.delimiter;
    }
    text.resize(at - text.data());
  }

  SourceInfo info_;
  TextStyle style_;
  BinaryArray array_;
  std::optional<PendingFile> pending_;
  std::optional<File> scratch_;
  std::function<std::string()> next_label_;
  bool is_at_line_start_ = true;
};

}  // namespace

std::shared_ptr<Sink> sink_through_scratch(SourceInfo info, TextStyle style) {
  return std::make_shared<TextSink>(std::move(info), std::move(style));
}

}  // namespace outcore
