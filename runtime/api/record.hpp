#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/schedule.hpp"
#include "io/source.hpp"
#include "plan/plan.hpp"

namespace outcore {

/// What a job did; after a dry run, what it would do.
struct Record {
  std::string command;
  DType dtype = DType::f64;
  Shape shape;  ///< of the first input
  double flops = 0;

  Resources resources;
  std::filesystem::path scratch_directory;
  Plan plan;
  Tally tally;  ///< over all ranks
  std::vector<Tally> rank_tallies;
  Bytes staged = 0;  ///< in scratch besides the tiles: copies of files, and held matrices
  bool dry_run = false;
  bool resumed = false;
  std::optional<SaveCounts> checkpoints;

  struct Seconds {
    double total = 0;
    double setup = 0;
    double compute = 0;
    double verify = 0;
  } seconds;

  struct Stage {
    std::string_view name;
    double seconds = 0;
  };
  std::vector<Stage> stages;  ///< in the order in which they began; they add up to about seconds.compute

  std::optional<double> logdet;
  std::optional<double> angle;  ///< arg det
  std::optional<double> rank;
  std::optional<double> rcond;
  std::optional<double> growth;  ///< This is the most that the entries of a column grow from A to U.
  std::optional<double> jitter;
  std::optional<Index> iterations;
  bool fallback = false;
  std::optional<double> residual;
  double residual_limit = 0;
  std::optional<double> orthogonality;

  struct Result {
    MatrixSpec spec;
    std::optional<std::filesystem::path> file;
    std::shared_ptr<const Source> source;  ///< where it is held, or in a buffer
  };
  std::vector<Result> results;  ///< the main one first

  std::vector<std::string> warnings;        ///< reasons to distrust the result
  std::vector<std::string> input_warnings;  ///< doubts about how the inputs were read

  void set_tallies(std::vector<Tally> of_ranks) {
    tally = Tally::total_of(of_ranks);
    rank_tallies = std::move(of_ranks);
  }

  /// Of the determinant: 0, or of modulus 1.
  [[nodiscard]] Scalar sign() const;
  [[nodiscard]] Bytes peak_scratch() const { return tally.scratch_extent + staged; }
};

/// The report in the form that docs/cli.md describes.
std::string to_json(const Record& report);

}  // namespace outcore
