#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "algorithms/condition.hpp"
#include "algorithms/outlet.hpp"
#include "algorithms/residual.hpp"
#include "api/job.hpp"
#include "plan/plan.hpp"

namespace outcore {

/// A matrix that an operation yields.
struct ResultForm {
  Shape shape;
  bool is_vector = false;
  Structure structure = Structure::general;
  bool as_adjoint = false;  ///< it is written as its adjoint
  bool can_overflow = true;
  bool is_real = false;  ///< of the computation's real type

  bool is_index = false;       ///< whole numbers, which f64 tiles carry
  bool is_by_product = false;  ///< An overflow leaves Inf in it, and does not cost the job its main result.

  [[nodiscard]] MatrixSpec spec_for(DType computed) const {
    const DType dtype = is_index ? DType::f64 : (is_real ? real_type_of(computed) : computed);
    return as_adjoint ? MatrixSpec{{shape.cols, shape.rows}, is_vector, dtype}
                      : MatrixSpec{shape, is_vector, dtype, structure};
  }
};

struct Result {
  ResultForm form;
  Destination destination;
};

/// Scaled residuals.
struct Verdict {
  double residual = 0;
  std::optional<double> orthogonality;
};

/// A job whose inputs are open and whose shapes agree. It is submitted more than once: to dry runs, then for
/// real.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Before the real run: makes the inputs readable, and reads what the options depend on.
  virtual void prepare(const Allowance& allowance);

  /// Submits the work and returns a matrix for each of `results`, whose tiles pass through its outlet.
  virtual std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) = 0;

  /// Judges the results of the last compute_all() against the inputs, read anew.
  virtual Verdict verify_all(Graph& graph, const std::vector<Factor>& found) = 0;

  /// About how large the main result should be, from a pass over the inputs. This tells a result that has
  /// underflowed from one that is truly zero. It is 0 where the result has the scale of the input.
  [[nodiscard]] virtual long double expected_size(const Allowance& /*allowance*/) const { return 0; }

  Workload workload;
  std::vector<Result> results;  ///< the main one first
  std::vector<std::shared_ptr<const Input>> inputs;
  std::optional<double> jitter;
  std::optional<Index> iterations;  ///< of the last compute_all()
  bool can_overwrite = true;
  bool needs_conditioning = false;       ///< A singular matrix leaves its result without a correct digit.
  std::optional<double> default_cutoff;  ///< This decides the rank, where the job has named no cutoff.
  std::vector<std::string> underflows;   ///< These say what the computation's type is too narrow for.
  double verify_limit = residual_limit;
  std::string if_verify_fails = "`outcore doctor` checks the libraries";
  // 1×1 f64 matrices that compute_all() sets, where they apply:
  std::optional<TiledMatrix> logdet;
  std::optional<TiledMatrix> angle;  ///< arg det; without it, the determinant is positive
  std::optional<TiledMatrix> rank;
  Conditioning conditioning;

 protected:
  /// Adds an input, and its shape to the workload.
  void add_input(std::shared_ptr<const Source> source, Reading reading);

  /// A fresh matrix for inputs[index].
  TiledMatrix load(Graph& graph, std::size_t index, Op op = Op::none,
                   std::shared_ptr<const Scales> scales = nullptr) const;

  /// Adds the square matrix of a system, with the job's jitter.
  void add_system(const Job& job, std::shared_ptr<const Source> a, Reading reading);
  /// Adds B, which must have as many rows as the first input.
  void add_right_side(std::shared_ptr<const Source> b);
  /// Adds to `underflows` if the option's value loses digits at the small end of the type's range.
  void check_underflow(std::string_view option, Scalar value, DType dtype);
  /// expected_size() for A⁻¹, or for A⁻¹ B if there is a second input.
  [[nodiscard]] long double size_of_solution(const Allowance& allowance) const;

 private:
  double relative_jitter_ = 0;
};

/// An operation whose only result goes to the job's output.
class SingleResultOperation : public Operation {
 public:
  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) final;
  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) final {
    return {verify(graph, found.front())};
  }

 protected:
  virtual TiledMatrix compute(Graph& graph, const Outlet& outlet) = 0;
  virtual double verify(Graph& graph, const Factor& result) = 0;
};

template <class... Matrices>
std::vector<TiledMatrix> list_of(Matrices... matrices) {
  std::vector<TiledMatrix> list;
  (list.push_back(std::move(matrices)), ...);
  return list;
}

using Sources = std::vector<std::shared_ptr<const Source>>;

/// A matrix whose tiles come from `input`.
TiledMatrix tiles_of(Graph& graph, std::shared_ptr<const Input> input,
                     std::shared_ptr<const Scales> scales = nullptr);

/// "3 x 4", or "a vector of 3".
std::string describe_shape(const SourceInfo& info);

/// The job's --rcond. Throws unless it is from 0 up to 1.
std::optional<double> checked_rcond(const Job& job);

/// The order of a square input. Throws for any other.
Index order_of(const Job& job, const SourceInfo& info);

/// Opens the job's inputs and checks its options.
std::unique_ptr<Operation> make_operation(const Job& job, const Allowance& allowance);

}  // namespace outcore
