#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/input.hpp"
#include "kernels/moves.hpp"
#include "outcore/file_options.hpp"

namespace outcore {

/// What a run may use. Whatever is unset comes from the machine.
struct Limits {
  std::optional<Bytes> gpu_memory;  ///< on each GPU
  std::optional<Bytes> host_memory;
  std::optional<std::filesystem::path> scratch;
  std::optional<int> gpus;
  std::optional<int> cpus;
  std::optional<Index> tile;
};

enum class Assume { general, spd, cholesky };

/// One command with its options, as any front end describes it. docs/cli.md has their meanings.
struct Job {
  std::string command;
  std::vector<std::string> inputs;
  std::optional<std::filesystem::path> output;
  std::optional<DType> dtype;
  Limits limits;
  FileOptions files;
  bool verify = false;
  bool dry_run = false;
  std::optional<Triangle> triangle;

  // cholesky, inverse, solve
  Assume assume = Assume::general;
  double jitter = 0;
  double jitter_relative = 0;
  bool upper = false;
  bool diagonal = false;

  // gemm
  Op op_a = Op::none;
  Op op_b = Op::none;
  Scalar alpha = 1;
  std::optional<Scalar> beta;
  std::optional<std::string> add;

  // gram
  bool rows = false;

  // eigh
  std::optional<std::filesystem::path> vectors;
  bool with_vectors = false;
  std::optional<Index> largest;
  std::optional<Index> smallest;
  std::optional<Range> index;
  std::optional<std::string> metric;

  // power
  std::optional<double> exponent;
  std::optional<double> rcond;
};

}  // namespace outcore
