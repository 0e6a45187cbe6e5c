#pragma once

#include "job/run.hpp"
#include "library/boundary.hpp"
#include "outcore/runtime.hpp"

namespace outcore {

struct Matrix::State {
  MatrixSpec spec;  ///< This describes the matrix as an input.
  InputRef origin;  ///< A result in a file is only a name, and is opened at each use.
  std::shared_ptr<const Report> report;
  std::vector<std::string> doubts;  ///< These are about how its file is read.
};

struct Runtime::State {
  Limits limits;
  std::shared_ptr<const Ranks> ranks;  ///< This keeps the context's ranks alive, if it has several.
  RuntimeContext context;

  static const State& of(const Runtime& runtime) { return *runtime.state_; }
  /// A runtime on the ranks of a Fortran communicator. If `read_limits` throws on one, this throws on all.
  static Runtime join(int communicator, const std::function<Limits()>& read_limits);

  /// Runs `body`, which reads a call's arguments. If it refuses them, the other ranks' call fails too.
  template <class Body>
  [[nodiscard]] auto accept(Body body) const {
    return at_boundary([&] {
      try {
        return body();
      } catch (const Error& error) {
        refuse_run(error, context);
      }
    });
  }

  [[nodiscard]] Job job_on(std::string_view command, const std::vector<MatrixRef>& inputs) const;

  /// Completes the job from the runtime and the call, and runs it.
  std::vector<Matrix> perform(Job job, const Call& call, bool plan);
};

InputRef input_ref_of(const MatrixRef& matrix, std::string_view name);

Destination destination_of(const Output& output, std::string_view key, std::string_view command);

}  // namespace outcore
