#pragma once

#include "checkpoint/schedule.hpp"

#include "job/options.hpp"
#include "linalg/common/figures.hpp"
#include "outcore/report.hpp"
#include "plan/plan.hpp"

namespace outcore {

/// Describes what a job did, or after a dry run what it would do.
struct RunRecord : Figures {
  std::string command;
  DType dtype = DType::f64;
  Shape shape;  ///< This is the first input's.
  double flops = 0;

  Resources resources;
  std::filesystem::path scratch_directory;
  Plan plan;
  Tally tally;  ///< This is the total over all ranks.
  std::vector<Tally> rank_tallies;
  Bytes staged = 0;  ///< Copies of files and held matrices take this much scratch beside the tiles.
  bool dry_run = false;
  bool resumed = false;
  bool asks_for_emulation = false;
  std::optional<SaveCounts> checkpoints;

  Report::Seconds seconds;
  double verify_seconds = 0;

  struct Stage {
    std::string_view name;
    double seconds = 0;
  };
  std::vector<Stage> stages;  ///< They are in order of their start, and add up to about seconds.compute.

  std::optional<double> jitter;
  std::optional<Index> iterations;
  bool fallback = false;
  std::optional<Method> method;
  Index passes = 0;
  bool certified = false;
  std::optional<double> certified_within;
  std::optional<Index> count;    ///< This many values were found, if the data decides that.
  std::vector<double> spectrum;  ///< These are the eigenvalues or singular values, if there are few.
  std::optional<double> residual;
  double residual_limit = 0;
  std::optional<double> orthogonality;

  struct Result {
    MatrixSpec spec;
    std::optional<std::filesystem::path> file;
    std::shared_ptr<const Source> source;  ///< This reads the result, if it is held or in a buffer.
  };
  std::vector<Result> results;  ///< The main result comes first.

  std::vector<std::string> warnings;        ///< These are reasons to distrust the result.
  std::vector<std::string> input_warnings;  ///< These are doubts about how the inputs were read.

  void set_tallies(std::vector<Tally> of_ranks) {
    tally = Tally::total_of(of_ranks);
    rank_tallies = std::move(of_ranks);
  }

  /// Returns the determinant's sign, which is 0 or of modulus 1.
  [[nodiscard]] Scalar sign() const;
  /// Returns the share of the flops that ran on integer tensor cores, if the job allowed that.
  [[nodiscard]] std::optional<double> emulated() const {
    return asks_for_emulation ? std::optional(tally.emulated_flops / std::max(tally.flops, 1.0))
                              : std::nullopt;
  }
  [[nodiscard]] Bytes peak_scratch() const { return tally.scratch_extent + staged; }
};

/// The report in the form that docs/reference/cli.md describes.
std::string to_json(const RunRecord& record, Spelling spelling);

}  // namespace outcore
