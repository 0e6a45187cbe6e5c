#include "algebra.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>

#include "outcore/algebra.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace outcore::python {

void bind_algebra(nb::module_& module) {
  using Triple = std::array<Index, 3>;
  using Unary = Matrix (*)(const MatrixRef&);
  using Binary = Matrix (*)(const Matrix&, const Matrix&);
  for (const auto& [name, function] : std::initializer_list<std::pair<const char*, Binary>>{
           {"add", operator+}, {"subtract", operator-}, {"multiply", operator*}, {"divide", operator/}}) {
    module.def(name, function);
  }
  for (const auto& [name, function] :
       std::initializer_list<std::pair<const char*, Unary>>{{"transpose", transpose},
                                                            {"conjugated", conjugated},
                                                            {"absolute", absolute},
                                                            {"diag", diag},
                                                            {"as_column", as_column}}) {
    module.def(name, [apply = function](const Matrix& a) { return apply(a); });
  }
  module.def("filled", [](Scalar value, Index rows, int dtype) {
    return filled(value, rows, std::nullopt, static_cast<DType>(dtype));
  });
  module.def("slice", [](const Matrix& a, Triple rows, Triple cols) {
    return slice(a, {rows[0], rows[1], rows[2]}, {cols[0], cols[1], cols[2]});
  });
  module.def("column_of", [](const Matrix& a, Index col) { return column_of(a, col); });
  module.def(
      "kernel",
      [](const Matrix& x, const Matrix* y, int kind, double length, const Matrix* lengths, bool derivative) {
        KernelOptions options{
            .kind = static_cast<KernelKind>(kind), .lengthscale = length, .derivative = derivative};
        if (lengths != nullptr) options.lengthscale_vector = *lengths;
        return y != nullptr ? kernel_matrix(x, *y, options) : kernel_matrix(x, options);
      },
      "x"_a, "y"_a.none(), "kind"_a, "length"_a, "lengths"_a.none(), "derivative"_a);
}

}  // namespace outcore::python
