#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outcore/types.hpp"

namespace outcore {

/// What a call did, or what it would do if it was only planned. The fields are those of the JSON report.
struct Report {
  Index tile = 0;
  double flops = 0;
  struct Seconds {
    double total = 0;
    double setup = 0;
    double compute = 0;
  } seconds;
  struct Traffic {
    Bytes to_gpu = 0;
    Bytes from_gpu = 0;
    Bytes disk_read = 0;
    Bytes disk_written = 0;
    Bytes sent = 0;  ///< from rank to rank
  } bytes;
  struct Peak {
    Bytes gpu = 0;
    Bytes host = 0;
    Bytes scratch = 0;
  } peak;
  struct Tasks {
    Index cpu = 0;
    Index gpu = 0;
  } tasks;

  bool resumed = false;
  std::optional<double> logdet;
  std::optional<Scalar> sign;  ///< of the determinant
  std::optional<double> rcond;
  std::optional<double> jitter;
  std::optional<Index> rank;
  std::optional<Index> iterations;  ///< of a refined solve
  bool fallback = false;            ///< it did not converge, and the system was solved without
  std::optional<double> residual;
  std::optional<double> orthogonality;

  std::vector<std::string> notes;  ///< what the command line would have printed as notes
  /// Reasons to distrust the result, such as a matrix that is singular to working precision.
  std::vector<std::string> warnings;
  std::string json;
  std::vector<std::string> input_warnings;  ///< those of the warnings that doubt how an input was read
  std::optional<double> growth;             ///< This is how much the entries grew in an LU factorization.
};

}  // namespace outcore
