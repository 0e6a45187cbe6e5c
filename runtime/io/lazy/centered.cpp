#include <cmath>
#include <mutex>

#include "io/genotypes.hpp"
#include "io/input.hpp"
#include "io/lazy/algebra.hpp"
#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/parallel.hpp"
#include "support/sizes.hpp"

namespace outcore::lazy {
namespace {

/// The mean of some entries, and the sum of their squared distances from it. A long double's range holds the
/// square of any double.
struct Moments {
  long double count = 0;
  std::complex<long double> mean;
  long double squares = 0;

  /// This is Chan's update. Equal means stay exact, so a constant column cancels exactly.
  void add(const Moments& other) {
    if (other.count == 0) return;
    const long double share = other.count / (count + other.count);
    const std::complex<long double> step = other.mean - mean;
    squares += other.squares + std::norm(step) * count * share;
    mean += step * share;
    count += other.count;
  }

  /// The entries are scaled by a power of two, and measured from the first of them.
  template <class T>
  static Moments of(TileView column) {
    const int exponent = std::clamp(std::ilogb(largest_part_in(column)), -1000, 1000);
    const double scale = std::ldexp(1.0, -exponent);
    const std::span entries(column.as<T>(), column.rows);
    const T first = entries.front() * scale;
    T shift = 0;
    for (const T entry : entries) shift += entry * scale - first;
    shift /= static_cast<double>(column.rows);
    double sum = 0;
    for (const T entry : entries) sum += std::norm(entry * scale - first - shift);
    using Wide = std::complex<long double>;
    return {static_cast<long double>(column.rows),
            (scalar_cast<Wide>(first) + scalar_cast<Wide>(shift)) / static_cast<long double>(scale),
            std::ldexp(static_cast<long double>(sum), 2 * exponent)};
  }
};

/// Row 0 has each column's mean. Row 1 has its deviation, or Inf for a constant column.
class ColumnStatistics final : public Source {
 public:
  explicit ColumnStatistics(SourcePtr matrix)
      : matrix_(std::move(matrix)),
        info_{.name = "the columns' means",
              .shape = {2, matrix_->info().shape.cols},
              .dtype = matrix_->info().dtype} {}

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  void prepare(const PassContext& pass) const override {
    matrix_->prepare(pass);
    if (std::ssize(columns_) != info_.shape.cols) columns_ = measure(pass);
    const auto is_spoilt = [](const Moments& column) { return !is_finite(column.mean); };
    if (std::ranges::none_of(columns_, is_spoilt)) return;
    pass.ranks->together([&] { Input(matrix_, {promote(info_.dtype, DType::f64)}).check_all(pass); });
  }

  void read(TileView block) const override {
    dispatch(block.dtype, [&]<class T>(T) {
      for (Index j = 0; j < block.cols; ++j) {
        const Moments& column = columns_.at(block.first_col + j);
        const long double deviation =
            column.squares > 0 ? std::sqrt(column.squares / column.count) : INFINITY;
        for (Index i = 0; i < block.rows; ++i)
          block.at<T>(i, j) =
              block.first_row + i == 0 ? scalar_cast<T>(column.mean) : scalar_cast<T>(deviation);
      }
    });
  }

 private:
  /// The blocks and the order of the sums depend on the shape alone. So a resumed run, and every rank, finds
  /// the same bits.
  [[nodiscard]] std::vector<Moments> measure(const PassContext& pass) const {
    const auto [rows, cols] = matrix_->info().shape;
    const Index width = std::clamp<Index>(cols, 1, 128);
    const Index height = 16384 / width;
    const Index groups = ceil_div(cols, width);
    const Index band = round_up(
        std::max<Index>(ceil_div(rows, std::max<Index>(64 / std::max<Index>(groups, 1), 1)), 1), height);
    const Index bands = ceil_div(rows, band);
    std::vector<Moments> parts(std::max<Index>(bands, 1) * cols);
    const DType dtype = promote(info_.dtype, DType::f64);
    const Input input(matrix_, {.dtype = dtype, .allow_non_finite = true});
    parallel_for(bands * groups, pass.threads, [&](Index index) {
      const Index first_col = index % groups * width;
      const Index end_row = std::min((index / groups + 1) * band, matrix_->info().shape.rows);
      std::vector<std::byte> memory(height * width * size_of(dtype));
      for (Index row = index / groups * band; row < end_row; row += height) {
        pass.cancellation.check();
        const Shape shape{std::min(height, end_row - row), std::min(width, info_.shape.cols - first_col)};
        const TileView block = TileView::packed(memory.data(), dtype, shape, row, first_col);
        input.load(block);
        for (Index j = 0; j < block.cols; ++j) {
          const auto of = is_complex(dtype) ? Moments::of<Scalar> : Moments::of<double>;
          parts[index / groups * info_.shape.cols + first_col + j].add(of(block.columns(j, 1)));
        }
      }
    });
    for (Index at = cols; at < std::ssize(parts); ++at) parts[at % cols].add(parts[at]);
    parts.resize(cols);
    return parts;
  }

  SourcePtr matrix_;
  SourceInfo info_;
  mutable std::vector<Moments> columns_;
};

}  // namespace

SourcePtr centered(const SourcePtr& a, bool scales) {
  if (const Genotypes* const genotypes = Genotypes::in(*a)) return genotypes->centered(scales);
  const auto statistics = std::make_shared<const ColumnStatistics>(a);
  const SourceInfo& info = a->info();
  const auto row = [&](Index index) {
    return view(statistics, {{index, 0, 0}}, {1, info.shape.cols}, info.is_vector,
                index == 0 ? "mean" : "deviation");
  };
  const SourcePtr difference = combine(Operator::subtract, a, row(0));
  return renamed(scales ? combine(Operator::divide, difference, row(1)) : difference, info.name);
}

}  // namespace outcore::lazy
