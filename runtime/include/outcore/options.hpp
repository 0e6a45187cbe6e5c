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

// Each field means what the command line's option of that name does. Where that takes a number, a file or
// "auto", each of those has a field of its own.

namespace outcore {

struct Progress {
  double fraction = 0;  ///< This much is done of the computation, or of a pass that parses or writes a file.
  std::string_view stage;
};

/// Every operation takes these.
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
  std::optional<double> checkpoint_every{};  ///< This many seconds pass between saves.
  bool labels = false;  ///< Each line of a text output starts with the input's label for that row.
};

struct CholeskyOptions {
  bool upper = false;
  double jitter = 0;
  double jitter_relative = 0;
  std::optional<Triangle> triangle{};
  std::optional<MatrixRef> jitter_vector{};
  bool jitter_auto = false;
  Math math = Math::strict;
};

struct SolveOptions {
  Assume assume = Assume::general;
  double jitter = 0;
  double jitter_relative = 0;
  std::optional<Triangle> triangle{};
  bool refine = false;  ///< Only solve() takes this.
  Op op_a = Op::none;   ///< Only solve() takes this too.
  std::optional<MatrixRef> permutation{};
  bool unit_diagonal = false;
  std::optional<MatrixRef> jitter_vector{};
  bool jitter_auto = false;
  Math math = Math::strict;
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
  bool center = false;
  bool standardize = false;
  double alpha = 1;
  std::optional<MatrixRef> add{};
  std::optional<double> beta{};
  std::optional<Triangle> triangle{};
};

struct KernelOptions {
  KernelKind kind = KernelKind::rbf;
  double lengthscale = 1;
  std::optional<MatrixRef> lengthscale_vector{};
  bool derivative = false;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): Callers rely on the order of the fields.
struct EighOptions {
  std::optional<Index> largest{};
  std::optional<Index> smallest{};
  std::optional<Range> index{};
  std::optional<MatrixRef> metric{};
  std::optional<Triangle> triangle{};
  Output vectors{};  ///< Only eigh() uses this.
  double jitter = 0;
  double jitter_relative = 0;
  std::optional<MatrixRef> jitter_vector{};
  Method method = Method::automatic;
  std::optional<double> tolerance{};
  bool certify = false;
  std::optional<Interval> interval{};
  bool descending = false;
  std::optional<double> rcond{};
  Math math = Math::strict;
};

struct PowerOptions {
  std::optional<double> rcond{};
  std::optional<Triangle> triangle{};
  double jitter = 0;
  double jitter_relative = 0;
  std::optional<MatrixRef> jitter_vector{};
  Math math = Math::strict;
};

struct LuOptions {
  bool allow_singular = false;
  Output permutation{};
  double jitter = 0;
  double jitter_relative = 0;
  std::optional<MatrixRef> jitter_vector{};
  Math math = Math::strict;
};

struct QrOptions {
  Output q{};
  bool complete = false;
  Math math = Math::strict;
};

struct SvdOptions {
  std::optional<Index> largest{};
  // Only svd() uses these two.
  Output u{};
  Output vh{};
  bool full_matrices = false;
  bool center = false;
  bool standardize = false;
  bool hermitian = false;
  Method method = Method::automatic;
  std::optional<double> tolerance{};
  Math math = Math::strict;
};

struct LstsqOptions {
  std::optional<double> rcond{};
  // Only least_squares() uses these two.
  Output residuals{};
  Output singular_values{};
  // Least squares takes the first three of these, and pinv() takes the last.
  double ridge = 0;
  bool center = false;
  bool standardize = false;
  bool hermitian = false;
  Math math = Math::strict;
};

/// Options as text, under a batch file's keys. A switch takes "true" or "false".
using Settings = std::map<std::string, std::string>;

OUTCORE_API Limits parse_limits(const Settings& settings);
OUTCORE_API FileOptions parse_file_options(const Settings& settings);

/// An operation's arguments by name, for bindings to other languages.
struct Arguments {
  std::vector<MatrixRef> inputs{};
  Settings settings{};
  std::map<std::string, MatrixRef> further_inputs{};  ///< An example is "metric".
  std::map<std::string, Output> further_outputs{};    ///< An example is "vectors".
};

}  // namespace outcore
