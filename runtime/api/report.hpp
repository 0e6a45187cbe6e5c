#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace outcore {

/// What a job did; after a dry run, what it would do.
struct Report {
  std::string command;
  DType dtype = DType::f64;
  Shape shape;  ///< of the first input
  double flops = 0;

  Resources resources;
  std::filesystem::path scratch_directory;
  Plan plan;
  Tally tally;
  bool dry_run = false;

  struct Seconds {
    double total = 0;
    double setup = 0;
    double compute = 0;
    double verify = 0;
  } seconds;

  std::optional<double> logdet;
  std::optional<double> jitter;
  std::optional<double> residual;
};

/// The report in the form that docs/cli.md describes.
std::string to_json(const Report& report);

}  // namespace outcore
