#pragma once

#include <optional>
#include <string>

#include "io/input.hpp"
#include "kernels/tile/conversion.hpp"

// How large an input's entries are. A function that takes an Allowance may pass over the whole input, and is
// collective.
namespace outcore {

/// The exponent of the largest real or imaginary part in each row of op(input), or exponent_of_zero. The
/// input counts as scaled by `so_far`.
Scales::Exponents row_exponents(const Input& input, Op op, const PassContext& pass,
                                const Scales& so_far = {});

/// The exponent of each column's 2-norm, rounded, or exponent_of_zero.
Scales::Exponents column_norm_exponents(const Input& input, const PassContext& pass);

/// The largest real or imaginary part in the input.
double largest_entry(const Input& input, const PassContext& pass);

/// The magnitude of the first entries in the first column that are not zero, as a cheap guess at the scale of
/// a square input. It does not depend on how the input is stored, and is 0 if there is no such entry.
double leading_magnitude(const Input& input);

/// Says which row or column loses its digits or vanishes, if an input in double precision is read in single.
/// Single entries that underflow beside larger ones do no harm. Rows count unless the input is tall, and
/// columns unless it is wide.
std::optional<std::string> find_underflow(const Input& input, const PassContext& pass);

/// The source with column j multiplied by 2^exponents[j].
std::shared_ptr<const Source> with_scaled_columns(std::shared_ptr<const Source> source,
                                                  Scales::Exponents exponents);

}  // namespace outcore
