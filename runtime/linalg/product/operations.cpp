#include "linalg/operations.hpp"

#include "io/magnitudes.hpp"
#include "io/row_vector.hpp"
#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/product/multiply.hpp"
#include "linalg/product/rounded_operands.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

constexpr TypedOption<Math> math{"math", option::every_math,
                                 "round the operands to this and add up in f32, or emulate full accuracy on "
                                 "integer tensor cores (default: strict)"};
constexpr TypedOption<Op> op_b{"op_b", "n|t|h", "the same for B"};
constexpr TypedOption<Scalar> alpha{"alpha", "X", "the product's coefficient (default: 1)", 1};
constexpr OptionSpec add{"add", "C0", "a matrix to add", OptionSpec::Role::input};
constexpr TypedOption<std::optional<Scalar>> beta{"beta", "X", "C0's coefficient (default: 1)"};
constexpr TypedOption<bool> rows{"rows", "", "X X^H instead"};

/// The first inputs of these operations are the operands of a product.
class ProductOperation : public Operation {
 public:
  void prepare(const PassContext& pass) override {
    Operation::prepare(pass);
    if (rounded) rounded->prepare(pass);
  }

 protected:
  /// Checks α as well.
  Scalar checked_beta(const Invocation& call) {
    const DType dtype = call.dtype;
    const Scalar kept = call[beta].value_or(call.has(add) ? 1 : 0);
    if (kept != 0.0 && !call.has(add))
      fail(ErrorKind::usage,
           OPTION("beta") " scales the matrix that " OPTION("add") " names, and there is none");
    for (const Scalar value : {call[alpha], kept}) {
      if (!dispatch(dtype, [&]<class T>(T) { return is_finite(scalar_cast<T>(value)); })) {
        fail(ErrorKind::usage, OPTION("alpha") " and " OPTION("beta") " must be finite in {}",
             name_of(dtype));
      }
    }
    check_underflow(alpha, call[alpha], dtype);
    check_underflow(beta, kept, dtype);
    return kept;
  }

  /// The tensor cores are exact on operands that are rounded already.
  TiledMatrix operand(Graph& graph, std::size_t index) const {
    graph.allow_tf32(rounded.has_value());
    return rounded ? rounded->load(graph, index) : load(graph, index);
  }

  TiledMatrix operand_to_verify(Graph& graph, std::size_t index) const {
    return rounded ? rounded->load_rounded(graph, index) : load(graph, index);
  }

  /// The residual is scaled by the rounding unit of the sums.
  Residuals residual_of(Graph& graph, const std::vector<Term>& terms) const {
    return {scaled_residual(graph, terms) * epsilon_of(workload.dtype) / epsilon_of(workload.tile_dtype())};
  }

  std::optional<RoundedOperands> rounded;
};

