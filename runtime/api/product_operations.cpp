#include "api/product_operations.hpp"

#include "algorithms/multiply.hpp"
#include "api/narrow_operands.hpp"
#include "api/warnings.hpp"
#include "io/magnitudes.hpp"
#include "io/row_vector.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/largest.hpp"
#include "kernels/scalar.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

/// Its first inputs are the operands of a product.
class ProductOperation : public SingleResultOperation {
 public:
  void prepare(const Allowance& allowance) override {
    Operation::prepare(allowance);
    if (narrow) narrow->prepare(allowance);
  }

 protected:
  /// The tensor cores are exact on operands that are rounded already.
  TiledMatrix operand(Graph& graph, std::size_t index) const {
    graph.allow_tf32(narrow.has_value());
    return narrow ? narrow->load(graph, index) : load(graph, index);
  }

  TiledMatrix operand_to_verify(Graph& graph, std::size_t index) const {
    return narrow ? narrow->load_rounded(graph, index) : load(graph, index);
  }

  /// Scaled by the rounding unit of the sums.
  double residual_of(Graph& graph, const std::vector<Term>& terms) const {
    return scaled_residual(graph, terms) * epsilon_of(workload.dtype) / epsilon_of(workload.tile_dtype());
  }

  std::optional<NarrowOperands> narrow;
};

class Product final : public ProductOperation {
 public:
  Product(const Job& job, const Sources& sources, DType dtype)
      : gemm_{job.op_a, job.op_b, job.alpha, job.beta.value_or(job.add ? 1 : 0)} {
    if (gemm_.beta != 0.0 && !job.add)
      fail(ErrorKind::usage, "--beta scales the matrix that --add names, and there is none");
    for (const Scalar value : {gemm_.alpha, gemm_.beta}) {
      if (!dispatch(dtype, [&]<class T>(T) { return is_finite(scalar_cast<T>(value)); })) {
        fail(ErrorKind::usage, "--alpha and --beta must be finite in {}", name_of(dtype));
      }
    }
    check_underflow("--alpha", gemm_.alpha, dtype);
    check_underflow("--beta", gemm_.beta, dtype);
    const SourceInfo& a = sources[0]->info();
    const SourceInfo& b = sources[1]->info();
    // As in NumPy, a vector on the left is a row, unless it meets a row for an outer product.
    const Shape right = apply(gemm_.op_b, b.shape);
    const bool b_is_row = b.is_vector && gemm_.op_b != Op::none;
    if (a.is_vector && gemm_.op_a == Op::none && right.rows == a.shape.rows && !b_is_row)
      gemm_.op_a = Op::transpose;
    const Shape left = apply(gemm_.op_a, a.shape);
    if (left.cols != right.rows) {
      fail(ErrorKind::input,
           "the shapes do not match: {} is {} and {} is {}, so op(A) has {} columns but op(B) has {} rows. "
           "--op-a and "
           "--op-b transpose an operand",
           a.name, describe_shape(a), b.name, describe_shape(b), left.cols, right.rows);
    }
    shape_ = {left.rows, right.cols};
    const bool is_row = a.is_vector && gemm_.op_a != Op::none;
    results.push_back({{.shape = shape_, .is_vector = is_row || (b.is_vector && gemm_.op_b == Op::none)}});

    add_input(sources[0], {dtype});
    add_input(sources[1], {dtype});
    if (job.add) {
      add_input(shaped_like_result(sources[2]), {dtype});
    } else {
      workload.shapes.push_back(shape_);
      workload.elements += volume(shape_.rows, shape_.cols, 1);
    }
    workload.extent = {shape_.rows, shape_.cols, left.cols};
    workload.flops = 2 * flop_weight(dtype) * volume(shape_.rows, shape_.cols, left.cols);
    const Op columns_of_b = gemm_.op_b == Op::none ? Op::transpose : Op::none;
    narrow = NarrowOperands::choose(job.math, {{inputs[0], gemm_.op_a}, {inputs[1], columns_of_b}}, workload);
  }

  TiledMatrix compute(Graph& graph, const Outlet& outlet) override {
    TiledMatrix a = operand(graph, 0);
    TiledMatrix b = operand(graph, 1);
    TiledMatrix c = inputs.size() == 3 ? load(graph, 2) : graph.create(shape_, workload.dtype);
    if (!narrow || narrow->sums_are_final())
      return multiply(graph, gemm_, std::move(a), std::move(b), std::move(c), outlet);
    multiply(graph, {gemm_.op_a, gemm_.op_b, 1, 0}, std::move(a), std::move(b),
             graph.create(shape_, workload.tile_dtype()),
             narrow->finish_into(graph, gemm_.alpha, gemm_.beta, c, outlet));
    return c;
  }

  /// BLAS may take the sums before it applies α, and then a huge α cannot save them from underflow.
  void prepare(const Allowance& allowance) override {
    ProductOperation::prepare(allowance);
    const DType dtype = workload.dtype;
    if (narrow || std::abs(gemm_.alpha) * epsilon_of(dtype) < 1) return;
    if (const long double terms = largest_term(allowance); terms > 0 && terms < least_normal_of(dtype)) {
      underflows.push_back(fmt::format("the result underflows {} before it is multiplied by --alpha. {}",
                                       name_of(dtype), rescale_or_widen(dtype)));
    }
  }

