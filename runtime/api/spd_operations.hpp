#pragma once

#include "api/operation.hpp"

// The operations that start from a Cholesky factor.

namespace outcore {

std::unique_ptr<Operation> make_cholesky(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_inverse(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_solve(const Job& job, const Sources& sources, DType dtype);

}  // namespace outcore