class Product final : public ProductOperation {
 public:
  explicit Product(const Invocation& call)
      : gemm_{call[option::op_a], call[op_b], call[alpha], checked_beta(call)} {
    const DType dtype = call.dtype;
    const SourceInfo& a = call.info(0);
    const SourceInfo& b = call.info(1);
    // As in NumPy, a vector on the left is a row, unless it meets a row for an outer product.
    const Shape right = apply(gemm_.op_b, b.shape);
    const bool b_is_row = b.is_vector && gemm_.op_b != Op::none;
    if (a.is_vector && gemm_.op_a == Op::none && right.rows == a.shape.rows && !b_is_row)
      gemm_.op_a = Op::transpose;
    const Shape left = apply(gemm_.op_a, a.shape);
    if (left.cols != right.rows) {
      fail(ErrorKind::input,
           "the shapes do not match: {} is {} and {} is {}, so op(A) has {} columns but op(B) has {} "
           "rows. " OPTION("op_a") " and " OPTION("op_b") " transpose an operand",
           a.name, describe_shape(a), b.name, describe_shape(b), left.cols, right.rows);
    }
    shape_ = {left.rows, right.cols};
    const bool is_row = a.is_vector && gemm_.op_a != Op::none;
    results.push_back({.shape = shape_,
                       .is_vector = is_row || (b.is_vector && gemm_.op_b == Op::none),
                       .rows = is_row ? RowsOf::nothing : rows_of_applied(gemm_.op_a)});

    add_input(call.sources[0], {dtype});
    add_input(call.sources[1], {dtype});
    if (call.has(add)) {
      add_input(shaped_like_result(call.sources[2]), {dtype});
    } else {
      workload.shapes.push_back(shape_);
      workload.elements += volume(shape_.rows, shape_.cols, 1);
    }
    workload.extent = {shape_.rows, shape_.cols, left.cols};
    workload.rereads_cheaply = std::ranges::all_of(call.sources, [](const SourcePtr& source) {
      return source->random_entries() || (source->info().format == "memory" && !source->info().is_on_gpu);
    });
    workload.prefers_large_tiles = std::min({shape_.rows, shape_.cols, left.cols}) > 4096;
    workload.flops = 2 * flop_weight(dtype) * volume(shape_.rows, shape_.cols, left.cols);
    const Op columns_of_b = gemm_.op_b == Op::none ? Op::transpose : Op::none;
    rounded =
        RoundedOperands::choose(call[math], {{inputs[0], gemm_.op_a}, {inputs[1], columns_of_b}}, workload);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    TiledMatrix a = operand(graph, 0);
    TiledMatrix b = operand(graph, 1);
    TiledMatrix c = inputs.size() == 3 ? load(graph, 2) : graph.create(shape_, workload.dtype);
    // With so few columns, the time goes to reading A. Version 1 reads both of its triangles.
    const bool is_thin = c.tile_cols() == 1 && shape_.cols <= 64;
    const bool is_own_op = gemm_.op_a != Op::transpose || !is_complex(workload.dtype);
    if (!rounded && is_thin && is_own_op && inputs[0]->info().is_hermitian &&
        a.shape().rows == a.shape().cols && graph.sizing().version_of("gemm", 2) >= 2) {
      return {
          list_of(multiply_hermitian(graph, gemm_, std::move(a), std::move(b), std::move(c), outlets[0]))};
    }
    if (!rounded || rounded->sums_are_final())
      return {list_of(multiply(graph, gemm_, std::move(a), std::move(b), std::move(c), outlets[0]))};
    multiply(graph, {gemm_.op_a, gemm_.op_b, 1, 0}, std::move(a), std::move(b),
             graph.create(shape_, workload.tile_dtype()),
             rounded->finish_into(graph, gemm_.alpha, gemm_.beta, c, outlets[0]));
    return {list_of(std::move(c))};
  }

  /// BLAS may take the sums before it applies α, and then a huge α cannot save them from underflow.
  void prepare(const PassContext& pass) override {
    ProductOperation::prepare(pass);
    const DType dtype = workload.dtype;
    if (rounded || std::abs(gemm_.alpha) * epsilon_of(dtype) < 1) return;
    if (const long double terms = largest_term(pass); terms > 0 && terms < least_normal_of(dtype)) {
      underflows.push_back(
          fmt::format("the result underflows {} before it is multiplied by " OPTION("alpha") ". {}",
                      name_of(dtype), rescale_or_widen(dtype)));
    }
  }

