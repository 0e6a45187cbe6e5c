#include "graph/distribution.hpp"

#include <numeric>

#include "tests/unit/dice.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

Distribution random_distribution(Dice& pick) {
  std::vector<int> weights(pick(1, 8), 1);
  if (pick(0, 1) == 1) std::ranges::generate(weights, [&] { return pick(1, Distribution::heaviest); });
  return Distribution(Grid::of(static_cast<int>(pick(1, 6))), weights);
}

std::vector<Index> count_turns(const Distribution& distribution, Range turns) {
  std::vector<Index> counts(distribution.places());
  for (Index turn = turns.first; turn < turns.end; ++turn) ++counts.at(distribution.place_in_turn(turn));
  return counts;
}

TEST(Distribution, PlacesGetTurnsInProportionToTheirWeights) {
  Dice pick(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Distribution distribution = random_distribution(pick);
    const std::vector<int>& weights = distribution.weights();
    const Index total =
        std::accumulate(weights.begin(), weights.end(), Index{0}) * distribution.grid().size();
    const std::vector<Index> counts = count_turns(distribution, {0, 3 * total});
    for (int place = 0; place < distribution.places(); ++place) {
      EXPECT_EQ(distribution.place_in_turn(place), place);
      EXPECT_EQ(counts[place], 3 * weights[distribution.gpu_of(place)]);
    }
  }
}

TEST(Distribution, NoPlaceGetsMoreTurnsThanItHasRoomFor) {
  Dice pick(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const Distribution distribution = random_distribution(pick);
    const Index each = pick(1, 40);
    const Index first = pick(0, 50) * distribution.places();
    EXPECT_LE(std::ranges::max(count_turns(distribution, {first, first + distribution.turns_within(each)})),
              each);
  }
}

}  // namespace
}  // namespace outcore::test
