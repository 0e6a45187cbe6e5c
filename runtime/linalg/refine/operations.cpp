#include "linalg/operations.hpp"

#include "io/rounded_load.hpp"
#include "linalg/cholesky/cholesky.hpp"
#include "linalg/cholesky/solve.hpp"
#include "linalg/lu/lu.hpp"
#include "linalg/refine/refine.hpp"

namespace outcore {
namespace {

class RefinedSolve final : public Operation {
 public:
  explicit RefinedSolve(const Invocation& call)
      : order_(order_of(call)), is_general_(call[option::assume] == Assume::general) {
    if (call[option::assume] == Assume::cholesky)
      fail(ErrorKind::usage,
           OPTION("refine") " makes its own factor: give it the matrix, with " OPTION("assume=") "spd");
    const DType dtype = call.dtype;
    const SourceInfo& b = call.info(1);
    applies_inverse = true;
    add_system(call, {.dtype = dtype,
                      .structure = is_general_ ? Structure::general : Structure::hermitian,
                      .triangle = call[option::triangle],
                      .if_general = "pass " OPTION("assume=") "general"});
    add_right_side(call);
    results.push_back({.shape = b.shape, .is_vector = b.is_vector, .rows = RowsOf::rows_of_a_and_b});
    workload.reduced_dtype = single_of(dtype);
    workload.extent = {order_, std::max(order_, b.shape.cols), order_};
    workload.flops =
        flop_weight(dtype) * volume(order_, order_, (is_general_ ? 2 : 1) * order_ + 6 * b.shape.cols) / 3;
    workload.least_held = volume(order_, order_, 1) / 2;
    workload.iterates = true;
    workload.revisits_matrix = workload.has_panels = is_general_;
    workload.demand = [shape = b.shape, dtype, is_general = is_general_](const SizingBasis& sizing) {
      const RefineSizes sizes(shape, dtype, sizing.tile);
      return is_general
                 ? sizes.demand + LuSizes(shape.rows, single_of(dtype), sizing).demand(sizes.columns + 1)
                 : sizes.demand;
    };
  }

  void prepare(const PassContext& pass) override {
    Operation::prepare(pass);
    scales_->rows =
        is_general_ ? row_scales(*inputs[0], Op::none, 0, pass) : diagonal_scales(*inputs[0], pass);
    scales_->cols =
        is_general_ ? row_scales(*inputs[0], Op::transpose, 0, pass, {scales_->rows}) : scales_->rows;
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    // The factorization reads and checks both triangles, so the products need only one.
    Reading reading = inputs[0]->reading();
    reading.dtype = promote(reading.dtype, DType::f64);
    if (!is_general_) reading.triangle = reading.triangle.value_or(Triangle::lower);
    const auto wide = std::make_shared<const Input>(inputs[0]->source(), reading);

    graph.begin_stage("factor");
    graph.allow_tf32(true);
    TiledMatrix a =
        graph.create({order_, order_}, workload.tile_dtype(), erase(RoundedLoad{inputs[0], scales_}))
            .as(reading.structure);
    std::optional<LuFactors> lu;
    std::optional<TiledMatrix> l;
    if (is_general_) {
      lu.emplace(graph, std::move(a), LuFactors::Options{});
    } else {
      l = cholesky(graph, std::move(a)).l;
    }
    graph.allow_tf32(false);
    graph.seal();

    graph.begin_stage("refine");
    const auto substitute = [&](TiledMatrix b) {
      return lu ? lu->substitute(b) : solve_keeping_factor(graph, l.value(), std::move(b));
    };
    ScaledSystem system(graph, {wide, scales_, substitute});
    Refined refined = refine(graph, system, load(graph, 1), outlets[0]);
    lu ? lu->discard() : graph.discard_all(l.value());
    return {list_of(std::move(refined.x)), {}, refined.iterations};
  }

  [[nodiscard]] std::optional<Fallback> fall_back(const Error& error, const Ranks& /*ranks*/) const override {
    const auto* const stalled = dynamic_cast<const MethodFailed*>(&error);
    return Fallback{
        .message = fmt::format("refinement did not converge: {}. Falling back to a solve in {}",
                               stalled != nullptr ? stalled->what() : "it broke down in low precision",
                               name_of(workload.dtype)),
        .iterations = stalled != nullptr ? stalled->iterations : 0};
  }

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = load(graph, 0);
    const TiledMatrix b = load(graph, 1);
    return {scaled_residual(graph, {{1, {{&a}, found[0]}, true}, {-1, {{&b}}}})};
  }

 private:
  Index order_;
  bool is_general_;
  std::shared_ptr<Scales> scales_ = std::make_shared<Scales>();
};

}  // namespace

std::unique_ptr<Operation> solve_by_refinement(const Invocation& call) {
  return construct<RefinedSolve>(call);
}

}  // namespace outcore
