#include "linalg/svd/ridge.hpp"

#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

class Extended final : public Source {
 public:
  Extended(SourcePtr source, Shape shape, double diagonal)
      : source_(std::move(source)), diagonal_(diagonal), info_(source_->info()) {
    info_.is_vector = info_.is_vector && shape.cols == 1;
    info_.shape = shape;
    info_.is_hermitian = info_.is_lower_triangular = false;
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  void prepare(const PassContext& pass) const override { source_->prepare(pass); }
  void check_copy(const PassContext& pass) const override { source_->check_copy(pass); }
  void for_each_store(const std::function<void(const Source&)>& visit) const override {
    source_->for_each_store(visit);
  }

  void read(TileView block) const override {
    const Op order = info_.row_major ? Op::transpose : Op::none;
    const Shape inner = apply(order, source_->info().shape);
    const bool is_below = apply(order, info_.shape).rows > inner.rows;
    const Shape corner = is_below ? Shape{inner.rows, 0} : Shape{0, inner.cols};
    const TileView added = block.from(corner.rows, corner.cols);
    const Shape stored =
        is_below ? Shape{block.rows - added.rows, block.cols} : Shape{block.rows, block.cols - added.cols};
    if (stored.rows > 0 && stored.cols > 0) source_->read(block.block(0, 0, stored));
    dispatch(block.dtype, [&]<class T>(T) {
      for (Index j = 0; j < added.cols; ++j) {
        const Index on_diagonal = added.first_col + j - corner.cols + corner.rows - added.first_row;
        for (Index i = 0; i < added.rows; ++i)
          added.at<T>(i, j) = scalar_cast<T>(i == on_diagonal ? diagonal_ : 0);
      }
    });
  }

 private:
  SourcePtr source_;
  double diagonal_;
  SourceInfo info_;
};

}  // namespace

SourcePtr extended(SourcePtr source, Shape shape, double diagonal) {
  return std::make_shared<Extended>(std::move(source), shape, diagonal);
}

}  // namespace outcore
