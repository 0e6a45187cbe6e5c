#include "io/magnitudes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/parallel.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

/// Each rank has scanned some of the rows. This merges their findings, entry by entry.
template <class T, class Merge>
void merge_ranks(std::vector<T>& own, const Ranks& ranks, Merge merge) {
  if (ranks.count() == 1) return;
  const std::vector<T> all = ranks.join(own);
  for (std::size_t i = 0; i < all.size(); ++i)
    own[i % own.size()] = i < own.size() ? all[i] : merge(own[i % own.size()], all[i]);
}

constexpr auto larger = [](auto a, auto b) { return std::max(a, b); };

/// Says what rounding to single precision does to a row or a column. A later value overrules an earlier one.
enum class Fate : std::uint8_t { exact, underflows, has_normal_entry };

Fate fate_of(double part) {
  if (!(std::abs(part) < std::numeric_limits<float>::min())) return Fate::has_normal_entry;
  return static_cast<float>(part) == part ? Fate::exact : Fate::underflows;
}

class UnderflowSearch {
 public:
  explicit UnderflowSearch(const Input& input)
      : is_hermitian_(input.reading().structure == Structure::hermitian),
        count_(std::min(input.info().shape.rows, input.info().shape.cols)),
        fates_(2 * count_, Fate::exact) {
    // A row or column that is not to be examined starts out as safe.
    if (input.info().shape.rows > count_) std::fill_n(fates_.begin(), count_, Fate::has_normal_entry);
    if (input.info().shape.cols > count_)
      std::fill_n(fates_.begin() + count_, count_, Fate::has_normal_entry);
  }

  void add(TileView block) {
    std::vector<Fate> rows(block.rows);
    std::vector<Fate> cols(block.cols);
    const Index parts = is_complex(block.dtype) ? 2 : 1;
    for (Index j = 0; j < block.cols; ++j) {
      const double* const column = block.columns(j, 1).as<double>();
      for (Index at = 0; at < block.rows * parts; ++at) {
        const Fate fate = fate_of(column[at]);
        rows[at / parts] = std::max(rows[at / parts], fate);
        cols[j] = std::max(cols[j], fate);
      }
    }
    const std::lock_guard lock(mutex_);
    for (const bool as_columns : {false, true}) {
      if (!as_columns || is_hermitian_) note(as_columns, block.first_row, rows);
      if (as_columns || is_hermitian_) note(as_columns, block.first_col, cols);
    }
  }

  void merge(const Ranks& ranks) { merge_ranks(fates_, ranks, larger); }

  [[nodiscard]] bool is_settled() const {
    return std::count(fates_.begin(), fates_.end(), Fate::has_normal_entry) == std::ssize(fates_);
  }

  [[nodiscard]] std::optional<std::string> first_line_lost() const {
    const Index at = std::find(fates_.begin(), fates_.end(), Fate::underflows) - fates_.begin();
    if (at == std::ssize(fates_)) return std::nullopt;
    return fmt::format("{} {}", at < count_ ? "row" : "column", at % count_);
  }

 private:
  void note(bool as_columns, Index first, const std::vector<Fate>& found) {
    for (Index i = 0; i < std::ssize(found) && first + i < count_; ++i) {
      Fate& fate = fates_[(as_columns ? count_ : 0) + first + i];
      fate = std::max(fate, found[i]);
    }
  }

  bool is_hermitian_;
  Index count_;
  std::vector<Fate> fates_;  // The rows come first, and then the columns.
  std::mutex mutex_;
};

class ScaledColumns final : public Source {
 public:
  ScaledColumns(std::shared_ptr<const Source> source, Scales::Exponents exponents)
      : source_(std::move(source)), info_(source_->info()) {
    (info_.row_major ? scales_.rows : scales_.cols) = std::move(exponents);
    info_.is_hermitian = false;
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  void read(TileView block) const override {
    source_->read(block);
    scale_block(block, scales_.rows, scales_.cols);
  }

 private:
  std::shared_ptr<const Source> source_;
  SourceInfo info_;
  Scales scales_;  // They apply to the blocks that read() gives.
};

}  // namespace

Scales::Exponents row_exponents(const Input& input, Op op, const PassContext& pass, const Scales& so_far) {
  Scales::Exponents exponents(apply(op, input.info().shape).rows, exponent_of_zero);
  std::mutex mutex;
  input.scan(pass, [&](TileView block) {
    Scales::Exponents own(op == Op::none ? block.rows : block.cols, exponent_of_zero);
    scale_block(block, so_far.rows, so_far.cols);
    raise_to_row_exponents(op, block, own.data());
    const auto all = exponents.begin() + (op == Op::none ? block.first_row : block.first_col);
    const std::lock_guard lock(mutex);
    std::transform(own.begin(), own.end(), all, all, larger);
  });
  merge_ranks(exponents, *pass.ranks, larger);
  return exponents;
}

