#include "io/lazy/algebra.hpp"

#include "kernels/tile/scalar.hpp"

namespace outcore::lazy {
namespace {

using Operand = Expression::Operand;

SourcePtr make(Expression::Node node, SourceInfo info) {
  return std::make_shared<const Expression>(std::move(node), std::move(info));
}

/// Describes a matrix that has a's shape, type and structure.
SourceInfo like(const SourceInfo& a, std::string name) {
  return {.name = std::move(name),
          .shape = a.shape,
          .is_vector = a.is_vector,
          .dtype = a.dtype,
          .is_hermitian = a.is_hermitian};
}

/// Puts a name of several words in brackets.
std::string as_factor(const SourceInfo& a) {
  return a.name.find(' ') == std::string::npos ? a.name : fmt::format("({})", a.name);
}

/// An index that has only one value does not advance, so that such a view can be broadcast.
IndexMap held_still(IndexMap map, Shape shape) {
  for (IndexMap::Axis* const axis : {&map.row, &map.col}) {
    if (shape.rows == 1) axis->down = 0;
    if (shape.cols == 1) axis->across = 0;
  }
  return map;
}

void require_real_points(const SourceInfo& points) {
  if (is_complex(points.dtype))
    fail(ErrorKind::input, "a kernel takes real numbers, and {} is complex", points.name);
}

}  // namespace

SourcePtr constant(Scalar value, Shape shape, bool is_vector, DType dtype) {
  if (!is_finite(value))
    fail(ErrorKind::input, "a number in an expression must be finite, and is NaN or Inf");
  const bool is_real = value.imag() == 0;
  return make({.number = value}, {.name = is_real ? fmt::format("{}", value.real())
                                                  : fmt::format("({}{:+}j)", value.real(), value.imag()),
                                  .shape = shape,
                                  .is_vector = is_vector,
                                  .dtype = is_real ? dtype : promote(dtype, DType::c64),
                                  .is_hermitian = is_real && shape.rows == shape.cols,
                                  .is_finite = std::abs(value) <= std::numeric_limits<float>::max()});
}

SourcePtr scalar(Scalar value) { return constant(value, {1, 1}, true, DType::f32); }

SourcePtr identity(Index order, DType dtype) {
  return renamed(diagonal_matrix(constant(1, {order, 1}, true, dtype)), "the identity");
}

SourcePtr view(const SourcePtr& a, IndexMap map, Shape shape, bool is_vector, std::string name) {
  const bool is_principal = map.row == IndexMap::Axis{map.col.first, map.col.across, map.col.down} &&
                            shape.rows == shape.cols && !is_vector;
  return make({Operator::array, {{a, held_still(map, shape)}}},
              {.name = std::move(name),
               .shape = shape,
               .is_vector = is_vector,
               .dtype = a->info().dtype,
               .is_hermitian = a->info().is_hermitian && is_principal,
               .is_finite = a->info().is_finite});
}

SourcePtr renamed(const SourcePtr& a, std::string name) {
  return view(a, {}, a->info().shape, a->info().is_vector, std::move(name));
}

SourcePtr transpose(const SourcePtr& a) {
  const SourceInfo& info = a->info();
  if (info.is_vector) return a;
  return view(a, IndexMap::transposition(), apply(Op::transpose, info.shape), false, as_factor(info) + ".T");
}

SourcePtr conjugate(const SourcePtr& a) {
  if (!is_complex(a->info().dtype)) return a;
  return make({Operator::conjugate, {{a}}}, like(a->info(), "conj(" + a->info().name + ")"));
}

SourcePtr absolute(const SourcePtr& a) {
  SourceInfo info = like(a->info(), "abs(" + a->info().name + ")");
  info.dtype = real_type_of(info.dtype);
  return make({Operator::absolute, {{a}}}, std::move(info));
}

SourcePtr diagonal_of(const SourcePtr& a) {
  const SourceInfo& info = a->info();
  if (info.is_vector)
    fail(ErrorKind::input, "only a matrix has a diagonal, and {} is {}", info.name, describe_shape(info));
  return view(a, {{0, 1, 0}, {0, 1, 0}}, {std::min(info.shape.rows, info.shape.cols), 1}, true,
              "diag(" + info.name + ")");
}

SourcePtr diagonal_matrix(const SourcePtr& vector) {
  const SourceInfo& info = vector->info();
  if (info.shape.cols != 1)
    fail(ErrorKind::input, "a diagonal matrix is made of a vector, and {} is {}", info.name,
         describe_shape(info));
  return make({Operator::on_diagonal, {{vector, {{0, 1, 0}, {}}}, {scalar(0), {{}, {}}}}},
              {.name = "diag(" + info.name + ")",
               .shape = {info.shape.rows, info.shape.rows},
               .dtype = info.dtype,
               .is_hermitian = !is_complex(info.dtype),
               .is_finite = info.is_finite});
}

SourcePtr from_lower_triangle(const SourcePtr& a) {
  SourceInfo info = like(a->info(), a->info().name);
  info.is_hermitian = true;
  SourcePtr mirrored = make({Operator::on_or_below, {{a}, {conjugate(a), IndexMap::transposition()}}}, info);
  if (!is_complex(info.dtype)) return mirrored;
  const SourcePtr half = combine(Operator::multiply, a, scalar(0.5));
  return make({Operator::on_diagonal, {{combine(Operator::add, half, conjugate(half))}, {mirrored}}}, info);
}

SourcePtr combine(Operator op, const SourcePtr& a, const SourcePtr& b) {
  const SourceInfo& left = a->info();
  const SourceInfo& right = b->info();
  const bool is_vector = left.is_vector && right.is_vector;
  const auto turn = [&](const SourceInfo& part) {
    return part.is_vector && !is_vector ? Op::transpose : Op::none;
  };
  const Shape first = apply(turn(left), left.shape);
  const Shape second = apply(turn(right), right.shape);
  const Shape shape{first.rows == 1 ? second.rows : first.rows, first.cols == 1 ? second.cols : first.cols};
  const char sign = "+-*/"[static_cast<int>(op) - static_cast<int>(Operator::add)];
  if ((second.rows != shape.rows && second.rows != 1) || (second.cols != shape.cols && second.cols != 1)) {
    fail(ErrorKind::input, "the shapes do not match for {}: {} is {}, and {} is {}{}", sign, left.name,
         describe_shape(left), right.name, describe_shape(right),
         left.is_vector != right.is_vector ? ". Beside a matrix, a vector is a row" : "");
  }
  const auto operand = [&](const SourcePtr& part) {
    const Op turned = turn(part->info());
    return Operand{part, held_still(turned == Op::none ? IndexMap{} : IndexMap::transposition(),
                                    apply(turned, part->info().shape))};
  };
  const auto stays_hermitian = [&](const SourceInfo& part) {
    return part.shape == Shape{1, 1} ? !is_complex(part.dtype) : part.is_hermitian && part.shape == shape;
  };
  const bool is_sum = op == Operator::add || op == Operator::subtract;
  return make({op, {operand(a), operand(b)}},
              {.name = fmt::format("{} {} {}", is_sum ? left.name : as_factor(left), sign,
                                   op == Operator::add ? right.name : as_factor(right)),
               .shape = shape,
               .is_vector = is_vector,
               .dtype = promote(left.dtype, right.dtype),
               .is_hermitian = !is_vector && shape.rows == shape.cols && stays_hermitian(left) &&
                               stays_hermitian(right)});
}

SourcePtr kernel(const SourcePtr& x, const SourcePtr& y, const KernelForm& form) {
  const SourceInfo& rows = x->info();
  const SourceInfo& cols = (y ? y : x)->info();
  require_real_points(rows);
  require_real_points(cols);
  const Index dimensions = rows.shape.cols;
  if (cols.shape.cols != dimensions) {
    fail(ErrorKind::input, "the shapes do not match: each row is a point, but {} is {} and {} is {}",
         rows.name, describe_shape(rows), cols.name, describe_shape(cols));
  }
  if (!(form.length_scale >= std::numeric_limits<double>::min() && std::isfinite(form.length_scale)))
    fail(ErrorKind::usage, OPTION("lengthscale") " must be positive and finite, and {} is not",
         form.length_scale);
  Expression::Node node{Operator::radial, {{x}, {y ? y : x}}, form.length_scale, form.function};
  if (const SourcePtr& lengths = form.length_scales) {
    const SourceInfo& info = lengths->info();
    require_real_points(info);
    const Index count = info.shape.rows * info.shape.cols;
    if (std::min(info.shape.rows, info.shape.cols) > 1 || (count != dimensions && count != 1)) {
      fail(ErrorKind::input,
           "the shapes do not match: the points of {} have {} coordinates, but " OPTION(
               "lengthscale") " is {}",
           rows.name, dimensions, describe_shape(info));
    }
    const IndexMap column{{0, info.shape.rows > 1 ? 1 : 0, 0}, {0, info.shape.cols > 1 ? 1 : 0, 0}};
    node.operands.push_back({view(lengths, column, {dimensions, 1}, true, info.name)});
  }
  return make(std::move(node),
              {.name = y ? fmt::format("kernel({}, {})", rows.name, cols.name) : "kernel(" + rows.name + ")",
               .shape = {rows.shape.rows, cols.shape.rows},
               .dtype = promote(rows.dtype, cols.dtype),
               .is_hermitian = !y || y == x,
               .is_finite = true});
}

}  // namespace outcore::lazy
