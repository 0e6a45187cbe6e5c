#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {

/// A job on random files, and an independent judge of its result.
struct Problem {
  std::string name;
  Job job;
  std::function<double(const Dense& result)> scaled_residual;
  std::optional<double> logdet;
};

/// One problem for each operation and each of its forms. A has order n; `width` is every other dimension.
std::vector<Problem> make_problems(const Folder& folder, DType dtype, Index n, Index width,
                                   std::uint64_t seed);

}  // namespace outcore::test