Scales::Exponents column_norm_exponents(const Input& input, const PassContext& pass) {
  // The squares would leave the range of a double, so the sums are kept as logarithms to the base 2.
  const auto add_logarithms = [](double a, double b) {
    return std::isinf(std::min(a, b)) ? std::max(a, b)
                                      : std::max(a, b) + std::log2(1 + std::exp2(-std::abs(a - b)));
  };
  std::vector<double> sums(input.info().shape.cols, -INFINITY);
  std::mutex mutex;
  input.scan(pass, [&](TileView block) {
    std::vector<double> own(block.cols);
    dispatch(block.dtype, [&]<class T>(T) {
      for (Index j = 0; j < block.cols; ++j) {
        long double sum = 0;
        for (Index i = 0; i < block.rows; ++i)
          sum += std::norm(scalar_cast<std::complex<long double>>(block.at<T>(i, j)));
        own[j] = static_cast<double>(std::log2(sum));
      }
    });
    const auto all = sums.begin() + block.first_col;
    const std::lock_guard lock(mutex);
    std::transform(own.begin(), own.end(), all, all, add_logarithms);
  });
  merge_ranks(sums, *pass.ranks, add_logarithms);

  Scales::Exponents exponents(sums.size());
  std::transform(sums.begin(), sums.end(), exponents.begin(), [](double sum) {
    return std::isinf(sum) ? exponent_of_zero : static_cast<std::int16_t>(std::lround(sum / 2));
  });
  return exponents;
}

double largest_entry(const Input& input, const PassContext& pass) {
  std::vector<double> largest{0};
  std::mutex mutex;
  input.scan(pass, [&](TileView block) {
    const double own = largest_part_in(block);
    const std::lock_guard lock(mutex);
    largest[0] = std::max(largest[0], own);
  });
  merge_ranks(largest, *pass.ranks, larger);
  return largest[0];
}

double leading_magnitude(const Input& input) {
  const Reading& reading = input.reading();
  const Index rows = reading.structure == Structure::general ? input.info().shape.rows
                                                             : std::min<Index>(input.info().shape.rows, 1);
  std::vector<Scalar> memory;
  double largest = reading.jitter;
  // Each run is as long as all before it, so a column that starts with many zeros takes few reads.
  for (Index first = 0, count = 0; first < rows && (first == 0 || largest == 0); first += count) {
    count = std::min(std::clamp<Index>(first, 32, 8192), rows - first);
    memory.resize(count);
    const TileView run = input.info().row_major
                             ? TileView::packed(memory.data(), reading.dtype, {1, count}, 0, first)
                             : TileView::packed(memory.data(), reading.dtype, {count, 1}, first, 0);
    input.source()->read(run);
    largest = std::max(largest, largest_part_in(run));
  }
  return largest;
}

std::optional<std::string> find_underflow(const Input& input, const PassContext& pass) {
  const SourceInfo& info = input.info();
  const bool is_narrowed =
      info.epsilon == epsilon_of(DType::f64) && !is_double_precision(input.reading().dtype);
  if (!is_narrowed) return std::nullopt;

  // This reading refuses nothing, and so leaves invalid entries to the run.
  Reading reading = input.reading();
  reading.dtype = promote(reading.dtype, DType::f64);
  reading.allow_non_finite = true;
  if (reading.structure != Structure::general) reading.triangle = reading.triangle.value_or(Triangle::lower);
  const Input wide(input.source(), reading);

  // Small blocks on the diagonal nearly always show a normal entry in every line, and spare the whole pass.
  UnderflowSearch search(wide);
  constexpr Index side = 32;
  const Index order = std::min(info.shape.rows, info.shape.cols);
  parallel_for(ceil_div(order, side), pass.threads, [&](Index index) {
    const Index first = index * side;
    const Shape shape{std::min(side, info.shape.rows - first), std::min(side, info.shape.cols - first)};
    std::vector<Scalar> memory(shape.rows * shape.cols);
    const TileView block = TileView::packed(memory.data(), reading.dtype, shape, first, first);
    wide.load(block);
    search.add(block);
  });
  if (!pass.ranks->any(!search.is_settled())) return std::nullopt;

  wide.scan(pass, [&](TileView block) { search.add(block); });
  search.merge(*pass.ranks);
  return search.first_line_lost();
}

std::shared_ptr<const Source> with_scaled_columns(std::shared_ptr<const Source> source,
                                                  Scales::Exponents exponents) {
  return std::make_shared<ScaledColumns>(std::move(source), std::move(exponents));
}

}  // namespace outcore
