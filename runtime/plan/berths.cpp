#include "plan/berths.hpp"

namespace outcore {

Berths::Berths(Annex annex) : annex_(std::move(annex)) {
  for (std::size_t berth = 0; berth < annex_.berths.size(); ++berth)
    vacant_[{annex_.berths[berth].shape.rows, annex_.berths[berth].shape.cols}].push_back(berth);
}

std::optional<Instruction> Berths::save(const Binding& place) {
  const TileView tile = place.tile.view();
  const auto found = vacant_.find({tile.rows, tile.cols});
  if (found == vacant_.end() || found->second.empty() || tile.dtype != annex_.dtype) return std::nullopt;
  const std::size_t berth = taken_[place.tile] = found->second.back();
  found->second.pop_back();
  return move(annex_.berths[berth].save, place, berth);
}

Instruction Berths::restore(const Binding& place) {
  const std::size_t berth = taken_.at(place.tile);
  free(place.tile);
  return move(annex_.berths[berth].restore, place, berth);
}

void Berths::free(Tile tile) {
  if (const auto entry = taken_.extract(tile))
    vacant_[{tile.view().rows, tile.view().cols}].push_back(entry.mapped());
}

// An empty tile with a buffer id of its own stands for the berth, so that the berth's users wait for each
// other.
Instruction Berths::move(std::shared_ptr<const Kernel> kernel, const Binding& place, std::size_t berth) {
  static const MatrixLayout nothing{.id = -1};
  constexpr BufferId first_id = BufferId{1} << 63U;
  return {Instruction::Kind::load,
          std::move(kernel),
          {place, {{&nothing}, Access::update, place.memory, {.id = first_id + berth}}}};
}

}  // namespace outcore
