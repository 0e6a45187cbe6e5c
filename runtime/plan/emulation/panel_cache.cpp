#include "plan/emulation/panel_cache.hpp"

#include <algorithm>

namespace outcore {

PanelCache::PanelCache(const Emulation& emulation, int gpu, InstructionSink& next)
    : emulation_(emulation),
      memory_{Tier::gpu, gpu},
      next_(next),
      units_(emulation.units),
      last_id_(first_buffer_id(gpu, 3)) {}

PanelCache::Panel PanelCache::provide(const std::vector<PanelSource>& sources, std::string_view stage) {
  const auto found = std::ranges::find(entries_, sources, &Entry::sources);
  const Entry& entry = found != entries_.end() ? *found : create(sources, stage);
  ++clock_;
  for (Index unit = entry.units.first; unit < entry.units.end; ++unit) units_[unit].last_use = clock_;
  return entry.panel;
}

void PanelCache::invalidate(const TileBlock& changed) {
  std::erase_if(entries_, [&](const Entry& entry) {
    return std::ranges::any_of(entry.sources,
                               [&](const PanelSource& source) { return source.block.overlaps(changed); });
  });
}

Range PanelCache::stalest(Index count) const {
  Range best;
  Index oldest = clock_ + 1;
  for (Index first = 0; first + count <= emulation_.units; ++first) {
    const Index latest =
        std::ranges::max(std::span(units_).subspan(first, count), {}, &Unit::last_use).last_use;
    if (latest >= oldest) continue;
    oldest = latest;
    best = {first, first + count};
  }
  return best;
}

PanelCache::Entry& PanelCache::create(const std::vector<PanelSource>& sources, std::string_view stage) {
  ResiduePanel form{.dtype = emulation_.dtype, .lines = sources.front().lines()};
  for (const PanelSource& source : sources) form.depth += source.depth();
  const Range units = stalest(ceil_div(form.bytes(), emulation_.unit));
  std::erase_if(entries_, [&](const Entry& old) { return old.units.within(units).size() > 0; });

  const Buffer buffer{units.first * emulation_.unit, units.size() * emulation_.unit, ++last_id_};
  std::vector<BufferId> overwrites;
  for (Index unit = units.first; unit < units.end; ++unit) {
    const BufferId old = std::exchange(units_[unit].owner, buffer.id);
    if (old != 0 && (overwrites.empty() || overwrites.back() != old)) overwrites.push_back(old);
  }
  Binding binding{{emulation_.matrix.get(), 0, units.first}, Access::update, memory_, buffer};
  Index top = 0;
  for (const PanelSource& source : sources) {
    next_.push({.kernel = erase(CopyToPanel{source, form, top}),
                .bindings = {{source.block.tile, Access::read, memory_}, binding},
                .overwrites = std::exchange(overwrites, {}),
                .stage = stage,
                .cautious_seconds = ProductCost::launch});
    top += source.depth();
  }
  next_.push({.kernel = erase(ConvertPanel{form}),
              .bindings = {binding},
              .stage = stage,
              .cautious_seconds = emulation_.cost.conversion(form.lines, form.depth)});
  binding.access = Access::read;
  return entries_.emplace_back(Entry{sources, {form, binding}, units});
}

}  // namespace outcore
