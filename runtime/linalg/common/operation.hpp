#pragma once

#include "graph/workload.hpp"
#include "io/input.hpp"
#include "linalg/common/declaration.hpp"
#include "linalg/common/figures.hpp"
#include "linalg/common/outlet.hpp"
#include "linalg/common/residual.hpp"

namespace outcore {

/// Says what a result has a row for, and so whose labels its rows take. A is the first input, and B the
/// second.
enum class RowsOf : std::uint8_t { nothing, rows_of_a, columns_of_a, rows_of_a_and_b };

/// Returns the meaning of the rows of op(A).
constexpr RowsOf rows_of_applied(Op op) { return op == Op::none ? RowsOf::rows_of_a : RowsOf::columns_of_a; }

/// Describes a matrix that an operation yields.
struct ResultForm {
  std::string_view key = option::output.key;
  Shape shape;
  bool is_vector = false;
  Structure structure = Structure::general;
  bool as_adjoint = false;  ///< The tiles hold the adjoint of what is written.
  bool can_overflow = true;
  bool is_real = false;        ///< It has the real type of the computation.
  bool is_index = false;       ///< It holds whole numbers, which f64 tiles carry.
  bool is_by_product = false;  ///< An overflow leaves Inf in it, and does not cost the job its main result.
  /// The data decides the result's shape, which the Submission's matrix has. `shape` is an upper bound.
  bool is_sized_late = false;
  bool is_spectrum = false;  ///< It is a vector of eigenvalues or singular values.
  RowsOf rows = RowsOf::nothing;

  [[nodiscard]] MatrixSpec spec_for(DType computed) const {
    const DType dtype = is_index ? DType::f64 : (is_real ? real_type_of(computed) : computed);
    return as_adjoint ? MatrixSpec{{shape.cols, shape.rows}, is_vector, dtype}
                      : MatrixSpec{shape, is_vector, dtype, structure};
  }
};

/// What the tasks of an operation will leave.
struct Submission {
  std::vector<TiledMatrix> matrices;  ///< The results come first, then any that only verify() needs.
  FigureTiles figures;
  std::optional<Index> iterations;
  Index passes = 0;                  ///< The Krylov method has made this many over the matrix.
  std::optional<double> flops;       ///< This replaces the Workload's estimate.
  std::optional<std::string> doubt;  ///< This is a warning that the run has given cause for.
  /// No missed eigenvalue lies further than this past the last one found.
  std::optional<double> certified_within;
};

struct Residuals {
  double residual = 0;
  std::optional<double> orthogonality;
};

/// Says how to run a job again after its method has failed.
struct Fallback {
  std::string message;  ///< This is empty if the next method is a matter of course.
  /// With a tile size, the same method runs on smaller tiles. Without, Invocation::fallbacks picks another.
  std::optional<Index> tile;
  std::optional<Index> iterations;  ///< The failed method took this many.
  Index passes = 0;
  /// This literal is added to the error if the next method is refused for a lack of resources.
  std::string_view if_it_lacks_resources;
};

/// An invocation whose shapes and options have been checked. Only its constructor and prepare() change it.
/// Its tasks are submitted more than once: to the dry runs, and then for real.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Makes the inputs readable before the real run, and reads what the scalings and the jitter depend on.
  virtual void prepare(const PassContext& pass);

  /// Submits the tasks. Each tile of a result passes through that result's outlet once it is final.
  virtual Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const = 0;

  /// Judges the matrices of a Submission against the inputs, which it reads anew.
  virtual Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const = 0;

  /// Estimates the size of the main result's entries from a pass over the inputs, to tell a result that has
  /// underflowed from one that is truly zero. It gives 0 where the result has the scale of the input.
  [[nodiscard]] virtual long double expected_size(const PassContext& pass) const;

  /// Returns the reasons to distrust a result; docs/reference/accuracy.md has the rules. `has_digits` says
  /// whether any of its entries is safe from underflow. All ranks must call it together.
  [[nodiscard]] std::vector<std::string> warnings(const Figures& found, bool has_digits,
                                                  const PassContext& pass) const;

