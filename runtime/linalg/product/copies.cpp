// These operations only write their input out: as it is stored, or as an expression gives it.

#include "linalg/operations.hpp"

#include "io/lazy/algebra.hpp"
#include "linalg/common/elementwise_tasks.hpp"

namespace outcore {
namespace {

constexpr TypedOption<KernelKind> kind{"kind", "rbf|matern12|matern32|matern52",
                                       "the function of the distance (default: rbf)"};
constexpr TypedOption<double> length_scale = number_or_vector(
    {"lengthscale", "L,...|FILE", "the length scale, or one for each column (default: 1)", 1});
constexpr TypedOption<bool> derivative{"derivative", "",
                                       "the derivative by the logarithm of the length scale instead"};

class Copy : public Operation {
 public:
  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    TiledMatrix a = load(graph, 0);
    // The copy goes by rows of tiles, which is how most files are laid out.
    for (Index i = 0; i < a.tile_rows(); ++i) {
      for (Index j = 0; j < (a.structure() == Structure::general ? a.tile_cols() : i + 1); ++j)
        outlets[0].deliver(graph, a(i, j));
    }
    return {list_of(std::move(a))};
  }

 protected:
  /// Of a matrix that `is_hermitian`, one triangle is read.
  Copy(const SourcePtr& source, DType dtype, bool is_hermitian) {
    const SourceInfo& info = source->info();
    const Structure structure = is_hermitian ? Structure::hermitian : Structure::general;
    add_input(source, {.dtype = dtype, .structure = structure, .allow_non_finite = true});
    results.push_back({.shape = info.shape,
                       .is_vector = info.is_vector,
                       .structure = structure,
                       .can_overflow = false,
                       .rows = RowsOf::rows_of_a});
    workload.extent = {info.shape.rows, info.shape.cols, 1};
    can_overwrite = false;  // The result is never stored, only read anew.
  }
};

class Convert final : public Copy {
 public:
  explicit Convert(const Invocation& call)
      : Copy(call.sources[0], call.dtype,
             Expression::in(*call.sources[0]) != nullptr && call.info(0).is_hermitian && !call.verify),
        will_verify_(call.verify) {}

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    graph.allow_deriving(
        !will_verify_);  // A GPU's last bit may differ from that of the cores, which do the check.
    return Copy::submit(graph, outlets);
  }

  /// A copy must be exact, NaN included.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = load(graph, 0);
    TiledMatrix mismatches = graph.zeros({1, 1}, DType::f64);
    graph.for_each_tile(a, [&](Tile tile) {
      const Tile copied = (*found[0].matrix)(tile.i, tile.j);
      graph.submit(CountMismatch{}, tile, copied, mismatches(0, 0));
      graph.discard(tile);
      graph.discard(copied);
    });
    return {graph.await_scalar(std::move(mismatches)) == 0 ? 0 : std::numeric_limits<double>::infinity()};
  }

 private:
  bool will_verify_;
};

class KernelMatrix final : public Copy {
 public:
  explicit KernelMatrix(const Invocation& call)
      : Copy(
            lazy::kernel(call.sources[0], call.sources.size() > 1 ? call.sources[1] : nullptr,
                         {{call[kind], call[derivative]}, call[length_scale], call.side_input(length_scale)}),
            call.dtype, call.sources.size() == 1) {}

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix k = load(graph, 0);
    return {scaled_residual(graph, {{1, {{&k}}, true}, {-1, {found[0]}}})};
  }
};

}  // namespace

Declaration declare_convert() {
  return {"convert",         1, "IN -o OUT", "a copy in another format, or in another of the four types", {},
          construct<Convert>};
}

Declaration declare_kernel() {
  return {"kernel",
          1,
          "X [Y] -o K",
          "the kernel matrix of the points in the rows of X, or of those with Y's",
          {kind, length_scale, derivative},
          construct<KernelMatrix>,
          true};
}

}  // namespace outcore
