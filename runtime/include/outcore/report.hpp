#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outcore/types.hpp"

namespace outcore {

/// Describes what a call did, or would do if it was only planned. The fields are those of the JSON report.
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
    Bytes sent = 0;  ///< The ranks sent this much to each other.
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
  std::optional<Scalar> sign;  ///< This is the determinant's sign.
  std::optional<double> rcond;
  std::optional<double> jitter;
  std::optional<Index> rank;
  std::optional<Index> iterations;  ///< Refinement took this many.
  bool fallback = false;            ///< Refinement did not converge, and the system was solved without it.
  std::optional<double> residual;
  std::optional<double> orthogonality;

  std::vector<std::string> notes;  ///< The command line would have printed these as notes.
  /// Reasons to distrust the result, such as a matrix that is singular to working precision.
  std::vector<std::string> warnings;
  std::string json;
  std::vector<std::string> input_warnings;  ///< These are the warnings that doubt how an input was read.
  std::optional<double> growth;             ///< This is how much the entries grew in an LU factorization.
  std::optional<Method> method;             ///< This one found the eigenvalues or singular values.
  Index passes = 0;                         ///< The Krylov method made this many over the matrix.
  bool certified = false;                   ///< It has been proved that no eigenvalue was missed.
  std::optional<double> emulated;           ///< This share of the flops ran on integer tensor cores.
};

}  // namespace outcore
