#pragma once

#include "api/operation.hpp"

namespace outcore {

std::unique_ptr<Operation> make_lu(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_general_inverse(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_general_solve(const Job& job, const Sources& sources, DType dtype);

}  // namespace outcore
