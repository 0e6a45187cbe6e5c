#include "api/orthogonal_operations.hpp"

#include <cmath>

#include "algorithms/least_squares.hpp"
#include "algorithms/multiply.hpp"
#include "algorithms/round_values.hpp"
#include "algorithms/scale.hpp"
#include "algorithms/transfer.hpp"
#include "api/demands.hpp"
#include "io/magnitudes.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/general/qr.hpp"
#include "kernels/general/singular.hpp"
#include "kernels/largest.hpp"
#include "kernels/scalar.hpp"
#include "kernels/scaling.hpp"

namespace outcore {
namespace {

double loss_of_orthogonality(Graph& graph, const Factor& q) {
  return scaled_residual(graph, {{1, {q.with(Op::adjoint), q}, true}, {-1, {}}});
}

/// The origin of a real column of the powers of two in `scales->cols`, as far as they are safe in its type.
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
  Qr(const Job& job, const Sources& sources, DType dtype) : with_q_(job.q || job.with_vectors || job.verify) {
    add_input(sources[0], {dtype});
    const Shape shape = sources[0]->info().shape;
    const Index k = std::min(shape.rows, shape.cols);
    results.push_back({{.shape = {k, shape.cols}}});
    if (with_q_) results.push_back({{.shape = {shape.rows, k}}, job.q});
    const auto flops = [k](Index rows, Index cols) {
      return 2 * volume(rows, cols, k) - volume(k, k, 2 * k) / 3;
    };
    workload.flops =
        flop_weight(dtype) * (flops(shape.rows, shape.cols) + (with_q_ ? flops(shape.rows, k) : 0));
    workload.extent = {shape.rows, shape.cols, k};
    workload.least_kept = volume(with_q_ ? shape.rows : k, k, 1) / 4;
    workload.sweeps = workload.has_panels = true;
    workload.has_nests = false;
    workload.demand = [shape, dtype, k](const Room& room) {
      return demand_of(QrShapes(shape, dtype, room), k);
    };
  }

  /// Householder QR commutes with a scaling of the columns, so each gets its own power of two.
  void prepare(const Allowance& allowance) override {
    Operation::prepare(allowance);
    scales_->cols = row_exponents(*inputs[0], Op::transpose, allowance);
    for (std::int16_t& exponent : scales_->cols)
      exponent = static_cast<std::int16_t>(exponent == exponent_of_zero ? 0 : -exponent);
  }

  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) override {
    graph.begin_stage("qr");
    const bool scales_columns = graph.room().guards_accuracy();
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
      outlets[0].deliver(graph, tile);
    });
    if (!with_q_) return list_of(std::move(qr.r));
    graph.begin_stage("form q");
    TiledMatrix q = qr.multiply(std::move(phases), outlets[1], true);
    return list_of(std::move(qr.r), std::move(q));
  }

  /// The columns of A − Q R are scaled alike, so that a large one cannot hide the error in a small one.
  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) override {
    const TiledMatrix a = load(graph, 0);
    const TiledMatrix scales =
        graph.create({a.shape().cols, 1}, real_type_of(a.dtype()), erase(ColumnScales{scales_}));
    const Factor d = Factor{&scales}.as_diagonal();
    // The error of a reflection falls on its pivot's row, and is in proportion to the column's 2-norm.
    const auto n = static_cast<double>(std::max<Index>(a.shape().cols, 1));
    const double allowance = std::max(1.0, 4 * std::sqrt(a.shape().rows) / n);
    return {scaled_residual(graph, {{1, {{&a}, d}}, {-1, {found[1], found[0], d}}}) / allowance,
            loss_of_orthogonality(graph, found[1])};
  }

 private:
  bool with_q_;
  std::shared_ptr<Scales> scales_ = std::make_shared<Scales>();
};

/// Its first input is any A, which it takes as the taller of A and Aᴴ.
class SingularOperation : public Operation {
 protected:
  SingularOperation(const Sources& sources, DType dtype)
      : shape(sources[0]->info().shape), to_tall(shape.rows < shape.cols ? Op::adjoint : Op::none) {
    add_input(sources[0], {dtype});
    problem = {apply(to_tall, shape), dtype, std::min(shape.rows, shape.cols), true, true};
  }

  /// Once `problem` is final. `columns` are those that the tall matrix's Q multiplies.
  void describe_workload(Index columns) {
    const auto [m, n] = problem.shape;
    const Index vectors = problem.wanted * ((problem.with_u ? 1 : 0) + (problem.with_v ? 1 : 0));
    workload.flops = flop_weight(problem.dtype) * (volume(n, n, 8 * n + 12 * vectors) / 3 +
                                                   (m == n ? 0 : volume(m, n, 2 * n + 4 * columns)));
    workload.extent = {std::max(m, 2 * n), std::max(columns, 2 * n), 2 * n};
    workload.shapes.push_back({2 * n, 2 * n});
    workload.shapes.push_back({m, columns});
    workload.elements += volume(n, n + (vectors > 0 ? 2 * n + vectors : 0), 1);
    workload.least_kept = volume(n, n, 1) / 2;
    workload.sweeps = true;
    workload.one_tile_order = [](bool /*on_gpu*/) { return 4096; };
    workload.demand = [of = problem, columns](const Room& room) { return demand_of(of, columns, room); };
  }

