#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "algorithms/outlet.hpp"
#include "algorithms/residual.hpp"
#include "api/job.hpp"
#include "plan/plan.hpp"

namespace outcore {

/// The matrix that an operation yields.
struct ResultForm {
  Shape shape;
  bool is_vector = false;
  Structure structure = Structure::general;
  bool as_adjoint = false;  ///< it is written as its adjoint
  bool can_overflow = true;
};

/// A job whose inputs are open and whose shapes agree. It is submitted more than once: to dry runs, then for
/// real.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Submits the work and returns the result, each tile of which passes through `outlet`.
  virtual TiledMatrix compute(Graph& graph, const Outlet& outlet) = 0;

  /// The scaled residual of the result of the last compute(), against the inputs read anew.
  virtual double verify(Graph& graph, const Factor& result) = 0;

  Workload workload;
  ResultForm form;
  std::vector<std::shared_ptr<const Input>> inputs;
  std::optional<double> jitter;
  std::optional<TiledMatrix> logdet;  ///< set by compute(), where it applies

 protected:
  /// Adds an input, and its shape to the workload.
  void add_input(std::shared_ptr<const Source> source, Reading reading);

  /// A fresh matrix for inputs[index].
  TiledMatrix load(Graph& graph, std::size_t index) const;
};

using Sources = std::vector<std::shared_ptr<const Source>>;

/// A matrix whose tiles come from `input`.
TiledMatrix tiles_of(Graph& graph, std::shared_ptr<const Input> input);

/// "3 x 4", or "a vector of 3".
std::string describe_shape(const SourceInfo& info);

/// Opens the job's inputs and checks its options. `threads` may read the diagonal for a relative jitter.
std::unique_ptr<Operation> make_operation(const Job& job, int threads);

}  // namespace outcore
