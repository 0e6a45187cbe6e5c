#include "api/lu_operations.hpp"

#include "algorithms/lu/lu.hpp"
#include "api/demands.hpp"
#include "io/magnitudes.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/general/lu.hpp"

namespace outcore {
namespace {

/// Its first input is a square A.
class LuOperation : public Operation {
 public:
  void prepare(const Allowance& allowance) final {
    Operation::prepare(allowance);
    magnitude_ = leading_magnitude(*inputs[0]);
  }

 protected:
  /// `columns` are those of its substitutions.
  LuOperation(const Job& job, const Sources& sources, DType dtype, Index columns)
      : order(order_of(job, sources[0]->info())) {
    add_system(job, sources[0], {dtype});
    workload.extent = {order, std::max(order, columns), order};
    workload.flops = flop_weight(dtype) * volume(2 * order, order, order) / 3;
    workload.least_kept = volume(order, order, 1) / 2;
    workload.sweeps = workload.has_panels = true;
    workload.has_nests = false;
    workload.demand = [n = order, dtype, columns](const Room& room) {
      return demand_of(LuShapes(n, dtype, room), columns);
    };
    workload.one_tile_order = [](bool /*on_gpu*/) { return 2048; };
    if_verify_fails =
        "Partial pivoting lets the entries of a few matrices grow exponentially; lstsq has no such weakness";
  }

  LuFactors factor(Graph& graph, Op op, Op trial, bool allow_singular = false) {
    graph.begin_stage("factor");
    LuFactors factors(graph, load(graph, 0, op), {allow_singular, trial, magnitude_});
    logdet = std::move(factors.logdet);
    angle = std::move(factors.angle);
    if (op == Op::adjoint) {
      const Tile conjugated = angle.value()(0, 0);
      graph.submit(AddScaled{-1}, conjugated, angle.emplace(graph.zeros({1, 1}, DType::f64))(0, 0));
    }
    return factors;
  }

  /// The scaled size of A X − right, where no factors on the right stand for the identity.
  Verdict residual_of_system(Graph& graph, const Factor& x, std::vector<Factor> right) const {
    const TiledMatrix a = load(graph, 0);
    return {scaled_residual(graph, {{1, {{&a}, x}, true}, {-1, std::move(right)}})};
  }

  Index order;

 private:
  double magnitude_ = 0;
};

class Lu final : public LuOperation {
 public:
  Lu(const Job& job, const Sources& sources, DType dtype)
      : LuOperation(job, sources, dtype, 0), allow_singular_(job.allow_singular) {
    results.push_back({{.shape = {order, order}}});
    results.push_back({{.shape = {order, 1}, .is_vector = true, .is_index = true}, job.permutation});
    needs_conditioning = !allow_singular_;
  }

  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) override {
    LuFactors factors = factor(graph, Op::none, Op::adjoint, allow_singular_);
    graph.begin_stage("swap");
    auto [packed, p] = factors.pack(outlets[0], outlets[1]);
    conditioning = std::move(factors.conditioning);
    return list_of(std::move(packed), std::move(p));
  }

  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) override {
    const TiledMatrix a = load(graph, 0);
    return {scaled_residual(graph, {{1, {found[0].only(Part::unit_lower), found[0].only(Part::upper)}},
                                    {-1, {found[1].as_permutation(), {&a}}, true}})};
  }

 private:
  bool allow_singular_;
};

class Inverse final : public LuOperation {
 public:
  Inverse(const Job& job, const Sources& sources, DType dtype)
      : LuOperation(job, sources, dtype, sources[0]->info().shape.rows),
        only_diagonal_(job.diagonal),
        will_verify_(job.verify) {
    results.push_back({{.shape = {order, only_diagonal_ ? 1 : order}, .is_vector = only_diagonal_}});
    workload.shapes.push_back({order, order});
    workload.flops *= 3;
    needs_conditioning = true;
  }

  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) override {
    LuFactors of_adjoint = factor(graph, Op::adjoint, Op::adjoint);
    graph.begin_stage("invert");
    const auto invert = [&](const Outlet& outlet) {
      TiledMatrix inverse = of_adjoint.invert_adjoint(outlet);
      conditioning = std::move(of_adjoint.conditioning);
      return inverse;
    };
    if (!only_diagonal_) return list_of(invert(outlets[0]));
    TiledMatrix diagonal = graph.zeros({order, 1}, workload.dtype);
    const auto take = [&](Tile tile) {
      if (tile.i != tile.j) return;
      graph.submit(TakeDiagonal{}, tile, diagonal(tile.i, 0));
      outlets[0].deliver(graph, diagonal(tile.i, 0));
    };
    whole_ = invert({take, will_verify_});
    return list_of(std::move(diagonal));
  }

  [[nodiscard]] long double expected_size(const Allowance& allowance) const override {
    return size_of_solution(allowance);
  }

  /// A diagonal alone satisfies no equation, so that checks the inverse which it is taken from.
  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) override {
    return residual_of_system(graph, whole_ ? Factor{.matrix = &*whole_, .reloadable = false} : found[0], {});
  }

 private:
  bool only_diagonal_;
  bool will_verify_;
  std::optional<TiledMatrix> whole_;
};

class Solve final : public LuOperation {
 public:
  Solve(const Job& job, const Sources& sources, DType dtype)
      : LuOperation(job, sources, dtype, sources[1]->info().shape.cols) {
    const SourceInfo& b = sources[1]->info();
    add_right_side(sources[1]);
    results.push_back({{.shape = b.shape, .is_vector = b.is_vector}});
    workload.flops += 2 * flop_weight(dtype) * volume(order, order, b.shape.cols);
    needs_conditioning = true;
  }

  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) override {
    LuFactors factors = factor(graph, Op::none, Op::none);
    graph.begin_stage("substitute");
    TiledMatrix x = factors.solve(load(graph, 1), outlets[0]);
    conditioning = std::move(factors.conditioning);
    return list_of(std::move(x));
  }

  [[nodiscard]] long double expected_size(const Allowance& allowance) const override {
    return size_of_solution(allowance);
  }

  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) override {
    const TiledMatrix b = load(graph, 1);
    return residual_of_system(graph, found[0], {{&b}});
  }
};

}  // namespace

std::unique_ptr<Operation> make_lu(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Lu>(job, sources, dtype);
}

std::unique_ptr<Operation> make_general_inverse(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Inverse>(job, sources, dtype);
}

std::unique_ptr<Operation> make_general_solve(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Solve>(job, sources, dtype);
}

}  // namespace outcore
