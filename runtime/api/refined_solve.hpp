#pragma once

#include "api/operation.hpp"

namespace outcore {

/// It fails with a numerical error where low precision will not do; run() then falls back.
std::unique_ptr<Operation> make_refined_solve(const Job& job, const Sources& sources, DType dtype);

}  // namespace outcore
