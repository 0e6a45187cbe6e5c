#pragma once

#include <optional>
#include <string>

#include "api/operation.hpp"

// The reasons to distrust a result that has been computed without an error. docs/accuracy.md has the rules.
namespace outcore {

/// The values of a Conditioning.
struct Accuracy {
  std::optional<double> rcond;
  std::optional<double> condition;
  std::optional<double> trial_error;
  std::optional<double> growth;
};

/// Warns of pivot growth, or else of a matrix that is singular to working precision.
std::optional<std::string> doubt_accuracy(const Accuracy& found, const Operation& operation);

/// For a main result that is zero or subnormal throughout: warns unless it is truly zero. Collective.
std::optional<std::string> doubt_tiny_result(const Operation& operation, const Allowance& allowance);

/// The job that finds the rank of the first input once its columns have equal norms. There is none if they
/// nearly have already, or if no default cutoff decides the operation's rank. Collective.
std::optional<Job> job_for_scaled_rank(const Job& job, const Operation& operation,
                                       const Allowance& allowance);

/// Warns if the default cutoff has dropped a direction that the matrix with scaled columns has.
std::optional<std::string> doubt_rank(double rank, double scaled_rank, const Operation& operation);

/// Names a variable of the environment that changes a GPU's arithmetic in that type.
std::optional<std::string> remark_on_gpu_environment(DType dtype);

/// The advice that ends a message about a type's range.
std::string rescale_or_widen(DType dtype);

}  // namespace outcore
