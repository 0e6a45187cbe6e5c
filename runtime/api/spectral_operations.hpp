#pragma once

#include "api/operation.hpp"

// The operations that rest on the Hermitian eigensolver.

namespace outcore {

std::unique_ptr<Operation> make_eigh(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_power(const Job& job, const Sources& sources, DType dtype);

}  // namespace outcore