  Shape shape;
  Op to_tall;
  SvdProblem problem;
};

class SingularValues final : public SingularOperation {
 public:
  SingularValues(const Job& job, const Sources& sources, DType dtype)
      : SingularOperation(sources, dtype),
        with_u_(job.u || job.with_vectors || job.verify),
        with_vh_(job.vh || job.with_vectors || job.verify),
        cutoff_(job.rcond) {
    const Index k = job.largest.value_or(problem.wanted);
    if (k < 0 || k > problem.wanted)
      fail(ErrorKind::usage, "--largest {} does not fit {}, which has {} singular values", k,
           sources[0]->info().name, problem.wanted);
    problem.wanted = k;
    problem.with_u = to_tall == Op::none ? with_u_ : with_vh_;
    problem.with_v = to_tall == Op::none ? with_vh_ : with_u_;
    results.push_back({{.shape = {k, 1}, .is_vector = true, .is_real = true}});
    if (with_u_) results.push_back({{.shape = {shape.rows, k}}, job.u});
    if (with_vh_) results.push_back({{.shape = {shape.cols, k}, .as_adjoint = true}, job.vh});
    describe_workload(problem.with_u ? k : 0);
    workload.has_nests = false;
  }

  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) override {
    std::array vectors{with_u_ ? outlets[1] : Outlet{}, with_vh_ ? outlets.back() : Outlet{}};
    if (to_tall != Op::none) std::swap(vectors[0], vectors[1]);
    Svd found = svd(graph, load(graph, 0, to_tall), problem, vectors[0], vectors[1]);
    if (to_tall != Op::none) std::swap(found.u, found.v);
    if (cutoff_)
      graph.submit(CountValues{*cutoff_}, found.values, rank.emplace(graph.create({1, 1}, DType::f64))(0, 0));
    std::vector<TiledMatrix> matrices = list_of(round_values(graph, found.values, problem.dtype, outlets[0]));
    if (with_u_) matrices.push_back(std::move(found.u.value()));
    if (with_vh_) matrices.push_back(std::move(found.v.value()));
    return matrices;
  }

  /// A V − U Σ and Aᴴ U − V Σ, which with all the values and orthonormal vectors make A = U Σ Vᴴ.
  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) override {
    const TiledMatrix a = load(graph, 0);
    const auto side = [&](Op op, const Factor& from, const Factor& to) {
      return scaled_residual(graph, {{1, {{&a, op}, from}, true}, {-1, {to, found[0].as_diagonal()}}});
    };
    const double left = side(Op::none, found[2], found[1]);
    const double right = side(Op::adjoint, found[1], found[2]);
    const double of_u = loss_of_orthogonality(graph, found[1]);
    return {max_or_nan(left, right), max_or_nan(of_u, loss_of_orthogonality(graph, found[2]))};
  }

 private:
  bool with_u_;
  bool with_vh_;
  std::optional<double> cutoff_;  // Only job_for_scaled_rank() gives one.
};

class MinimumNormOperation : public SingularOperation {
 public:
  void prepare(const Allowance& allowance) final {
    Operation::prepare(allowance);
    const bool has_b = inputs.size() > 1;
    const Op op = has_b ? to_tall : Op::adjoint;
    *scales_ = MinimumNormScales::of(
        row_exponents(*inputs[0], to_tall == Op::none ? Op::transpose : Op::none, allowance),
        op == Op::none ? row_exponents(*inputs[1], Op::transpose, allowance) : Scales::Exponents{}, op);
  }

  [[nodiscard]] long double expected_size(const Allowance& allowance) const final {
    return size_of_solution(allowance);
  }

 protected:
  MinimumNormOperation(const Job& job, const Sources& sources, DType dtype)
      : SingularOperation(sources, dtype) {
    // NumPy's mε, until that would far exceed the rounding error: in f32 it is 0.1 at a million rows.
    const auto m = static_cast<double>(problem.shape.rows);
    cutoff_ = checked_rcond(job).value_or(std::min(m + 4, 100 + std::sqrt(m)) * epsilon_of(dtype));
    if (!job.rcond) default_cutoff = cutoff_;
  }

