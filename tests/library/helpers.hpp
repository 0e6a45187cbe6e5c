#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <outcore/outcore.hpp>

namespace outcore::test {

inline const Limits many_tiles{.gpus = 0, .cpus = 2, .tile = 32};

/// I + 1 1ᵀ, whose inverse is I − 1 1ᵀ / (n + 1).
inline Matrix ones_plus_identity(Index n) {
  return Matrix::open("gen:ones-plus-identity:" + std::to_string(n));
}

inline void expect_inverse_of_ones_plus_identity(const std::vector<double>& x, Index n) {
  ASSERT_EQ(std::ssize(x), n * n);
  for (Index i = 0; i < n * n; ++i)
    ASSERT_NEAR(x[i], (i % (n + 1) == 0 ? 1 : 0) - 1 / static_cast<double>(n + 1), 1e-12) << i;
}

template <class Expected>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "nothing was thrown";
}

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)

}  // namespace outcore::test
