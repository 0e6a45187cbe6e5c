#include "kernels/random.hpp"

#include <bit>

#include "kernels/vectorized.hpp"

// SplitMix64, read at position 2³² · column + row.

namespace outcore {
namespace {

constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
  return x ^ (x >> 31U);
}

OUTCORE_VECTORIZED void generate(std::uint64_t state, std::uint64_t step, double* values, std::size_t count) {
  constexpr auto two = std::bit_cast<std::uint64_t>(2.0);  // with a random fraction, it is uniform on [2, 4)
  for (std::size_t i = 0; i < count; ++i, state += step)
    values[i] = std::bit_cast<double>(two | mix(state) >> 12U) - 3;
}

}  // namespace

RandomField::RandomField(std::uint64_t seed) : key_(mix(seed + golden_ratio)) {}

std::uint64_t RandomField::state_at(Index row, Index col) const {
  return key_ + (static_cast<std::uint64_t>(col) << 32U | static_cast<std::uint64_t>(row)) * golden_ratio;
}

void RandomField::read_down(Index row, Index col, std::span<double> values) const {
  generate(state_at(row, col), golden_ratio, values.data(), values.size());
}

void RandomField::read_across(Index row, Index col, std::span<double> values) const {
  generate(state_at(row, col), golden_ratio << 32U, values.data(), values.size());
}

double RandomField::operator()(Index row, Index col) const {
  double value = 0;
  read_down(row, col, {&value, 1});
  return value;
}

}  // namespace outcore