  TiledMatrix solve(Graph& graph, Op op, const Outlet& outlet) {
    const auto scales = graph.room().guards_accuracy() ? scales_ : nullptr;
    const auto load_scaled = [&](std::size_t index, Op as, const Scales& by) {
      return load(graph, index, as, scales ? std::shared_ptr<const Scales>(scales, &by) : nullptr);
    };
    std::optional<TiledMatrix> b;
    if (inputs.size() > 1) b = load_scaled(1, Op::none, scales_->b);
    MinimumNorm found =
        minimum_norm(graph, load_scaled(0, to_tall, scales_->a), op, std::move(b), cutoff_, scales, outlet);
    rank = std::move(found.rank);
    if (problem.wanted > 0) conditioning.rcond = std::move(found.rcond);
    values = found.values;
    return std::move(found.x);
  }

  /// What the cutoff drops is no error.
  [[nodiscard]] Verdict allowing_for_cutoff(double residual) const {
    return {residual / std::max(1.0, cutoff_ / epsilon_of(problem.dtype) /
                                         static_cast<double>(std::max<Index>(problem.shape.rows, 1)))};
  }

  Tile values;

 private:
  double cutoff_;
  std::shared_ptr<MinimumNormScales> scales_ = std::make_shared<MinimumNormScales>();
};

class LeastSquares final : public MinimumNormOperation {
 public:
  LeastSquares(const Job& job, const Sources& sources, DType dtype)
      : MinimumNormOperation(job, sources, dtype),
        with_values_(job.singular_values),
        with_residuals_(job.residuals) {
    const SourceInfo& b = sources[1]->info();
    add_right_side(sources[1]);
    results.push_back({{.shape = {shape.cols, b.shape.cols}, .is_vector = b.is_vector}});
    const auto by_product = [](Index count) {
      return ResultForm{.shape = {count, 1}, .is_vector = true, .is_real = true, .is_by_product = true};
    };
    if (with_residuals_) results.push_back({by_product(b.shape.cols), job.residuals});
    if (with_values_) results.push_back({by_product(problem.wanted), job.singular_values});
    describe_workload(b.shape.cols);
  }

  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) override {
    const Outlet for_x{outlets[0].on_final, outlets[0].keep || with_residuals_};
    std::vector<TiledMatrix> matrices = list_of(solve(graph, to_tall, for_x));
    if (with_residuals_) matrices.push_back(sum_residuals(graph, matrices[0], outlets[1]));
    if (with_values_) matrices.push_back(round_values(graph, values, problem.dtype, outlets.back()));
    return matrices;
  }

  /// Aᴴ (A X − B)
  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) override {
    const TiledMatrix a = load(graph, 0);
    const TiledMatrix b = load(graph, 1);
    const Factor adjoint{&a, Op::adjoint};
    return allowing_for_cutoff(
        scaled_residual(graph, {{1, {adjoint, {&a}, found[0]}, true}, {-1, {adjoint, {&b}}, true}}));
  }

 private:
  /// The squared norm of each column of B − A X.
  TiledMatrix sum_residuals(Graph& graph, const TiledMatrix& x, const Outlet& outlet) const {
    graph.begin_stage("residuals");
    TiledMatrix sums = graph.zeros({x.shape().cols, 1}, real_type_of(x.dtype()));
    TiledMatrix copy = graph.zeros(x.shape(), x.dtype());
    transfer(graph, x, copy, {.frees_source = false});
    const auto add = [&](Tile tile) { graph.submit(AddColumnSquares{}, tile, sums(tile.j, 0)); };
    multiply(graph, {.alpha = -1}, load(graph, 0), std::move(copy), load(graph, 1), {add, false});
    graph.for_each_tile(sums, [&](Tile tile) { outlet.deliver(graph, tile); });
    return sums;
  }

  bool with_values_;
  bool with_residuals_;
};

/// Either way it is (Tᴴ)⁺ = Q R⁺ᴴ that is computed, for the tall T.
class PseudoInverse final : public MinimumNormOperation {
 public:
  PseudoInverse(const Job& job, const Sources& sources, DType dtype)
      : MinimumNormOperation(job, sources, dtype) {
    results.push_back({{.shape = problem.shape, .as_adjoint = to_tall == Op::none}});
    describe_workload(problem.wanted);
  }

  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) override {
    return list_of(solve(graph, Op::adjoint, outlets[0]));
  }

  /// A X A − A
  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) override {
    const TiledMatrix a = load(graph, 0);
    return allowing_for_cutoff(
        scaled_residual(graph, {{1, {{&a}, found[0].with(adjoint_of(to_tall)), {&a}}, true}, {-1, {{&a}}}}));
  }
};

}  // namespace

std::unique_ptr<Operation> make_qr(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Qr>(job, sources, dtype);
}

std::unique_ptr<Operation> make_svd(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<SingularValues>(job, sources, dtype);
}

std::unique_ptr<Operation> make_lstsq(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<LeastSquares>(job, sources, dtype);
}

std::unique_ptr<Operation> make_pinv(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<PseudoInverse>(job, sources, dtype);
}

}  // namespace outcore
