// These solves factor nothing: their matrix is triangular, or is the packed result of an LU factorization.

#include "linalg/operations.hpp"

#include <cmath>

#include "io/lazy/algebra.hpp"
#include "io/magnitudes.hpp"
#include "linalg/cholesky/cholesky.hpp"
#include "linalg/cholesky/solve.hpp"
#include "linalg/common/elementwise_tasks.hpp"

namespace outcore {
namespace {

/// Row i of P A is row rows[i] of A.
struct Permutation {
  std::vector<double> rows;
  std::vector<double> inverse;

  static Permutation read(const Input& input) {
    const Index n = input.info().shape.rows;
    Permutation p{std::vector<double>(n), std::vector<double>(n, -1)};
    input.load(TileView::packed(p.rows.data(), DType::f64, {n, 1}));
    for (Index i = 0; i < n; ++i) {
      const double row = p.rows[i];
      const bool is_row = row >= 0 && row < static_cast<double>(n) && row == std::floor(row);
      if (!is_row || p.inverse[static_cast<Index>(row)] >= 0) {
        fail(ErrorKind::input,
             "{} is no permutation: entry {} is {}{}. It must have each number from 0 to {} once, as lu "
             "writes it, and not LAPACK's list of swaps",
             input.info().name, i, row, is_row ? ", like an earlier one" : "", n - 1);
      }
      p.inverse[static_cast<Index>(row)] = static_cast<double>(i);
    }
    return p;
  }
};

struct LoadPermutation {
  std::shared_ptr<const Permutation> permutation;
  bool is_inverse = false;

  static constexpr KernelTraits traits{.name = "read", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& /*device*/, TileView p) const {
    std::copy_n((is_inverse ? permutation->inverse : permutation->rows).begin() + p.first_row, p.rows,
                p.as<double>());
  }
};

/// An upper triangle U is loaded as the lower triangle Uᴴ. So the system is a product of lower triangles and
/// their adjoints, with a permutation before or after them.
class Substitution final : public Operation {
 public:
  explicit Substitution(const Invocation& call)
      : order_(order_of(call)), is_adjoint_(call[option::op_a] != Op::none) {
    const Assume assume = call[option::assume];
    const Triangle side = assume == Assume::upper ? Triangle::upper : Triangle::lower;
    if (call[option::triangle] && (assume == Assume::lu || call[option::triangle] != side))
      fail(ErrorKind::usage, OPTION("triangle") " can only name the triangle that " OPTION(
                                 "assume") " names, so that the other is ignored");
    const bool ignores_rest = assume == Assume::lu || call[option::triangle];
    add_triangle(call, side, ignores_rest, assume == Assume::lu || call[option::unit_diagonal]);
    add_right_side(call);
    if (assume == Assume::lu) {
      add_triangle(call, Triangle::upper, true, false);
      add_permutation(call);
    }
    if (is_adjoint_) std::ranges::reverse(factors_);

    const SourceInfo& b = call.info(1);
    results.push_back({.shape = b.shape,
                       .is_vector = b.is_vector,
                       .rows = call.command == "solve" ? RowsOf::rows_of_a_and_b : RowsOf::rows_of_a});
    workload.extent = {order_, std::max(order_, b.shape.cols), order_};
    workload.flops = flop_weight(call.dtype) * volume(order_, order_, b.shape.cols * std::ssize(factors_));
  }

  void prepare(const PassContext& pass) override {
    Operation::prepare(pass);
    if (permutation_) *permutation_ = Permutation::read(*inputs.back());
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    TiledMatrix x = load(graph, 1);
    if (permutation_ && !is_adjoint_) x = permute(graph, std::move(x), {});
    for (const Factor& factor : factors_) {
      const bool is_last = &factor == &factors_.back() && !(permutation_ && is_adjoint_);
      TiledFactor checked =
          adopt_factor(graph, load(graph, factor.input), {"lstsq and pinv give the minimum-norm answer"});
      x = substitute(graph, std::move(checked.l), factor.op, std::move(x), is_last ? outlets[0] : Outlet{});
    }
    if (permutation_ && is_adjoint_) x = permute(graph, std::move(x), outlets[0]);
    return {list_of(std::move(x))};
  }

  [[nodiscard]] long double expected_size(const PassContext& pass) const override {
    const long double b = largest_entry(*inputs[1], pass);
    return b == 0 ? 0 : b / largest_entry(*inputs[permutation_ ? 2 : 0], pass);
  }

