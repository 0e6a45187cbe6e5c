#include "linalg/svd/svd.hpp"

#include "linalg/common/scaling.hpp"
#include "linalg/qr/qr.hpp"
#include "linalg/svd/square.hpp"
#include "linalg/svd/tasks.hpp"

namespace outcore {
namespace {

Svd solve_tile(Graph& graph, const TiledMatrix& a, const SvdProblem& problem, const Outlet& u_outlet,
               const Outlet& v_outlet) {
  graph.begin_stage("one tile");
  const Shape shape{problem.shape.cols, problem.with_u || problem.with_v ? problem.wanted : 0};
  Svd result{graph.create_tile({problem.wanted, 1}, DType::f64), graph.create(shape, a.dtype()),
             graph.create(shape, a.dtype())};
  graph.submit(SolveSmallSvd{}, a(0, 0), result.values, (*result.u)(0, 0), (*result.v)(0, 0));
  graph.discard(a(0, 0));
  if (problem.with_u) u_outlet.deliver(graph, (*result.u)(0, 0));
  if (problem.with_v) v_outlet.deliver(graph, (*result.v)(0, 0));
  return result;
}

bool is_doubled(const SvdProblem& problem, const SizingBasis& sizing) {
  bool doubled = band_version(sizing) < 2 ||
                 2 * problem.shape.cols <= std::min(sizing.tile, sizing.device.one_tile_eigh);
  sizing.decider("svd", {problem.shape.cols})("is_doubled", doubled);
  return doubled;
}

Svd solve_square(Graph& graph, const TiledMatrix& a, const SvdProblem& problem, const Outlet& u_outlet,
                 const Outlet& v_outlet) {
  if (problem.is_direct(graph.sizing())) return solve_tile(graph, a, problem, u_outlet, v_outlet);
  return (is_doubled(problem, graph.sizing()) ? svd_by_doubling : svd_by_bidiagonal)(graph, a, problem,
                                                                                     {u_outlet, v_outlet});
}

}  // namespace

// The halves of the eigenvectors for σᵢ and σⱼ are orthogonal only to about ε‖A‖ / (σᵢ + σⱼ). QR takes that
// error out of the later column, whose σ is the smaller, and so changes U Σ Vᴴ by no more than rounding.
TiledMatrix orthonormalize(Graph& graph, const TiledMatrix& x, Range rows, double sign,
                           const Outlet& outlet) {
  QrFactors qr(graph, x, {rows});
  TiledMatrix phases = qr.phases(sign);
  graph.discard_all(qr.r);
  return qr.multiply(std::move(phases), outlet, true);
}

bool SvdProblem::is_direct(const SizingBasis& sizing) const {
  bool direct = !sizing.device.is_gpu && shape.cols <= std::min(sizing.tile, sizing.device.largest_gesdd);
  sizing.decider("svd", {shape.cols})("is_direct", direct);
  return direct;
}

MemoryDemand SvdProblem::demand(Index columns, const SizingBasis& sizing) const {
  const Index n = shape.cols;
  const MemoryDemand tall =
      QrSizes(shape, dtype, sizing).demand(columns) + MemoryDemand{.task = 4 * n * size_of(DType::f64)};
  if (is_direct(sizing))
    return tall + MemoryDemand{(3 * n + 2) * n * size_of(dtype), SolveSmallSvd::heap(n) * size_of(dtype)};
  return tall + EighSizes(is_doubled(*this, sizing) ? doubled() : bidiagonal(), sizing).demand() +
         QrSizes({n, wanted}, dtype, sizing).demand(wanted);
}

Tile unscale_values(Graph& graph, Tile largest, Tile scaled) {
  const Tile values = graph.create_tile(scaled.matrix->shape, DType::f64);
  graph.submit(UnscaleValues{}, largest, scaled, values);
  graph.discard(scaled);
  return values;
}

Svd svd(Graph& graph, TiledMatrix a, const SvdProblem& problem, const Outlet& u_outlet,
        const Outlet& v_outlet) {
  const auto [m, n] = problem.shape;
  if (problem.wanted == 0)
    return {graph.zeros({0, 1}, DType::f64)(0, 0), graph.zeros({m, 0}, a.dtype()),
            graph.zeros({n, 0}, a.dtype())};
  if (m == n) return solve_square(graph, a, problem, u_outlet, v_outlet);

  graph.begin_stage("qr");
  const Tile largest = measure(graph, a, true);
  QrFactors qr(graph, a, {.largest = largest, .keeps_q = problem.with_u});
  Svd result = solve_square(graph, qr.r, problem, {}, v_outlet);
  result.values = unscale_values(graph, largest, result.values);
  if (!problem.with_u) return result;
  graph.begin_stage("back through qr");
  result.u = qr.multiply(std::move(result.u.value()), u_outlet);
  return result;
}

}  // namespace outcore
