#include "api/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/magnitudes.hpp"
#include "kernels/cuda/environment.hpp"
#include "kernels/largest.hpp"

namespace outcore {
namespace {

/// A relative error from which on no digit can be relied on.
constexpr double total_loss = 0.25;

/// The rcond is in the Frobenius norm, and so is up to n times too small. The other two figures do not
/// depend on n. A run that resumes a checkpoint without them has only the rcond to go by.
bool has_lost_all_digits(const Accuracy& found, double epsilon) {
  if (!(found.trial_error.value_or(0) < total_loss)) return true;
  return found.rcond.value_or(1) < epsilon && !(found.condition.value_or(INFINITY) * epsilon < total_loss);
}

}  // namespace

std::optional<std::string> doubt_accuracy(const Accuracy& found, const Operation& operation) {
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
      "about "
      "{:.1g}, so the result may have no correct digit. {}lstsq and pinv give the minimum-norm answer",
      found.condition ? 1 / *found.condition : found.rcond.value_or(0),
      is_double_precision(dtype) ? "If it is singular, "
                                 : fmt::format("Compute with --dtype {}; if it is singular there too, ",
                                               name_of(promote(dtype, DType::f64))));
}

std::optional<std::string> doubt_tiny_result(const Operation& operation, const Allowance& allowance) {
  const DType dtype = operation.workload.dtype;
  const long double size = operation.expected_size(allowance);
  if (size == 0 || size * epsilon_of(dtype) >= least_normal_of(dtype)) return std::nullopt;
  return fmt::format("the result underflows {}, so its entries have lost digits or become zero. {}",
                     name_of(dtype), rescale_or_widen(dtype));
}

std::optional<Job> job_for_scaled_rank(const Job& job, const Operation& operation,
                                       const Allowance& allowance) {
  if (!operation.default_cutoff) return std::nullopt;
  const Input& a = *operation.inputs[0];
  Scales::Exponents exponents = column_norm_exponents(a, allowance);
  int least = -exponent_of_zero;
  int most = exponent_of_zero;
  for (std::int16_t& exponent : exponents) {
    if (exponent != exponent_of_zero) {
      least = std::min<int>(least, exponent);
      most = std::max<int>(most, exponent);
    }
    exponent = static_cast<std::int16_t>(exponent == exponent_of_zero ? 0 : -exponent);
  }
  if (most - least < 3) return std::nullopt;

  // The rounding of our QR does not grow with the rows, so this cutoff need not either.
  const DType dtype = operation.workload.dtype;
  const double rounding =
      (256 + 2 * std::sqrt(std::min(a.info().shape.rows, a.info().shape.cols))) * epsilon_of(dtype);
  return Job{.command = "svd",
             .inputs = {with_scaled_columns(a.source(), std::move(exponents))},
             .dtype = dtype,
             .limits = job.limits,
             .rcond = std::min(*operation.default_cutoff, rounding)};
}

std::optional<std::string> doubt_rank(double rank, double scaled_rank, const Operation& operation) {
  if (scaled_rank <= rank) return std::nullopt;
  const SourceInfo& a = operation.inputs[0]->info();
  const DType dtype = operation.workload.dtype;
  const bool is_full = scaled_rank == static_cast<double>(std::min(a.shape.rows, a.shape.cols));
  return fmt::format(
      "the default cutoff gives {} the rank {:.0f}, but with its columns scaled to equal norms it has the "
      "rank "
      "{:.0f}, so the result leaves out a direction that the data has. {}",
      a.name, rank, scaled_rank,
      is_full ? "Pass --rcond 0 to keep every direction, or scale the columns"
              : fmt::format("Scale the columns{}", is_double_precision(dtype)
                                                       ? ""
                                                       : fmt::format(", or compute with --dtype {}",
                                                                     name_of(promote(dtype, DType::f64)))));
}

std::optional<std::string> remark_on_gpu_environment(DType dtype) {
  if (!is_double_precision(dtype) && cuda::environment_forces_tf32()) {
    return "NVIDIA_TF32_OVERRIDE asks NVIDIA's libraries to round single precision to TF32. Outcore "
           "overrules "
           "it in cuBLAS, and uses TF32 only where an option asks for it";
  }
  if (const char* const variable = cuda::emulating_variable(is_double_precision(dtype))) {
    return fmt::format(
        "{} makes cuBLAS emulate this precision, which changes the rounding and the speed, and takes GPU "
        "memory beside the budget: unset the variable to prevent that",
        variable);
  }
  return std::nullopt;
}

std::string rescale_or_widen(DType dtype) {
  if (is_double_precision(dtype)) return "Scale the input";
  return fmt::format("Scale the input, or compute with --dtype {}", name_of(promote(dtype, DType::f64)));
}

}  // namespace outcore
