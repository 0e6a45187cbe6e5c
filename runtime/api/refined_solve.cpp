#include "api/refined_solve.hpp"

#include "algorithms/cholesky.hpp"
#include "algorithms/lu/lu.hpp"
#include "algorithms/refine/refine.hpp"
#include "algorithms/solve.hpp"
#include "api/demands.hpp"
#include "io/narrow_load.hpp"

namespace outcore {
namespace {

class RefinedSolve final : public SingleResultOperation {
 public:
  RefinedSolve(const Job& job, const Sources& sources, DType dtype)
      : order_(order_of(job, sources[0]->info())), is_general_(job.assume == Assume::general) {
    const SourceInfo& b = sources[1]->info();
    add_system(job, sources[0],
               {.dtype = dtype,
                .structure = is_general_ ? Structure::general : Structure::hermitian,
                .triangle = job.triangle,
                .if_general = "pass --assume general"});
    add_right_side(sources[1]);
    results.push_back({{.shape = b.shape, .is_vector = b.is_vector}});
    workload.narrow = single_of(dtype);
    workload.extent = {order_, std::max(order_, b.shape.cols), order_};
    workload.flops =
        flop_weight(dtype) * volume(order_, order_, (is_general_ ? 2 : 1) * order_ + 6 * b.shape.cols) / 3;
    workload.least_kept = volume(order_, order_, 1) / 2;
    workload.iterates = true;
    workload.sweeps = workload.has_panels = is_general_;
    workload.demand = [shape = b.shape, dtype, is_general = is_general_](const Room& room) {
      const RefineShapes shapes(shape, dtype, room.tile);
      const Demand vectors{.heap = shapes.heap, .tiles = volume(8, tile_count(shape.rows, room.tile), 1)};
      return is_general
                 ? vectors + demand_of(LuShapes(shape.rows, single_of(dtype), room), shapes.columns + 1)
                 : vectors;
    };
  }

  void prepare(const Allowance& allowance) override {
    Operation::prepare(allowance);
    scales_->rows =
        is_general_ ? row_scales(*inputs[0], Op::none, 0, allowance) : diagonal_scales(*inputs[0], allowance);
    scales_->cols =
        is_general_ ? row_scales(*inputs[0], Op::transpose, 0, allowance, {scales_->rows}) : scales_->rows;
  }

  TiledMatrix compute(Graph& graph, const Outlet& outlet) override {
    // The factorization reads and checks both triangles, so the products need only one.
    Reading reading = inputs[0]->reading();
    reading.dtype = promote(reading.dtype, DType::f64);
    if (!is_general_) reading.triangle = reading.triangle.value_or(Triangle::lower);
    const auto wide = std::make_shared<const Input>(inputs[0]->source(), reading);

    graph.begin_stage("factor");
    graph.allow_tf32(true);
    TiledMatrix a =
        graph.create({order_, order_}, workload.tile_dtype(), erase(NarrowLoad{inputs[0], scales_}))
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
    ScaledSystem system(graph, {order_, reading.dtype, reading.structure,
                                [wide](TileView block) { wide->load(block); }, scales_, substitute});
    Refined refined = refine(graph, system, load(graph, 1), outlet);
    iterations = refined.iterations;
    lu ? lu->discard() : graph.discard_all(l.value());
    return std::move(refined.x);
  }

  [[nodiscard]] long double expected_size(const Allowance& allowance) const override {
    return size_of_solution(allowance);
  }

  double verify(Graph& graph, const Factor& x) override {
    const TiledMatrix a = load(graph, 0);
    const TiledMatrix b = load(graph, 1);
    return scaled_residual(graph, {{1, {{&a}, x}, true}, {-1, {{&b}}}});
  }

 private:
  Index order_;
  bool is_general_;
  std::shared_ptr<Scales> scales_ = std::make_shared<Scales>();
};

}  // namespace

std::unique_ptr<Operation> make_refined_solve(const Job& job, const Sources& sources, DType dtype) {
  if (job.command != "solve") fail(ErrorKind::usage, "--refine is for solve, not for {}", job.command);
  if (job.assume == Assume::cholesky)
    fail(ErrorKind::usage, "--refine makes its own factor: give it the matrix, with --assume spd");
  return std::make_unique<RefinedSolve>(job, sources, dtype);
}

}  // namespace outcore