  /// With P A = L U, this checks L U X − P B, or Uᴴ Lᴴ P X − B.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    std::deque<TiledMatrix> matrices;
    std::vector<ProductFactor> left;
    left.reserve(factors_.size() + 2);
    for (const Factor& factor : factors_)
      left.push_back({&matrices.emplace_back(load(graph, factor.input)), factor.op});
    std::vector<ProductFactor> right;
    if (permutation_)
      (is_adjoint_ ? left : right)
          .push_back(ProductFactor{&matrices.emplace_back(load_permutation(graph, false))}.as_permutation());
    left.push_back(found[0]);
    right.push_back({&matrices.emplace_back(load(graph, 1))});
    return {scaled_residual(graph, {{1, left, true}, {-1, right}})};
  }

 private:
  struct Factor {
    std::size_t input = 0;
    Op op = Op::none;
  };

  void add_triangle(Invocation call, Triangle side, bool ignores_rest, bool has_unit_diagonal) {
    SourcePtr& a = call.sources[0];
    const std::string name = a->info().name;
    // Aᵀ is the adjoint of A's conjugate.
    const bool is_conjugated = (call[option::op_a] == Op::transpose) != (side == Triangle::upper);
    if (side == Triangle::upper) a = lazy::transpose(a);
    if (is_conjugated) a = lazy::conjugate(a);
    if (a->info().name != name) a = lazy::renamed(a, name);
    factors_.push_back({inputs.size(), (side == Triangle::upper) != is_adjoint_ ? Op::adjoint : Op::none});
    const Reading reading{.dtype = call.dtype,
                          .structure = Structure::triangular,
                          .triangle = ignores_rest ? std::optional(Triangle::lower) : std::nullopt,
                          .has_unit_diagonal = has_unit_diagonal,
                          .side = side};
    inputs.empty() ? add_system(call, reading) : add_input(a, reading);
  }

  void add_permutation(const Invocation& call) {
    const SourcePtr p = call.side_input(option::permutation);
    if (!p)
      fail(ErrorKind::usage,
           OPTION("assume=") "lu needs the " OPTION("permutation") " that lu wrote with the factors");
    const SourceInfo& info = p->info();
    if ((info.shape != Shape{order_, 1} && info.shape != Shape{1, order_}) || is_complex(info.dtype)) {
      fail(ErrorKind::input,
           "the shapes do not match: {} is {}, so the permutation needs {} whole numbers, but {} is {}",
           call.info(0).name, describe_shape(call.info(0)), order_, info.name,
           is_complex(info.dtype) ? "complex" : describe_shape(info));
    }
    inputs.push_back(std::make_shared<const Input>(
        info.shape.cols == 1 ? p : lazy::renamed(lazy::transpose(p), info.name), Reading{}));
    permutation_ = std::make_shared<Permutation>();
    workload.demand = [n = order_](const SizingBasis& /*least*/) {
      return MemoryDemand{.heap = 2 * n * size_of(DType::f64)};
    };
  }

  [[nodiscard]] TiledMatrix load_permutation(Graph& graph, bool is_inverse) const {
    return graph.create({order_, 1}, DType::f64, erase(LoadPermutation{permutation_, is_inverse}));
  }

  /// Returns P X, or for the adjoint system Pᵀ X. Tasks cannot depend on the data, so each tile meets all in
  /// its column.
  [[nodiscard]] TiledMatrix permute(Graph& graph, TiledMatrix x, const Outlet& outlet) const {
    const TiledMatrix p = load_permutation(graph, is_adjoint_);
    TiledMatrix y = graph.zeros(x.shape(), x.dtype());
    const Index n = x.tile_rows();
    graph.for_each({n, x.tile_cols(), n}, [&](Index i, Index j, Index k) {
      graph.submit(GatherRows{}, p(i, 0), x(k, j), y(i, j));
      if (i == n - 1) graph.discard(x(k, j));
      if (k == n - 1) outlet.deliver(graph, y(i, j));
    });
    return y;
  }

  Index order_;
  bool is_adjoint_;
  std::vector<Factor> factors_;  // They are in their order in the system, which is that of the substitutions.
  std::shared_ptr<Permutation> permutation_;
};

}  // namespace

std::unique_ptr<Operation> solve_by_substitution(const Invocation& call) {
  return construct<Substitution>(call);
}

}  // namespace outcore
