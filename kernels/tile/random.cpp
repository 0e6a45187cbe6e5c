#include "kernels/tile/random.hpp"

#include <bit>

#include "kernels/portable/random_entries.hpp"
#include "kernels/tile/scalar.hpp"
#include "kernels/tile/vectorized.hpp"

namespace outcore {
namespace {

template <class Real>
OUTCORE_VECTORIZED void generate(std::uint64_t state, std::uint64_t step, Real* values, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i, state += step) values[i] = static_cast<Real>(uniform_from(state));
}

template <class Word, class Real>
OUTCORE_VECTORIZED std::uint64_t digest_run(std::uint64_t state, const Real* parts, Index count) {
  std::uint64_t sum = 0;
  for (Index i = 0; i < count; ++i, state += golden_ratio)
    sum += parts[i] == 0 ? 0 : mix_bits(state + std::bit_cast<Word>(parts[i]));
  return sum;
}

}  // namespace

std::uint64_t digest_of(TileView block) {
  return dispatch(block.dtype, [&]<class T>(T) {
    using Word = std::conditional_t<sizeof(RealOf<T>) == 4, std::uint32_t, std::uint64_t>;
    constexpr Index parts = is_complex_v<T> ? 2 : 1;
    std::uint64_t sum = 0;
    for (Index j = 0; j < block.cols; ++j) {
      const std::uint64_t state = mix_bits(block.first_col + j) + block.first_row * parts * golden_ratio;
      sum += digest_run<Word>(state, block.columns(j, 1).as<RealOf<T>>(), block.rows * parts);
    }
    return sum;
  });
}

RandomField::RandomField(std::uint64_t seed) : key_(mix_bits(seed + golden_ratio)) {}

void RandomField::read_down(Index row, Index col, std::span<double> values) const {
  generate(random_state_at(key_, row, col), golden_ratio, values.data(), values.size());
}

void RandomField::read_down(Index row, Index col, std::span<float> values) const {
  generate(random_state_at(key_, row, col), golden_ratio, values.data(), values.size());
}

void RandomField::read_across(Index row, Index col, std::span<double> values) const {
  generate(random_state_at(key_, row, col), golden_ratio << 32U, values.data(), values.size());
}

}  // namespace outcore
