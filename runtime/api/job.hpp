#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/input.hpp"
#include "outcore/file_options.hpp"
#include "outcore/limits.hpp"

namespace outcore {

/// An input: a name for open_source(), or a source that is open already.
struct Origin {
  template <std::convertible_to<std::string> Text>
  Origin(const Text& text) : name(std::string(text)) {}
  Origin(std::shared_ptr<const Source> open) : name(open->info().name), source(std::move(open)) {}

  std::string name;
  std::shared_ptr<const Source> source;
};

/// Where a result goes: any number of places, or none.
struct Destination {
  Destination() = default;
  template <std::convertible_to<std::filesystem::path> Path>
  Destination(const Path& path) : file(path) {}

  explicit operator bool() const { return file || buffer || held_as; }

  std::optional<std::filesystem::path> file;
  std::function<std::shared_ptr<Sink>(const MatrixSpec&)> buffer;  ///< the caller's memory
  std::optional<std::string> held_as;  ///< it stays, under this name, for later jobs
};

/// One command with its options, as any front end describes it. docs/cli.md has their meanings.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are grouped by command
struct Job {
  std::string command;
  std::vector<Origin> inputs;
  Destination output;
  std::optional<DType> dtype;
  Limits limits;
  FileOptions files;
  bool verify = false;
  bool dry_run = false;
  std::optional<int> ranks;  ///< that a dry run plans for, each with the limits as they are given
  std::optional<std::filesystem::path> checkpoint;
  std::optional<double> checkpoint_every;
  bool keeps_checkpoint = false;  ///< after success too, until the caller removes it
  bool overwrite = false;  ///< a result's buffer may share memory with an input, though its address differs
  std::optional<Triangle> triangle;

  // cholesky, inverse, solve
  Assume assume = Assume::general;
  double jitter = 0;
  double jitter_relative = 0;
  bool upper = false;
  bool diagonal = false;
  bool refine = false;
  bool is_fallback = false;  ///< it stands in for a refined solve that has failed

  // gemm
  Op op_a = Op::none;
  Op op_b = Op::none;
  Scalar alpha = 1;
  std::optional<Scalar> beta;
  std::optional<Origin> add;
  Math math = Math::strict;  ///< gram's too

  // gram
  bool rows = false;

  // eigh; with_vectors and largest for svd too
  Destination vectors;
  bool with_vectors = false;
  std::optional<Index> largest;
  std::optional<Index> smallest;
  std::optional<Range> index;
  std::optional<Origin> metric;

  // lu, qr, svd, lstsq
  Destination permutation;
  bool allow_singular = false;
  Destination q;
  Destination u;
  Destination vh;
  Destination residuals;
  Destination singular_values;

  // power; rcond for lstsq and pinv too
  std::optional<double> exponent;
  std::optional<double> rcond;
};

}  // namespace outcore
