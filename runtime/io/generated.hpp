#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/source.hpp"

namespace outcore {

/// gen:KIND:N[xM][:SEED]. Each entry is a function of (seed, row, column) alone.
std::shared_ptr<const Source> open_generated(const std::string& name, DType dtype = DType::f64);

/// The Matérn 3/2 kernel, of length scale 0.7, of points uniform in the unit cube of 8 dimensions, plus 10⁻³
/// I. Unlike gen:spd it is far from diagonally dominant, so its factorization shows the arithmetic's
/// precision.
std::shared_ptr<const Source> generate_kernel(SourceInfo info, std::uint64_t seed);

/// Returns a vector of the given numbers.
SourcePtr listed_vector(std::string name, std::vector<double> entries);

}  // namespace outcore
