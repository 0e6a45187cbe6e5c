#include "linalg/operations.hpp"

#include "io/magnitudes.hpp"
#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/common/scaling.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/qr/qr.hpp"
#include "linalg/qr/tasks.hpp"

namespace outcore {
namespace {

constexpr OptionSpec q_result = result_option("q", "write Q");
constexpr TypedOption<bool> complete{"complete", "", "make Q square, and give R as many rows as A"};

/// Fills a real column with the powers of two in `scales->cols`, as far as they are safe in its type.
struct ColumnScales {
  std::shared_ptr<const Scales> scales;

  static constexpr KernelTraits traits{.name = "scale", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& /*device*/, TileView part) const {
    const int least = std::ilogb(least_normal_of(part.dtype));
    const int most = std::ilogb(epsilon_of(part.dtype)) - least;
    dispatch(part.dtype, [&]<class T>(T) {
      for (Index i = 0; i < part.rows; ++i)
        part.at<T>(i, 0) =
            scalar_cast<T>(std::ldexp(1.0, std::clamp<int>(scales->cols[part.first_row + i], least, most)));
    });
  }
};

class Qr final : public Operation {
 public:
  explicit Qr(const Invocation& call) : with_q_(call.has(q_result) || call.verify) {
    const DType dtype = call.dtype;
    add_input(call.sources[0], {dtype});
    const Shape shape = call.info(0).shape;
    const Index k = std::min(shape.rows, shape.cols);
    is_padded_ = call[complete] && shape.rows > k;
    const Index inner = is_padded_ ? shape.rows : k;
    results.push_back({.shape = {inner, shape.cols}});
    if (with_q_)
      results.push_back({.key = q_result.key, .shape = {shape.rows, inner}, .rows = RowsOf::rows_of_a});
    const auto flops = [k](Index rows, Index cols) {
      return 2 * volume(rows, cols, k) - volume(k, k, 2 * k) / 3;
    };
    workload.flops =
        flop_weight(dtype) * (flops(shape.rows, shape.cols) + (with_q_ ? flops(shape.rows, k) : 0));
    workload.scanned_elements = volume(shape.rows, shape.cols, 1);
    workload.extent = {shape.rows, shape.cols, k};
    workload.least_held = volume(with_q_ ? shape.rows : k, k, 1) / 4;
    workload.revisits_matrix = workload.has_panels = true;
    workload.has_nests = false;
    workload.demand = [shape, dtype, k](const SizingBasis& sizing) {
      return QrSizes(shape, dtype, sizing).demand(k);
    };
    if (is_padded_ && with_q_) add_complete_basis(shape.rows, workload);
  }

  /// Householder QR commutes with a scaling of the columns, so each gets its own power of two.
  void prepare(const PassContext& pass) override {
    Operation::prepare(pass);
    scales_->cols = row_exponents(*inputs[0], Op::transpose, pass);
    for (std::int16_t& exponent : scales_->cols)
      exponent = static_cast<std::int16_t>(exponent == exponent_of_zero ? 0 : -exponent);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    graph.begin_stage("qr");
    const bool scales_columns = scales_each_column(graph);
    const TiledMatrix a = load(graph, 0, Op::none, scales_columns ? scales_ : nullptr);
    const std::optional<Tile> largest =
        scales_columns ? std::nullopt : std::optional(measure(graph, a, true));
    QrFactors qr(graph, a, {.largest = largest, .keeps_q = with_q_});
    TiledMatrix phases = qr.phases();
    graph.for_each_tile(qr.r, [&](Tile tile) {
      if (tile.i <= tile.j) {
        graph.submit(RemovePhases{}, phases(tile.i, tile.i), tile);
        largest ? graph.submit(ScaleTile{.undo = true}, *largest, tile)
                : graph.submit(Rescale{scales_, -1}, tile);
      }
      if (!is_padded_) outlets[0].deliver(graph, tile);
    });
    if (is_padded_) {
      TiledMatrix padded = graph.zeros(results[0].shape, a.dtype());
      transfer(graph, qr.r, padded, {.starts_target = false});
      graph.for_each_tile(padded, [&](Tile tile) { outlets[0].deliver(graph, tile); });
      qr.r = std::move(padded);
    }
    if (!with_q_) return {list_of(std::move(qr.r))};
    graph.begin_stage("form q");
    TiledMatrix q = qr.multiply(std::move(phases), is_padded_ ? Outlet{} : outlets[1], true);
    if (is_padded_) q = complete_basis(graph, std::move(q), outlets[1]);
    return {list_of(std::move(qr.r), std::move(q))};
  }

  /// The columns of A − Q R are scaled alike, so that a large one cannot hide the error in a small one.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = load(graph, 0);
    const TiledMatrix scales =
        graph.create({a.shape().cols, 1}, real_type_of(a.dtype()), erase(ColumnScales{scales_}));
    const ProductFactor d = ProductFactor{&scales}.as_diagonal();
    // The error of a reflection falls on its pivot's row, and is in proportion to the column's 2-norm.
    const auto n = static_cast<double>(std::max<Index>(a.shape().cols, 1));
    const double slack = std::max(1.0, 4 * std::sqrt(a.shape().rows) / n);
    return {scaled_residual(graph, {{1, {{&a}, d}}, {-1, {found[1], found[0], d}}}) / slack,
            loss_of_orthogonality(graph, found[1])};
  }

 private:
  bool with_q_;
  bool is_padded_;
  std::shared_ptr<Scales> scales_ = std::make_shared<Scales>();
};

}  // namespace

Declaration declare_qr() {
  return {"qr", 1, "A -o R", "the factors with A = Q R", {q_result, complete, option::math}, construct<Qr>};
}

}  // namespace outcore
