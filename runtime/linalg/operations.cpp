#include "linalg/operations.hpp"

namespace outcore {
namespace {

constexpr TypedOption<bool> refine{"refine", "", "factor in lower precision, and refine X to full accuracy"};

}  // namespace

Declaration declare_inverse() {
  const auto infer = [](const Invocation& call) {
    return call[option::assume] == Assume::general ? inverse_by_lu(call) : inverse_by_cholesky(call);
  };
  return {"inverse",
          1,
          "A -o X",
          "the inverse",
          {option::assume, option::diagonal, option::triangle, option::jitter, option::jitter_relative},
          infer};
}

Declaration declare_solve() {
  const auto infer = [](const Invocation& call) {
    if (call[refine] && !call.is_fallback) return solve_by_refinement(call);
    return call[option::assume] == Assume::general ? solve_by_lu(call) : solve_by_cholesky(call);
  };
  return {"solve",
          2,
          "A B -o X",
          "X with A X = B",
          {option::assume, refine, option::triangle, option::jitter, option::jitter_relative},
          infer};
}

}  // namespace outcore
