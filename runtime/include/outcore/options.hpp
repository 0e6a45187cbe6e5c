#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "outcore/limits.hpp"
#include "outcore/matrix.hpp"

// Each field means what the command line's option of that name does.

namespace outcore {

struct Progress {
  double fraction = 0;  ///< of the computation; or while a file is parsed or written in one pass, of that
  std::string_view stage;
};

/// What every operation takes.
struct Call {
  Output out{};
  std::optional<DType> dtype{};
  bool verify = false;
  /// Called on the calling thread, up to 20 times a second. What it throws stops the run and reaches the
  /// caller.
  std::function<void(const Progress&)> progress{};
  std::stop_token stop{};
  /// Says that an output's buffer is an input under other addresses, as two mappings of one file are.
  bool overwrite = false;
  /// A folder in which the run saves its progress, and from which the same call continues.
  std::optional<std::filesystem::path> checkpoint{};
  std::optional<double> checkpoint_every{};  ///< seconds
};

struct CholeskyOptions {
  bool upper = false;
  double jitter = 0;
  double jitter_relative = 0;
  std::optional<Triangle> triangle{};
};

struct SolveOptions {
  Assume assume = Assume::general;
  double jitter = 0;
  double jitter_relative = 0;
  std::optional<Triangle> triangle{};
  bool refine = false;  ///< solve() alone takes it
};

struct GemmOptions {
  Op op_a = Op::none;
  Op op_b = Op::none;
  Scalar alpha = 1;
  std::optional<MatrixRef> add{};
  std::optional<Scalar> beta{};
  Math math = Math::strict;
};

struct GramOptions {
  bool rows = false;
  Math math = Math::strict;
};

struct EighOptions {
  std::optional<Index> largest{};
  std::optional<Index> smallest{};
  std::optional<Range> index{};
  std::optional<MatrixRef> metric{};
  std::optional<Triangle> triangle{};
  Output vectors{};  ///< eigh() alone uses it
};

struct PowerOptions {
  std::optional<double> rcond{};
  std::optional<Triangle> triangle{};
};

struct LuOptions {
  bool allow_singular = false;
  Output permutation{};
};

struct QrOptions {
  Output q{};
};

struct SvdOptions {
  std::optional<Index> largest{};
  // svd() alone uses these:
  Output u{};
  Output vh{};
};

struct LstsqOptions {
  std::optional<double> rcond{};
};

/// Options as text, under a batch file's keys. A switch takes "true" or "false".
using Settings = std::map<std::string, std::string>;

OUTCORE_API Limits parse_limits(const Settings& settings);
OUTCORE_API FileOptions parse_file_options(const Settings& settings);

/// An operation's arguments by name, for bindings to other languages.
struct Arguments {
  std::vector<MatrixRef> inputs{};
  Settings settings{};
  std::map<std::string, MatrixRef> further_inputs{};  ///< such as "metric"
  std::map<std::string, Output> further_outputs{};    ///< such as "vectors"
};

}  // namespace outcore
