#include "linalg/operations.hpp"

#include "io/lazy/algebra.hpp"

namespace outcore {
namespace {

constexpr TypedOption<bool> refine{"refine", "", "factor in lower precision, and refine X to full accuracy"};

/// Tells whether A is triangular or holds LU's factors, and throws at an option that does not go with that.
bool needs_no_factoring(const Invocation& call) {
  const Assume assume = call[option::assume];
  if (call.has(option::permutation) && assume != Assume::lu)
    fail(ErrorKind::usage,
         OPTION("permutation") " belongs to the result of lu: pass " OPTION("assume=") "lu too");
  if (call[option::unit_diagonal] && assume != Assume::lower && assume != Assume::upper)
    fail(ErrorKind::usage, OPTION("unit_diagonal") " is for a triangular matrix: pass " OPTION(
                               "assume=") "lower or " OPTION("assume=") "upper too");
  return assume >= Assume::lower;
}

/// Returns the call with op(A) in A's place. The transpose of a Hermitian matrix is its conjugate.
Invocation with_op_applied(Invocation call) {
  order_of(call);
  const Op op = call[option::op_a];
  SourcePtr& a = call.sources[0];
  const bool is_general = call[option::assume] == Assume::general;
  if (is_general && op != Op::none) a = lazy::transpose(a);
  if (op == (is_general ? Op::adjoint : Op::transpose)) a = lazy::conjugate(a);
  return call;
}

std::unique_ptr<Operation> infer_inverse(const Invocation& call) {
  if (!needs_no_factoring(call))
    return call[option::assume] == Assume::general ? inverse_by_lu(call) : inverse_by_cholesky(call);
  if (call[option::diagonal])
    fail(ErrorKind::usage, OPTION("diagonal") " is not for a triangular matrix or lu's result: leave it out");
  Invocation system = call;
  system.sources.push_back(lazy::identity(order_of(call), call.dtype));
  return solve_by_substitution(system);
}

std::unique_ptr<Operation> infer_solve(const Invocation& call) {
  if (needs_no_factoring(call)) {
    if (call[refine])
      fail(ErrorKind::usage,
           OPTION("refine") " makes its own factors, and this system needs none: leave it out");
    return solve_by_substitution(call);
  }
  const Invocation system = with_op_applied(call);
  if (call[refine] && call.fallbacks == 0) return solve_by_refinement(system);
  return call[option::assume] == Assume::general ? solve_by_lu(system) : solve_by_cholesky(system);
}

}  // namespace

Declaration declare_inverse() {
  return {"inverse",
          1,
          "A -o X",
          "the inverse",
          {option::assume, option::permutation, option::unit_diagonal, option::diagonal, option::triangle,
           option::jitter, option::jitter_relative, option::math},
          infer_inverse};
}

Declaration declare_solve() {
  return {"solve",
          2,
          "A B -o X",
          "X with op(A) X = B",
          {option::assume, option::op_a, option::permutation, option::unit_diagonal, refine, option::triangle,
           option::jitter, option::jitter_relative, option::math},
          infer_solve};
}

}  // namespace outcore