  [[nodiscard]] long double expected_size(const Allowance& allowance) const override {
    const long double product = std::min(std::abs(gemm_.alpha), 1.0) * largest_term(allowance);
    if (gemm_.beta == 0.0) return product;
    return std::max(product,
                    std::abs(gemm_.beta) * static_cast<long double>(largest_entry(*inputs[2], allowance)));
  }

  double verify(Graph& graph, const Factor& c) override {
    const TiledMatrix a = operand_to_verify(graph, 0);
    const TiledMatrix b = operand_to_verify(graph, 1);
    std::vector<Term> terms{{gemm_.alpha, {{&a, gemm_.op_a}, {&b, gemm_.op_b}}, true}, {-1, {c}}};
    std::optional<TiledMatrix> added;
    if (gemm_.beta != 0.0) terms.push_back({gemm_.beta, {{&added.emplace(load(graph, 2))}}, true});
    return residual_of(graph, terms);
  }

 private:
  [[nodiscard]] long double largest_term(const Allowance& allowance) const {
    const long double a = largest_entry(*inputs[0], allowance);
    return a * largest_entry(*inputs[1], allowance);
  }

  [[nodiscard]] std::shared_ptr<const Source> shaped_like_result(
      const std::shared_ptr<const Source>& source) const {
    const SourceInfo& added = source->info();
    if (added.shape == shape_) return source;
    if (added.is_vector && shape_ == Shape{1, added.shape.rows}) return std::make_shared<RowSource>(source);
    fail(ErrorKind::input, "the shapes do not match: the product is {} x {}, but {} is {}", shape_.rows,
         shape_.cols, added.name, describe_shape(added));
  }

  Gemm gemm_;
  Shape shape_;
};

class Gram final : public ProductOperation {
 public:
  Gram(const Job& job, const Sources& sources, DType dtype) : op_(job.rows ? Op::none : Op::adjoint) {
    add_input(sources[0], {dtype});
    const auto [order, depth] = apply(op_, sources[0]->info().shape);
    results.push_back({{.shape = {order, order}, .structure = Structure::hermitian}});
    workload.shapes.push_back({order, order});
    workload.elements += volume(order, order, 1) / 2;
    workload.extent = {order, order, depth};
    workload.flops = flop_weight(dtype) * volume(order, order, depth);
    narrow = NarrowOperands::choose(job.math, {{inputs[0], op_}}, workload);
  }

  TiledMatrix compute(Graph& graph, const Outlet& outlet) override {
    if (!narrow || narrow->sums_are_final()) return gram(graph, op_, operand(graph, 0), outlet);
    TiledMatrix g = graph.create(results.front().form.shape, workload.dtype).as(Structure::hermitian);
    gram(graph, op_, operand(graph, 0), narrow->finish_into(graph, 1, 0, g, outlet));
    return g;
  }

  [[nodiscard]] long double expected_size(const Allowance& allowance) const override {
    const long double largest = largest_entry(*inputs[0], allowance);
    return largest * largest;
  }

  double verify(Graph& graph, const Factor& g) override {
    const TiledMatrix x = operand_to_verify(graph, 0);
    return residual_of(graph, {{1, {{&x, op_}, {&x, adjoint_of(op_)}}, true}, {-1, {g}}});
  }

 private:
  Op op_;
};

class Convert final : public SingleResultOperation {
 public:
  Convert(const Sources& sources, DType dtype) {
    add_input(sources[0], {.dtype = dtype, .allow_non_finite = true});
    const SourceInfo& info = sources[0]->info();
    results.push_back({{.shape = info.shape, .is_vector = info.is_vector, .can_overflow = false}});
    workload.extent = {info.shape.rows, info.shape.cols, 1};
    can_overwrite = false;  // its result is never stored, only read anew
  }

  TiledMatrix compute(Graph& graph, const Outlet& outlet) override {
    TiledMatrix a = load(graph, 0);
    // By rows of tiles, which is how most files are laid out.
    for (Index i = 0; i < a.tile_rows(); ++i) {
      for (Index j = 0; j < a.tile_cols(); ++j) outlet.deliver(graph, a(i, j));
    }
    return a;
  }

  /// A copy is exact, NaN included, or wrong.
  double verify(Graph& graph, const Factor& copy) override {
    const TiledMatrix a = load(graph, 0);
    TiledMatrix mismatches = graph.zeros({1, 1}, DType::f64);
    graph.for_each_tile(a, [&](Tile tile) {
      const Tile copied = (*copy.matrix)(tile.i, tile.j);
      graph.submit(CountMismatch{}, tile, copied, mismatches(0, 0));
      graph.discard(tile);
      graph.discard(copied);
    });
    return graph.await_scalar(std::move(mismatches)) == 0 ? 0 : std::numeric_limits<double>::infinity();
  }
};

}  // namespace

std::unique_ptr<Operation> make_gemm(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Product>(job, sources, dtype);
}

std::unique_ptr<Operation> make_gram(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Gram>(job, sources, dtype);
}

std::unique_ptr<Operation> make_convert(const Sources& sources, DType dtype) {
  return std::make_unique<Convert>(sources, dtype);
}

}  // namespace outcore
