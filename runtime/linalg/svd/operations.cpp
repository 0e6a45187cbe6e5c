#include "linalg/operations.hpp"

#include "io/lazy/algebra.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/eigh/value_tasks.hpp"
#include "linalg/qr/qr.hpp"
#include "linalg/svd/operation.hpp"
#include "linalg/svd/tasks.hpp"

namespace outcore {
namespace {

constexpr OptionSpec u_result = result_option("u", "write the left vectors, as columns");
constexpr OptionSpec vh_result = result_option("vh", "write the right vectors, conjugated, as rows");
constexpr TypedOption<bool> full_matrices{"full_matrices", "", "complete the vectors to square matrices"};

}  // namespace

SingularValues::SingularValues(const Invocation& call, std::optional<double> cutoff)
    : SingularOperation(call),
      with_u(call.has(u_result) || call.has(option::with_vectors) || call.verify),
      with_vh(call.has(vh_result) || call.has(option::with_vectors) || call.verify),
      cutoff_(cutoff) {
  const Index k = call[option::largest].value_or(problem.wanted);
  if (k < 0 || k > problem.wanted)
    fail(ErrorKind::usage, OPTION("largest=") "{} does not fit {}, which has {} singular values", k,
         call.info(0).name, problem.wanted);
  problem.wanted = k;
  problem.with_u = to_tall == Op::none ? with_u : with_vh;
  problem.with_v = to_tall == Op::none ? with_vh : with_u;
  results.push_back({.shape = {k, 1}, .is_vector = true, .is_real = true, .is_spectrum = true});
  method = Method::direct;
  const bool is_full = call[full_matrices];
  if (is_full && call[option::largest])
    fail(ErrorKind::usage, "pass only one of " OPTION("largest") " and " OPTION("full_matrices"));
  completes_ = is_full && problem.with_u && problem.shape.rows > k;
  if (with_u)
    results.push_back(
        {.key = u_result.key, .shape = {shape.rows, is_full ? shape.rows : k}, .rows = RowsOf::rows_of_a});
  if (with_vh)
    results.push_back(
        {.key = vh_result.key, .shape = {shape.cols, is_full ? shape.cols : k}, .as_adjoint = true});
  describe_workload(problem.with_u ? k : 0);
  if (completes_) add_complete_basis(problem.shape.rows, workload);
  workload.has_nests = false;
}

Submission SingularValues::submit(Graph& graph, const std::vector<Outlet>& outlets) const {
  std::array vectors{with_u ? outlets[1] : Outlet{}, with_vh ? outlets.back() : Outlet{}};
  if (to_tall != Op::none) std::swap(vectors[0], vectors[1]);
  Svd found = svd(graph, load(graph, 0, to_tall), problem, completes_ ? Outlet{} : vectors[0], vectors[1]);
  if (completes_) found.u = complete_basis(graph, std::move(found.u.value()), vectors[0]);
  if (to_tall != Op::none) std::swap(found.u, found.v);
  FigureTiles figures;
  if (cutoff_)
    graph.submit(CountValues{*cutoff_}, found.values,
                 figures.rank.emplace(graph.create({1, 1}, DType::f64))(0, 0));
  std::vector<TiledMatrix> matrices = list_of(round_values(graph, found.values, problem.dtype, outlets[0]));
  if (with_u) matrices.push_back(std::move(found.u.value()));
  if (with_vh) matrices.push_back(std::move(found.v.value()));
  return {std::move(matrices), std::move(figures)};
}

// This checks A V − U Σ and Aᴴ U − V Σ. With all the values and orthonormal vectors, they imply A = U Σ Vᴴ.
Residuals SingularValues::verify(Graph& graph, const std::vector<ProductFactor>& found) const {
  const TiledMatrix a = load(graph, 0);
  const auto side = [&](Op op, const ProductFactor& from, const ProductFactor& to) {
    std::vector<ProductFactor> left{{&a, op}, from};
    std::vector<ProductFactor> right{to, found[0].as_diagonal()};
    // Of the completed vectors, the identity's leading columns pick those that belong to a value.
    const TiledMatrix leading =
        graph.create({problem.shape.rows, problem.wanted}, problem.dtype, erase(SetIdentity{}));
    if (completes_ && op == to_tall) right.insert(right.begin() + 1, {&leading});
    if (completes_ && op != to_tall) left.push_back({&leading});
    return scaled_residual(graph, {{1, left, true}, {-1, right}});
  };
  const double left = side(Op::none, found[2], found[1]);
  const double right = side(Op::adjoint, found[1], found[2]);
  const double of_u = loss_of_orthogonality(graph, found[1]);
  return {max_or_nan(left, right), max_or_nan(of_u, loss_of_orthogonality(graph, found[2]))};
}

Invocation with_prepared_inputs(Invocation call) {
  if (call[option::hermitian]) {
    order_of(call);
    call.sources[0] = lazy::from_lower_triangle(call.sources[0]);
  }
  for (std::size_t i = 0; i < call.sources.size(); ++i) call.sources[i] = centered_if_asked(call, i);
  return call;
}

std::unique_ptr<Operation> find_rank(const Invocation& call, double cutoff) {
  return std::make_unique<SingularValues>(call, cutoff);
}

Declaration declare_svd() {
  return {"svd",
          1,
          "A -o s",
          "the singular values, descending, and the vectors",
          {u_result, vh_result, option::with_vectors, option::largest, option::method, option::tolerance,
           full_matrices, option::center, option::standardize, option::hermitian, option::math},
          [](const Invocation& call) { return infer_svd(with_prepared_inputs(call)); }};
}

}  // namespace outcore
