#include "tests/emulated_gpu/device.hpp"

#include <vector>

#include "kernels/host/host_device.hpp"
#include "tests/emulated_gpu/builtins.hpp"

namespace outcore::test {
namespace {

namespace own = cuda::own;

class EmulatedGpu final : public Device {
 public:
  [[nodiscard]] Leaves leaves() const override { return host_.leaves(); }
  void gemm(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) override {
    host_.gemm(op_a, op_b, alpha, a, b, beta, c);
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
  void getrf(TileView a, std::int64_t* pivots, TileView work) override { host_.getrf(a, pivots, work); }
  void eigh(TileView a, bool with_vectors, TileView values, TileView work, std::int32_t* status) override {
    host_.eigh(a, with_vectors, values, work, status);
  }

  void move_rows(const RowMove* moves, Index count, bool undo, TileView a) override {
    own::move_rows(queue(), moves, count, undo, a);
  }
  void fill(double value, TileView a) override { own::fill(queue(), value, a); }
  void copy(TileView from, TileView to) override { own::copy(queue(), from, to); }
  void householder(TileView a, TileView r) override { own::householder(queue(), a, r); }
  void chase(TileView band, Sweeps sweeps, TileView reflectors) override {
    own::chase(queue(), band, sweeps, reflectors);
  }
  void reflect(Index b, TileView v, TileView top, TileView bottom) override {
    own::reflect(queue(), b, v, top, bottom);
  }
  void bisect(TileView tridiagonal, Index first, DType precision, TileView values) override {
    own::bisect(queue(), tridiagonal, first, precision, values);
  }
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
