#pragma once

#include "api/operation.hpp"

namespace outcore {

std::unique_ptr<Operation> make_qr(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_svd(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_lstsq(const Job& job, const Sources& sources, DType dtype);
std::unique_ptr<Operation> make_pinv(const Job& job, const Sources& sources, DType dtype);

}  // namespace outcore
