#include "kernels/tile/scalar.hpp"
#include "linalg/common/scaling.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/eigh/eigh.hpp"
#include "linalg/svd/band.hpp"
#include "linalg/svd/square.hpp"
#include "linalg/svd/tasks.hpp"

namespace outcore {
namespace {

/// Copies op(r), the block of an upper band B at (row, col), into the band of [0 Bᴴ; B 0]. That band has
/// Device::chase's form, with the rows and columns of the two halves taken in turn.
struct PlaceInBand {
  Op op = Op::none;
  Index row = 0;
  Index col = 0;

  static constexpr KernelTraits traits{.name = "place", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {op, row, col}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView r, TileView band) const;
};

void PlaceInBand::operator()(Device& /*device*/, TileView r, TileView band) const {
  dispatch(r.dtype, [&]<class T>(T) {
    for (Index q = 0; q < r.cols; ++q) {
      for (Index p = 0; p <= q; ++p) {
        const Index i = row + (op == Op::none ? p : q);
        const Index j = col + (op == Op::none ? q : p);
        const T entry = op == Op::none ? r.at<T>(p, q) : conjugate(r.at<T>(p, q));
        // B(i, j) is at (2i + 1, 2j), which is below the diagonal only for i = j.
        if (2 * j >= band.cols) continue;
        if (i == j) {
          band.at<T>(1, 2 * j) = entry;
        } else {
          band.at<T>(2 * (j - i) - 1, 2 * i + 1) = conjugate(entry);
        }
      }
    }
  });
}

/// Without vectors to carry back, A itself is reduced, to an upper band of half the eigensolver's width.
Tile values_by_band(Graph& graph, const TiledMatrix& a, const EighSizes& doubled) {
  const Tile largest = measure(graph, a);
  graph.for_each_tile(a, [&](Tile tile) { graph.submit(ScaleTile{}, largest, tile); });
  graph.begin_stage("band");
  GeneralBandReduction reduction(graph, a, doubled.band / 2, doubled.thin_bytes());
  const Shape shape = doubled.chased_band();
  const Tile band = graph.create_with_tiles(shape, a.dtype(), shape, erase(SetIdentity{.diagonal = 0}))(0, 0);
  std::move(reduction).run(Op::none, [&](const GeneralBandReduction::Step& step) {
    graph.submit(PlaceInBand{step.op, step.column, step.first}, step.r, band);
  });
  const Tile values = band_eigenvalues(graph, band, largest, doubled);
  graph.submit(NegateValues{}, values);
  return values;
}

}  // namespace

Svd svd_by_doubling(Graph& graph, const TiledMatrix& a, const SvdProblem& problem, SvdOutlets outlets) {
  const Index n = problem.shape.cols;
  graph.begin_stage("scale");
  if (const EighSizes sizes(problem.doubled(), graph.sizing());
      !sizes.with_vectors && !sizes.is_direct && sizes.band > 1)
    return {values_by_band(graph, a, sizes)};
  TiledMatrix doubled = graph.zeros({2 * n, 2 * n}, a.dtype()).as(Structure::hermitian);
  transfer(graph, a, doubled, {.move = {.down = n}, .starts_target = false, .on_host = true});

  // The least eigenvalues come first, and are −σ.
  Svd result;
  const auto x =
      eigh(graph, std::move(doubled), problem.doubled(), {[&](Tile values) { result.values = values; }});
  graph.submit(NegateValues{}, result.values);
  if (!x) return result;
  graph.begin_stage("orthonormalize");
  if (problem.with_v) result.v = orthonormalize(graph, *x, {0, n}, 1, outlets.v);
  if (problem.with_u) result.u = orthonormalize(graph, *x, {n, 2 * n}, -1, outlets.u);
  graph.discard_all(*x);
  return result;
}

}  // namespace outcore
