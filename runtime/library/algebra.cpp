#include "outcore/algebra.hpp"

#include "io/lazy/algebra.hpp"
#include "library/state.hpp"

namespace outcore {
namespace {

/// Gathers the operands of one step, and the doubts about how their files are read.
class Operands {
 public:
  SourcePtr operator()(const MatrixRef& matrix, std::string_view name = "the buffer") {
    const InputRef input = input_ref_of(matrix, name);
    if (const auto* const* open = std::get_if<const Matrix*>(&matrix.value)) note((*open)->state().doubts);
    if (input.source) return input.source;
    const Matrix opened = Matrix::open(input.name);
    note(opened.warnings());
    return opened.state().origin.source;
  }

  std::vector<std::string> doubts;

 private:
  void note(const std::vector<std::string>& more) {
    for (const std::string& doubt : more) {
      if (std::ranges::count(doubts, doubt) == 0) doubts.push_back(doubt);
    }
  }
};

template <class Build>
Matrix built_by(Build build) {
  Operands open;
  const SourcePtr source = at_boundary([&] { return build(open); });
  const SourceInfo& info = source->info();
  const MatrixSpec spec{info.shape, info.is_vector, info.dtype};
  return Matrix(std::make_unique<Matrix::State>(Matrix::State{spec, source, nullptr, open.doubts}));
}

Matrix applied(SourcePtr (*function)(const SourcePtr&), const MatrixRef& a) {
  return built_by([&](Operands& open) { return function(open(a)); });
}

Matrix combined(Operator op, const Matrix& a, const Matrix& b) {
  return built_by([&](Operands& open) { return lazy::combine(op, open(a), open(b)); });
}

/// Returns the number of the indices, and throws unless all of them exist.
Index count_of(Indices indices, Index extent, std::string_view what, const SourceInfo& a) {
  const auto [first, count, step] = indices;
  if (count == 0 || (!count && first == extent && step > 0)) return 0;
  const bool starts_inside = first >= 0 && first < extent && step != 0;
  const Index most = starts_inside ? (step > 0 ? extent - 1 - first : -first) / step + 1 : 0;
  if (!starts_inside || count.value_or(most) < 0 || count.value_or(most) > most) {
    fail(ErrorKind::input, "the slice does not fit: it takes {}{} from {} on in steps of {}, but {} is {}",
         count ? fmt::format("{} ", *count) : "", what, first, step, a.name, describe_shape(a));
  }
  return count.value_or(most);
}

SourcePtr sliced(const SourcePtr& a, Indices rows, Indices cols, bool is_vector) {
  const SourceInfo& info = a->info();
  const Shape shape{count_of(rows, info.shape.rows, "rows", info),
                    count_of(cols, info.shape.cols, "columns", info)};
  if (is_vector && shape.cols != 1)
    fail(ErrorKind::input, "a slice of the vector {} keeps its one column", info.name);
  const bool is_plain = info.name.find(' ') == std::string::npos;
  return lazy::view(a, {{rows.first, rows.step, 0}, {cols.first, 0, cols.step}}, shape, is_vector,
                    fmt::format("{}[...]", is_plain ? info.name : fmt::format("({})", info.name)));
}

Matrix kernel_of(const MatrixRef& x, const MatrixRef* y, const KernelOptions& options) {
  return built_by([&](Operands& open) {
    const SourcePtr lengths =
        options.lengthscale_vector ? open(*options.lengthscale_vector, "lengthscale") : nullptr;
    return lazy::kernel(open(x, "x"), y != nullptr ? open(*y, "y") : nullptr,
                        {{options.kind, options.derivative}, options.lengthscale, lengths});
  });
}

}  // namespace

Matrix as_matrix(const MatrixRef& a) {
  return built_by([&](Operands& open) { return open(a); });
}

Matrix filled(Scalar value, Index rows, std::optional<Index> cols, DType dtype) {
  if (rows < 0 || cols.value_or(0) < 0 || is_half(dtype))
    throw UsageError("a filled matrix needs sizes from 0 up, and one of the four types");
  return built_by([&](Operands& /*open*/) {
    return lazy::constant(value, {rows, cols.value_or(1)}, !cols, dtype);
  });
}

Matrix number(Scalar value) { return filled(value, 1, std::nullopt, DType::f32); }

Matrix slice(const MatrixRef& a, Indices rows, Indices cols) {
  return built_by([&](Operands& open) {
    const SourcePtr whole = open(a);
    return sliced(whole, rows, cols, whole->info().is_vector);
  });
}

Matrix row_of(const MatrixRef& a, Index row) {
  return built_by([&](Operands& open) {
    const SourcePtr part = sliced(open(a), {row, 1}, {}, false);
    return lazy::view(part, IndexMap::transposition(), {part->info().shape.cols, 1}, true, part->info().name);
  });
}

Matrix column_of(const MatrixRef& a, Index col) {
  return built_by([&](Operands& open) { return sliced(open(a), {}, {col, 1}, true); });
}

Matrix as_column(const MatrixRef& vector) {
  return built_by([&](Operands& open) {
    const SourcePtr whole = open(vector);
    const SourceInfo& info = whole->info();
    if (info.shape.cols != 1)
      fail(ErrorKind::input, "{} is {}, and no vector", info.name, describe_shape(info));
    return lazy::view(whole, {}, info.shape, false, info.name);
  });
}

Matrix transpose(const MatrixRef& a) { return applied(lazy::transpose, a); }

Matrix adjoint(const MatrixRef& a) { return transpose(conjugated(a)); }

Matrix conjugated(const MatrixRef& a) { return applied(lazy::conjugate, a); }

Matrix absolute(const MatrixRef& a) { return applied(lazy::absolute, a); }

Matrix diag(const MatrixRef& a) {
  return applied(
      [](const SourcePtr& given) {
        return (given->info().is_vector ? lazy::diagonal_matrix : lazy::diagonal_of)(given);
      },
      a);
}

Matrix kernel_matrix(const MatrixRef& x, const KernelOptions& options) {
  return kernel_of(x, nullptr, options);
}

Matrix kernel_matrix(const MatrixRef& x, const MatrixRef& y, const KernelOptions& options) {
  return kernel_of(x, &y, options);
}

Matrix operator+(const Matrix& a, const Matrix& b) { return combined(Operator::add, a, b); }
Matrix operator-(const Matrix& a, const Matrix& b) { return combined(Operator::subtract, a, b); }
Matrix operator*(const Matrix& a, const Matrix& b) { return combined(Operator::multiply, a, b); }
Matrix operator/(const Matrix& a, const Matrix& b) { return combined(Operator::divide, a, b); }

}  // namespace outcore