  [[nodiscard]] long double expected_size(const PassContext& pass) const override {
    const long double product = std::min(std::abs(gemm_.alpha), 1.0) * largest_term(pass);
    if (gemm_.beta == 0.0) return product;
    return std::max(product,
                    std::abs(gemm_.beta) * static_cast<long double>(largest_entry(*inputs[2], pass)));
  }

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = operand_to_verify(graph, 0);
    const TiledMatrix b = operand_to_verify(graph, 1);
    std::vector<Term> terms{{gemm_.alpha, {{&a, gemm_.op_a}, {&b, gemm_.op_b}}, true}, {-1, {found[0]}}};
    std::optional<TiledMatrix> added;
    if (gemm_.beta != 0.0) terms.push_back({gemm_.beta, {{&added.emplace(load(graph, 2))}}, true});
    return residual_of(graph, terms);
  }

 private:
  [[nodiscard]] long double largest_term(const PassContext& pass) const {
    const long double a = largest_entry(*inputs[0], pass);
    return a * largest_entry(*inputs[1], pass);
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
  explicit Gram(const Invocation& call) {
    const Scalar kept = checked_beta(call);
    if (call[alpha].imag() != 0 || kept.imag() != 0)
      fail(ErrorKind::usage,
           "gram's result is Hermitian, so " OPTION("alpha") " and " OPTION("beta") " must be real");
    form_ = {call[rows] ? Op::none : Op::adjoint, call[alpha].real(), kept.real()};
    add_input(centered_if_asked(call), {call.dtype});
    const auto [order, depth] = apply(form_.op, call.info(0).shape);
    results.push_back(
        {.shape = {order, order}, .structure = Structure::hermitian, .rows = rows_of_applied(form_.op)});
    if (call.has(add)) {
      const SourceInfo& added = call.info(1);
      if (added.shape != Shape{order, order}) {
        fail(ErrorKind::input, "the shapes do not match: the product is {0} x {0}, but {1} is {2}", order,
             added.name, describe_shape(added));
      }
      add_input(call.sources[1], {call.dtype, Structure::hermitian, call[option::triangle]});
    } else {
      if (call[option::triangle])
        fail(ErrorKind::usage,
             OPTION("triangle") " is for the matrix that " OPTION("add") " names, and there is none");
      workload.shapes.push_back({order, order});
      workload.elements += volume(order, order, 1) / 2;
    }
    workload.extent = {order, order, depth};
    workload.flops = flop_weight(call.dtype) * volume(order, order, depth);
    rounded = RoundedOperands::choose(call[math], {{inputs[0], form_.op}}, workload);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    const auto create = [&](DType dtype) {
      return graph.create(results.front().shape, dtype).as(Structure::hermitian);
    };
    const auto start = [&] { return inputs.size() == 2 ? load(graph, 1) : create(workload.dtype); };
    if (!rounded || rounded->sums_are_final()) {
      TiledMatrix x = operand(graph, 0);
      return {list_of(gram(graph, form_, std::move(x), start(), outlets[0]))};
    }
    TiledMatrix g = start();
    TiledMatrix x = operand(graph, 0);
    gram(graph, {form_.op, 1, 0}, std::move(x), create(workload.tile_dtype()),
         rounded->finish_into(graph, form_.alpha, form_.beta, g, outlets[0]));
    return {list_of(std::move(g))};
  }

  [[nodiscard]] long double expected_size(const PassContext& pass) const override {
    const long double largest = largest_entry(*inputs[0], pass);
    const long double added =
        form_.beta == 0 ? 0
                        : std::abs(form_.beta) * static_cast<long double>(largest_entry(*inputs[1], pass));
    return std::max(std::min(std::abs(form_.alpha), 1.0) * largest * largest, added);
  }

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix x = operand_to_verify(graph, 0);
    std::vector<Term> terms{{form_.alpha, {{&x, form_.op}, {&x, adjoint_of(form_.op)}}, true},
                            {-1, {found[0]}}};
    std::optional<TiledMatrix> added;
    if (form_.beta != 0) terms.push_back({form_.beta, {{&added.emplace(load(graph, 1))}}, true});
    return residual_of(graph, terms);
  }

 private:
  Herk form_;
};

}  // namespace

Declaration declare_gemm() {
  return {"gemm",
          2,
          "A B -o C",
          "alpha op(A) op(B) + beta C0",
          {math, option::op_a, op_b, alpha, add, beta},
          construct<Product>};
}

Declaration declare_gram() {
  return {"gram",
          1,
          "X -o G",
          "alpha X^H X + beta C0",
          {rows, option::center, option::standardize, math, alpha, add, beta, option::triangle},
          construct<Gram>};
}

}  // namespace outcore
