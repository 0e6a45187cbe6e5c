#pragma once

#include "io/lazy/expression.hpp"

// These functions build expressions. They read no entry, and throw if the shapes do not fit.

namespace outcore::lazy {

SourcePtr constant(Scalar value, Shape shape, bool is_vector = false, DType dtype = DType::f64);
/// A number that broadcasts to any shape, and leaves the precision to the other operand.
SourcePtr scalar(Scalar value);
SourcePtr identity(Index order, DType dtype);

/// Entry (i, j) of the view is the one that `map` names, which must exist.
SourcePtr view(const SourcePtr& a, IndexMap map, Shape shape, bool is_vector, std::string name);
/// A vector stays as it is, as in NumPy.
SourcePtr transpose(const SourcePtr& a);
SourcePtr conjugate(const SourcePtr& a);
SourcePtr absolute(const SourcePtr& a);
/// Returns the main diagonal as a vector.
SourcePtr diagonal_of(const SourcePtr& a);
SourcePtr diagonal_matrix(const SourcePtr& vector);
/// Returns the Hermitian matrix that the lower triangle of a square one stands for.
SourcePtr from_lower_triangle(const SourcePtr& a);

/// Adds, subtracts, multiplies or divides entry by entry, with NumPy's broadcasting: beside a matrix, a
/// vector is a row.
SourcePtr combine(Operator op, const SourcePtr& a, const SourcePtr& b);

/// Returns the same matrix under another name, for messages.
SourcePtr renamed(const SourcePtr& a, std::string name);

struct KernelForm {
  RadialFunction function;
  double length_scale = 1;
  SourcePtr length_scales;  ///< This vector, with an entry for each coordinate, takes that number's place.
};

/// Entry (i, j) is the function of the distance from row i of x to row j of y. A null y stands for x.
SourcePtr kernel(const SourcePtr& x, const SourcePtr& y, const KernelForm& form);

/// Subtracts each column's mean, and with `scales` divides by its deviation. A constant column becomes zero.
/// The result's prepare() passes over the matrix once.
SourcePtr centered(const SourcePtr& a, bool scales);

}  // namespace outcore::lazy
