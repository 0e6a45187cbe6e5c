#include "linalg/operations.hpp"

#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/move_tasks.hpp"
#include "linalg/lu/lu.hpp"

namespace outcore {
namespace {

constexpr OptionSpec permutation_result = result_option("permutation", "write p, counted from 0");
constexpr TypedOption<bool> allow_singular{"allow_singular", "", "go on past a zero pivot"};

/// The first input of these operations is a square A.
class LuOperation : public Operation {
 protected:
  /// `columns` is the number of right-hand sides in the operation's substitutions.
  LuOperation(const Invocation& call, Index columns) : order(order_of(call)) {
    add_system(call, {call.dtype});
    workload.extent = {order, std::max(order, columns), order};
    workload.flops = flop_weight(call.dtype) * volume(2 * order, order, order) / 3;
    workload.least_held = volume(order, order, 1) / 2;
    workload.revisits_matrix = workload.has_panels = true;
    workload.has_nests = false;
    workload.demand = [n = order, dtype = call.dtype, columns](const SizingBasis& sizing) {
      return LuSizes(n, dtype, sizing).demand(columns);
    };
    workload.one_tile_order = &DeviceProfile::one_tile_lu;
    if_verify_fails =
        "Partial pivoting lets the entries of a few matrices grow exponentially; lstsq has no such weakness";
  }

  LuFactors factor(Graph& graph, Op op, Op trial, bool allows_singular = false) const {
    graph.begin_stage("factor");
    LuFactors factors(graph, load(graph, 0, op), {allows_singular, trial, magnitude});
    if (op == Op::adjoint) {
      std::optional<TiledMatrix>& angle = factors.figures.angle;
      const Tile conjugated = angle.value()(0, 0);
      graph.submit(AddScaled{-1}, conjugated, angle.emplace(graph.zeros({1, 1}, DType::f64))(0, 0));
    }
    return factors;
  }

  /// Returns the scaled size of A X − right. An empty `right` stands for the identity.
  Residuals residual_of_system(Graph& graph, const ProductFactor& x, std::vector<ProductFactor> right) const {
    const TiledMatrix a = load(graph, 0);
    return {scaled_residual(graph, {{1, {{&a}, x}, true}, {-1, std::move(right)}})};
  }

  Index order;
};

class Lu final : public LuOperation {
 public:
  explicit Lu(const Invocation& call) : LuOperation(call, 0), allow_singular_(call[allow_singular]) {
    results.push_back({.shape = {order, order}});
    results.push_back(
        {.key = permutation_result.key, .shape = {order, 1}, .is_vector = true, .is_index = true});
    needs_conditioning = !allow_singular_;
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    LuFactors factors = factor(graph, Op::none, Op::adjoint, allow_singular_);
    graph.begin_stage("swap");
    auto [packed, p] = factors.pack(outlets[0], outlets[1]);
    return {list_of(std::move(packed), std::move(p)), std::move(factors.figures)};
  }

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = load(graph, 0);
    return {scaled_residual(graph, {{1, {found[0].only(Part::unit_lower), found[0].only(Part::upper)}},
                                    {-1, {found[1].as_permutation(), {&a}}, true}})};
  }

 private:
  bool allow_singular_;
};

class Inverse final : public LuOperation {
 public:
  explicit Inverse(const Invocation& call)
      : LuOperation(call, call.info(0).shape.rows),
        only_diagonal_(call[option::diagonal]),
        will_verify_(call.verify) {
    results.push_back({.shape = {order, only_diagonal_ ? 1 : order},
                       .is_vector = only_diagonal_,
                       .rows = RowsOf::rows_of_a});
    workload.shapes.push_back({order, order});
    workload.flops *= 3;
    applies_inverse = needs_conditioning = true;
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    LuFactors of_adjoint = factor(graph, Op::adjoint, Op::adjoint);
    graph.begin_stage("invert");
    if (!only_diagonal_)
      return {list_of(of_adjoint.invert_adjoint(outlets[0])), std::move(of_adjoint.figures)};
    TiledMatrix diagonal = graph.zeros({order, 1}, workload.dtype);
    const auto take = [&](Tile tile) {
      if (tile.i != tile.j) return;
      graph.submit(TakeDiagonal{}, tile, diagonal(tile.i, 0));
      outlets[0].deliver(graph, diagonal(tile.i, 0));
    };
    TiledMatrix whole = of_adjoint.invert_adjoint({take, will_verify_});
    return {list_of(std::move(diagonal), std::move(whole)), std::move(of_adjoint.figures)};
  }

  /// A diagonal alone satisfies no equation, so this checks the inverse that it is taken from.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    return residual_of_system(graph, found.back(), {});
  }

 private:
  bool only_diagonal_;
  bool will_verify_;
};

class Solve final : public LuOperation {
 public:
  explicit Solve(const Invocation& call) : LuOperation(call, call.info(1).shape.cols) {
    const SourceInfo& b = call.info(1);
    add_right_side(call);
    results.push_back({.shape = b.shape, .is_vector = b.is_vector, .rows = RowsOf::rows_of_a_and_b});
    workload.flops += 2 * flop_weight(call.dtype) * volume(order, order, b.shape.cols);
    applies_inverse = needs_conditioning = true;
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    LuFactors factors = factor(graph, Op::none, Op::none);
    graph.begin_stage("substitute");
    TiledMatrix x = factors.solve(load(graph, 1), outlets[0]);
    return {list_of(std::move(x)), std::move(factors.figures)};
  }

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix b = load(graph, 1);
    return residual_of_system(graph, found[0], {{&b}});
  }
};

}  // namespace

Declaration declare_lu() {
  return {"lu",
          1,
          "A -o LU",
          "the packed factors with A[p] = L U, and det A",
          {permutation_result, allow_singular, option::jitter, option::jitter_relative, option::math},
          construct<Lu>};
}

std::unique_ptr<Operation> inverse_by_lu(const Invocation& call) { return construct<Inverse>(call); }

std::unique_ptr<Operation> solve_by_lu(const Invocation& call) { return construct<Solve>(call); }

}  // namespace outcore
