#include "tests/emulated_gpu/device.hpp"

#include <vector>

#include "kernels/host/host_device.hpp"
#include "tests/emulated_gpu/builtins.hpp"
#include "tests/emulated_gpu/integer_products.hpp"

namespace outcore::test {
namespace {

namespace own = cuda::own;

class EmulatedGpu final : public Device, public ResidueArithmetic {
 public:
  [[nodiscard]] Leaves leaves() const override { return host_.leaves(); }
  void gemm(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) override {
    host_.gemm(op_a, op_b, alpha, a, b, beta, c);
  }
  void gemm_batch(Op op_a, Op op_b, Scalar alpha, Batch a, Batch b, Scalar beta, Batch c) override {
    host_.gemm_batch(op_a, op_b, alpha, a, b, beta, c);
  }
  /// Each block of rows gives one term, as in cuBLAS's batch.
  void inner_products(TileView a, TileView b, TileView c) override {
    constexpr Index block = 64;
    const Shape shape{c.rows * c.cols, a.rows / block + 1};
    std::vector<std::byte> memory(shape.rows * shape.cols * size_of(c.dtype));
    const TileView terms = TileView::packed(memory.data(), c.dtype, shape);
    for (Index term = 0; term < terms.cols; ++term) {
      const Index rows = std::min(block, a.rows - term * block);
      host_.gemm(Op::adjoint, Op::none, 1, a.block(term * block, 0, {rows, a.cols}),
                 b.block(term * block, 0, {rows, b.cols}), 0,
                 TileView::packed(terms.columns(term, 1).data, c.dtype, {c.rows, c.cols}));
    }
    own::add_up(queue(), terms, c);
  }
  void herk(Op op, double alpha, TileView a, double beta, TileView c) override {
    host_.herk(op, alpha, a, beta, c);
  }
  void trsm(Side side, Op op, TileView l, TileView b, Part part) override {
    l.rows <= own::largest_trsm ? own::trsm(queue(), side, op, l, b, part) : host_.trsm(side, op, l, b, part);
  }
  void trmm(Side side, Op op, Scalar alpha, TileView l, TileView b, TileView c) override {
    host_.trmm(side, op, alpha, l, b, c);
  }
  void potrf(TileView a, std::int32_t* status) override { host_.potrf(a, status); }
  void getrf(TileView a, std::int64_t* pivots, TileView work) override {
    std::vector<float> lifts(a.cols);
    own::lift_columns(queue(), a, lifts.data());
    host_.getrf(a, pivots, work);
    own::undo_lift_in_u(queue(), a, lifts.data());
  }
  void eigh(TileView a, bool with_vectors, TileView values, TileView work, std::int32_t* status) override {
    host_.eigh(a, with_vectors, values, work, status);
  }

  void move_rows(const RowMove* moves, Index count, bool undo, TileView a) override {
    own::move_rows(queue(), moves, count, undo, a);
  }
  void measure_columns(TileView a, Index height, TileView largest) override {
    own::measure_columns(queue(), a, height, largest);
  }
  void fill(double value, TileView a) override { own::fill(queue(), value, a); }
  void copy(TileView from, TileView to) override { own::copy(queue(), from, to); }
  void add(TileView from, TileView to) override { own::add(queue(), from, to); }
  void scale(TileView factors, TileView a) override { own::scale(queue(), factors, a); }
  void evaluate(const TileEvaluation& job) override { own::evaluate(queue(), job); }
  void export_tile(const TileExport& job) override { own::export_tile(queue(), job); }
  Findings& findings() override { return host_.findings(); }
  ResidueArithmetic* residues() override { return this; }
  void copy_to_panel(const PanelCopy& job) override { own::copy_to_panel(queue(), job); }
  void convert(const ResiduePanel& panel, PanelFindings* findings) override {
    own::to_residues(queue(), {panel, findings});
  }
  void multiply(const ResidueProduct& job) override {
    own::multiply_residues(queue(), least_gpu_workspace, job, multiply_integers);
  }
  void householder(TileView a, TileView r) override { own::householder(queue(), a, r); }
  void factor_panels(const PanelBatch& job) override { own::factor_panels(queue(), job); }
  void chase_to_bidiagonal(TileView band, SweepRange sweeps, TileView left, TileView right) override {
    own::chase_to_bidiagonal(queue(), band, sweeps, left, right);
  }
  void chase(TileView band, SweepRange sweeps, TileView reflectors) override {
    own::chase(queue(), band, sweeps, reflectors);
  }
  void reflect(Index b, TileView v, TileView top, TileView bottom) override {
    own::reflect(queue(), b, v, top, bottom);
  }
  void bisect(TileView tridiagonal, Index first, DType precision, TileView values) override {
    own::bisect(queue(), tridiagonal, first, precision, values);
  }
  void decode(const TwoBitColumns& codes, TileView a) override { own::decode(queue(), codes, a); }
  void expand(TileView table, Index row, Index col, TileView u) override {
    own::expand(queue(), table, row, col, u);
  }

 private:
  /// Its workspace is full of NaN, as another kernel might leave it.
  own::Queue queue() {
    workspace_.assign(least_gpu_workspace, std::byte{0xff});
    return {.workspace = workspace_.data()};
  }

  Device& host_ = host::device();
  std::vector<std::byte> workspace_;
};

}  // namespace

Device& emulated_gpu() {
  static EmulatedGpu instance;
  return instance;
}

}  // namespace outcore::test
