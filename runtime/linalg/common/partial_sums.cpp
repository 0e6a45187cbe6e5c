#include "linalg/common/partial_sums.hpp"

namespace outcore {
namespace {

struct AddPart {
  Index first = 0;
  bool starts = false;

  static constexpr KernelTraits traits{.name = "add parts", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  [[nodiscard]] auto access() const {
    return std::array{Access::read, starts ? Access::write : Access::update};
  }
  void operator()(Device& device, TileView part, TileView total) const {
    (device.*(starts ? &Device::copy : &Device::add))(part.from(first, 0), total.from(first, 0));
  }
};

}  // namespace

PartialSums::PartialSums(Graph& graph, const MatrixLayout& like)
    : graph_(graph),
      distribution_(graph.sizing().decided_distribution()),
      used_(tile_count(like.shape.rows, like.tile.rows)) {
  if (distribution_.places() == 1) return;
  for (int place = 0; place < distribution_.places(); ++place)
    graph.pin(parts_.emplace_back(graph.create_with_tiles(like.shape, like.dtype, like.tile))(0, 0), {place});
}

PartialSums::Term PartialSums::term(Tile beside, Tile total) {
  const int place = distribution_.home_of(beside);
  const bool is_first = std::ranges::count(used_[total.i], place) == 0;
  if (is_first) used_[total.i].push_back(place);
  return {parts_.empty() ? total : parts_[place](total.i, 0), is_first ? 0.0 : 1.0};
}

// The total travels round the places and ends at its home. So the rows start at different places, and keep
// all links busy.
void PartialSums::collect(Tile total, Index first) {
  std::vector<int> places = std::exchange(used_[total.i], {});
  if (parts_.empty()) return;
  const int count = distribution_.places();
  const int home = distribution_.home_of(total);
  std::ranges::sort(places, {}, [&](int place) { return (place - home - 1 + count) % count; });
  for (const int place : places) {
    graph_.submit(AddPart{first, place == places.front()}, parts_[place](total.i, 0), total);
    graph_.discard(parts_[place](total.i, 0));
  }
}

}  // namespace outcore
