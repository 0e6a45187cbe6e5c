#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/input.hpp"
#include "kernels/device.hpp"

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
  bool verify = false;
  bool dry_run = false;

  // cholesky, inverse, solve
  Assume assume = Assume::general;
  std::optional<Triangle> triangle;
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
};

}  // namespace outcore