  /// Says what to try after a numerical error, if anything may help. A tentative operation is also asked when
  /// its plan finds too little memory. All ranks must call this together.
  [[nodiscard]] virtual std::optional<Fallback> fall_back(const Error& error, const Ranks& ranks) const;

  // Figures may leave a doubt that a second operation on the same inputs settles, with or without a warning.
  [[nodiscard]] virtual bool leaves_doubt(const Figures& /*own*/) const { return false; }
  [[nodiscard]] virtual std::unique_ptr<Operation> second_opinion(const PassContext& /*pass*/) const {
    return nullptr;
  }
  [[nodiscard]] virtual std::optional<std::string> settle_doubt(const Figures& /*own*/,
                                                                const Figures& /*second*/) const {
    return std::nullopt;
  }

  Workload workload;
  std::vector<ResultForm> results;  ///< The main result comes first.
  std::vector<std::shared_ptr<const Input>> inputs;
  std::optional<double> jitter;
  std::optional<Shape> reported_shape;  ///< The report gives this, or else the first input's.
  std::optional<Method> method;
  bool is_certified = false;  ///< It fails unless it can prove that it has missed no eigenvalue.
  bool is_tentative = false;  ///< It was chosen only for speed, and its fall-back may need less memory.
  bool can_overwrite = true;
  /// Its one result is structured, and it holds about that many tiles throughout.
  bool holds_one_triangle = false;
  bool applies_inverse = false;         ///< The result is A⁻¹ or A⁺, alone or times B.
  bool needs_conditioning = false;      ///< A singular matrix leaves the result without a correct digit.
  std::vector<std::string> underflows;  ///< These say which data is too small for the computation's type.
  std::optional<std::string> doubt;     ///< This is any other warning that is known before the run.
  double verify_limit = residual_limit;
  std::string if_verify_fails = "`outcore doctor` checks the libraries";

 protected:
  /// Adds an input, and accounts for its tiles in the workload.
  void add_input(std::shared_ptr<const Source> source, Reading reading);
  /// Adds the first input as the square matrix of a system, with the call's jitter. An operation that takes
  /// "auto" for that passes the multiple of the mean diagonal entry to try.
  void add_system(const Invocation& call, Reading reading, std::optional<double> automatic = std::nullopt);
  /// Adds the second input as B, which must have as many rows as the first.
  void add_right_side(const Invocation& call);
  /// Adds to `underflows` if the option's value loses digits at the small end of the type's range.
  void check_underflow(const OptionSpec& spec, Scalar value, DType dtype);

  /// Returns a fresh matrix for inputs[index]. Any `op` but none gives its adjoint.
  TiledMatrix load(Graph& graph, std::size_t index, Op op = Op::none,
                   const std::shared_ptr<const Scales>& scales = nullptr) const;

  double magnitude = 0;  ///< prepare() guesses this size of a system's entries, for ConditionEstimate.

 private:
  bool is_system_ = false;
  double relative_jitter_ = 0;
  SourcePtr jitter_vector_;
};

template <class... Matrices>
std::vector<TiledMatrix> list_of(Matrices... matrices) {
  std::vector<TiledMatrix> list;
  (list.push_back(std::move(matrices)), ...);
  return list;
}

/// Returns a matrix whose tiles come from `input`.
TiledMatrix tiles_of(Graph& graph, const std::shared_ptr<const Input>& input,
                     const std::shared_ptr<const Scales>& scales = nullptr);

/// Returns the advice that ends a message about a type's range.
std::string rescale_or_widen(DType dtype);

/// Returns the call's `rcond`, and throws unless it is from 0 up to 1.
std::optional<double> checked_rcond(const Invocation& call);

/// Throws unless B has as many rows as A.
void check_right_side(const SourceInfo& a, const SourceInfo& b);

/// Returns the input with its columns centred or standardized, if the call asks for that.
SourcePtr centered_if_asked(const Invocation& call, std::size_t input = 0);

/// Returns the order of an input, and throws unless it is square.
Index order_of(const Invocation& call, std::size_t input = 0);

}  // namespace outcore
