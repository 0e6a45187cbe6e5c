#pragma once

#include "linalg/common/operation.hpp"

namespace outcore {

// Each is defined in the operations.cpp of its family, or beside this file if several families serve it.
using Declare = Declaration();
Declare declare_cholesky, declare_convert, declare_eigh, declare_gemm, declare_gram, declare_inverse,
    declare_kernel, declare_lstsq, declare_lu, declare_pinv, declare_power, declare_qr, declare_solve,
    declare_svd;

// The families offer these methods for `inverse` and `solve`.
using Infer = std::unique_ptr<Operation>(const Invocation& call);
Infer inverse_by_cholesky, inverse_by_lu, solve_by_cholesky, solve_by_lu, solve_by_refinement,
    solve_by_substitution;

// These choose between the Krylov method and the direct one.
Infer infer_eigh, infer_svd;

namespace option {
inline constexpr TypedOption<Assume> assume{"assume", "general|spd|cholesky|lower|upper|lu",
                                            "A is any matrix (default), Hermitian positive definite, the "
                                            "lower factor of that, triangular, or lu's result"};
inline constexpr OptionSpec permutation{.key = "permutation",
                                        .value_name = "P",
                                        .help = "the permutation that belongs to lu's result",
                                        .role = OptionSpec::Role::input,
                                        .is_side_input = true};
inline constexpr TypedOption<bool> unit_diagonal{
    "unit_diagonal", "", "a triangular A has ones on its diagonal, whatever is stored"};
inline constexpr TypedOption<bool> diagonal{"diagonal", "", "only the inverse's diagonal, as a vector"};
}  // namespace option

}  // namespace outcore
