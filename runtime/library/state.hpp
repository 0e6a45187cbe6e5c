#pragma once

#include <optional>

#include "api/run.hpp"
#include "outcore/runtime.hpp"

namespace outcore {

struct Matrix::State {
  MatrixSpec spec;  ///< as an input
  Origin origin;    ///< a result in a file is only a name, and is opened at each use
  std::shared_ptr<const Report> report;
};

struct Runtime::State {
  Limits limits;
  std::shared_ptr<const Ranks> ranks;  ///< of the context, if it has several
  Context context;

  /// Completes the job from the runtime and the call, and runs it.
  std::vector<Matrix> perform(Job job, const Call& call, bool plan);
};

/// Messages call a view `name`.
Origin origin_of(const MatrixRef& matrix, std::string_view name);

Destination destination_of(const Output& output, std::string_view name);

}  // namespace outcore
