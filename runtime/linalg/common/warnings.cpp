#include "linalg/common/operation.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/tile/largest.hpp"

namespace outcore {
namespace {

/// From this relative error on, no digit can be relied on.
constexpr double total_loss = 0.25;

/// The rcond is in the Frobenius norm, and so is up to n times too small. The other two figures do not
/// depend on n. A run that resumes a checkpoint without them has only the rcond to go by.
bool has_lost_all_digits(const Figures& found, double epsilon) {
  if (!(found.trial_error.value_or(0) < total_loss)) return true;
  return found.rcond.value_or(1) < epsilon && !(found.condition.value_or(INFINITY) * epsilon < total_loss);
}

/// Warns of pivot growth, or else of a matrix that is singular to working precision.
std::optional<std::string> doubt_accuracy(const Figures& found, const Operation& operation) {
  const DType dtype = operation.workload.dtype;
  // Random matrices grow by about √n, and Hadamard matrices by n.
  const double harmless = std::max(4.0 * static_cast<double>(operation.inputs[0]->info().shape.rows), 1000.0);
  if (const double growth = found.growth.value_or(1); growth > harmless) {
    return fmt::format(
        "the entries grew by a factor of {:.2g} in the LU factorization, so the result may have lost about "
        "{:.0f} digits to that alone. qr, lstsq and pinv have no such growth",
        growth, std::min(std::log10(growth), -std::log10(epsilon_of(dtype))));
  }
  if (!operation.needs_conditioning || !has_lost_all_digits(found, epsilon_of(dtype))) return std::nullopt;
  return fmt::format(
      "the matrix is singular to working precision, or badly scaled: its reciprocal condition number is "
      "about {:.1g}, so the result may have no correct digit. {}lstsq and pinv give the minimum-norm answer",
      found.condition ? 1 / *found.condition : found.rcond.value_or(0),
      is_double_precision(dtype)
          ? "If it is singular, "
          : fmt::format("Compute with " OPTION("dtype=") "{}; if it is singular there too, ",
                        name_of(promote(dtype, DType::f64))));
}

}  // namespace

std::vector<std::string> Operation::warnings(const Figures& found, bool has_digits,
                                             const PassContext& pass) const {
  std::vector<std::string> all = underflows;
  if (doubt) all.push_back(*doubt);
  if (auto text = doubt_accuracy(found, *this)) all.push_back(*text);
  if (has_digits || !all.empty()) return all;
  const DType dtype = workload.dtype;
  const long double size = expected_size(pass);
  if (size == 0 || size * epsilon_of(dtype) >= least_normal_of(dtype)) return all;
  return {fmt::format("the result underflows {}, so its entries have lost digits or become zero. {}",
                      name_of(dtype), rescale_or_widen(dtype))};
}

std::string rescale_or_widen(DType dtype) {
  if (is_double_precision(dtype)) return "Scale the input";
  return fmt::format("Scale the input, or compute with " OPTION("dtype=") "{}",
                     name_of(promote(dtype, DType::f64)));
}

}  // namespace outcore
