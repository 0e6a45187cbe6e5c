#pragma once

#include "api/operation.hpp"

// The operations on general matrices: products, and the plain copy.

namespace outcore {

std::unique_ptr<Operation> make_gemm(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_gram(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_convert(const Sources& sources, DType dtype);

}  // namespace outcore
