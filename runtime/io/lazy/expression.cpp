#include "io/lazy/expression.hpp"

#include <set>

#include "io/input.hpp"
#include "io/limits.hpp"
#include "io/stored_type.hpp"

// NOLINTBEGIN(misc-no-recursion): An expression is a tree of limited size.

namespace outcore {
namespace {

constexpr Bytes patch_bytes = staging_limit / 4;

void check_length_scales(const SourcePtr& lengths, const PassContext& pass) {
  Input(lengths, {}).scan(pass, [&](TileView block) {
    for (Index i = 0; i < block.rows; ++i) {
      if (const double length = block.at<double>(i, 0); !(length >= std::numeric_limits<double>::min())) {
        fail(ErrorKind::input, "a length scale must be positive, and entry {} of {} is {}",
             block.first_row + i, lengths->info().name, length);
      }
    }
  });
}

}  // namespace

Expression::Expression(Node node, SourceInfo info)
    : node_(std::move(node)),
      info_(std::move(info)),
      has_complex_part_(is_complex(info_.dtype)),
      is_view_(node_.op == Operator::array) {
  constexpr std::size_t longest_name = 100;
  if (info_.name.size() > longest_name) info_.name = "the expression";
  check_size_limits(info_.name, info_.shape);
  for (const Operand& operand : node_.operands) take_account_of(operand);
  if (operations_ > most_operations) {
    fail(ErrorKind::usage,
         "a lazy expression may have at most {} operations, and this one is nested further: store a part of "
         "it with convert, and build on that",
         most_operations);
  }
  if (std::min(info_.shape.rows, info_.shape.cols) <= 1) reads_rows_ = reads_columns_ = false;
  info_.format = "expression";
  info_.stored_type =
      is_view_ ? node_.operands.front().source->info().stored_type : StoredType::of(info_.dtype).name();
  info_.bytes = info_.shape.rows * info_.shape.cols * size_of(info_.dtype);
  info_.row_major = reads_rows_ && !reads_columns_ && info_.shape.cols > 1;
  std::set<const Source*> stores;
  for_each_store(
      [&](const Source& store) { info_.scratch += stores.insert(&store).second ? store.info().scratch : 0; });
}

void Expression::take_account_of(const Operand& operand) {
  const SourceInfo& part = operand.source->info();
  const bool is_dense = part.shape.rows > 1 && part.shape.cols > 1;
  bool by_rows = is_dense && part.row_major;
  bool by_columns = is_dense && !part.row_major;
  int intermediates = 1;
  if (const Expression* const inner = in(*operand.source)) {
    operations_ += inner->operations_;
    intermediates = inner->intermediates_;
    has_complex_part_ = has_complex_part_ || inner->has_complex_part_;
    is_view_ = is_view_ && inner->is_view_;
    by_rows = inner->reads_rows_;
    by_columns = inner->reads_columns_;
  }
  const bool ties_with_first = &operand != node_.operands.data() && intermediates == intermediates_;
  intermediates_ = ties_with_first ? intermediates + 1 : std::max(intermediates, intermediates_);
  has_complex_part_ = has_complex_part_ || is_complex(part.dtype);
  info_.epsilon = std::max(info_.epsilon, part.epsilon);
  info_.least_runs = std::max(info_.least_runs, part.least_runs);
  if (node_.op == Operator::radial) return;
  if (operand.map.transposes()) std::swap(by_rows, by_columns);
  reads_rows_ = reads_rows_ || by_rows;
  reads_columns_ = reads_columns_ || by_columns;
}

bool Expression::starts_with_second() const {
  const auto intermediates = [&](std::size_t index) {
    const Expression* const inner = in(*node_.operands.at(index).source);
    return inner != nullptr ? inner->intermediates_ : 1;
  };
  return intermediates(1) > intermediates(0);
}

void Expression::prepare(const PassContext& pass) const {
  for (const Operand& operand : node_.operands) operand.source->prepare(pass);
  if (node_.op != Operator::radial) return;
  // A point at infinity would give zeros in silence.
  pass.ranks->together([&] {
    for (const std::size_t points : {0, 1}) Input(node_.operands[points].source, {}).check_all(pass);
    if (node_.operands.size() > 2) check_length_scales(node_.operands[2].source, pass);
  });
}

void Expression::check_copy(const PassContext& pass) const {
  std::set<const Source*> checked;
  for_each_store([&](const Source& store) {
    if (checked.insert(&store).second) store.check_copy(pass);
  });
}

void Expression::for_each_store(const std::function<void(const Source&)>& visit) const {
  for (const Operand& operand : node_.operands) operand.source->for_each_store(visit);
}

void Expression::read(TileView block) const {
  if (block.empty()) return;
  const IndexMap map = info_.row_major ? IndexMap::transposition() : IndexMap{};
  if (is_view_) return evaluate(*this, map, block);

  // Long columns suit a file, unless another part has to be read across them.
  const DType wide = has_complex_part_ ? DType::c128 : DType::f64;
  const Index entries = patch_bytes / size_of(wide);
  const bool suits_columns = reads_rows_ != reads_columns_ && info_.least_runs <= 16;
  const Index rows = std::min(block.rows, suits_columns ? entries / 8 : 128);
  const Index cols = std::min(block.cols, entries / rows);
  std::vector<std::byte> staging(block.dtype == wide ? 0 : rows * cols * size_of(wide));
  for (Index j = 0; j < block.cols; j += cols) {
    for (Index i = 0; i < block.rows; i += rows) {
      const TileView part =
          block.block(i, j, {std::min(rows, block.rows - i), std::min(cols, block.cols - j)});
      const TileView patch = staging.empty() ? part
                                             : TileView::packed(staging.data(), wide, {part.rows, part.cols},
                                                                part.first_row, part.first_col);
      evaluate(*this, map, patch);
      for (Index col = 0; col < part.cols && !staging.empty(); ++col)
        StoredType::of(wide).decode(patch.columns(col, 1).data, size_of(wide), part.rows, part.dtype,
                                    part.columns(col, 1).data);
    }
  }
}

}  // namespace outcore

// NOLINTEND(misc-no-recursion)
