#include "plan/tile_cache.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace outcore {
namespace {

Instruction copy_command(Tile tile, Memory from, Buffer source, Memory to, Buffer target) {
  return {.kind = Instruction::Kind::copy,
          .bindings = {{tile, Access::read, from, source}, {tile, Access::write, to, target}}};
}

}  // namespace

TileCache::TileCache(Memory memory, CacheLimits limits, const Index& passed, InstructionSink& next)
    : memory_(memory),
      behind_{memory.tier == Tier::gpu ? Tier::host : Tier::scratch},
      limits_(limits),
      passed_(passed),
      next_(next),
      pool_(limits.capacity, limits.allocated, limits.start),
      last_id_(first_buffer_id(memory.gpu, static_cast<unsigned>(memory.tier))) {}

void TileCache::foresee(Instruction& instruction, Index position) {
  for (Binding& binding : instruction.bindings) {
    if (!is_own(binding)) continue;
    binding.next_use = never;
    Binding*& previous = last_pending_use_[binding.tile];
    if (previous != nullptr) {
      previous->next_use = position;
    } else {
      expect_use(binding.tile, position);
    }
    previous = &binding;
  }
}

void TileCache::expect_use(Tile tile, Index position) {
  const auto found = residents_.find(tile);
  if (found == residents_.end()) return;
  Resident& resident = found->second;
  const bool was_candidate = victims_.erase(rank_of(resident)) > 0;
  resident.next_use = position;
  if (was_candidate) victims_[rank_of(resident)] = resident.buffer.offset;
}

void TileCache::vacate() {
  while (!victims_.empty()) retire_best_victim();
}

void TileCache::discard(Tile tile) {
  drop(tile);
  spilled_.erase(tile);
  berths_.free(tile);
  discard_operands(tile);
  derived_.erase(tile);
}

void TileCache::provide_for(Instruction& instruction) {
  const bool is_seen_by_gpu = memory_.tier == Tier::gpu && instruction.kind == Instruction::Kind::task;
  for (const Binding& binding : instruction.bindings) {
    if (!reads(binding.access)) continue;
    if (is_seen_by_gpu) supply(binding);
    // An operand that is not bound yet will be fetched by a later tier, which must find the current value.
    if (binding.memory.tier == memory_.tier || binding.bound()) continue;
    if (const auto found = residents_.find(binding.tile); found != residents_.end())
      write_back(binding.tile, found->second);
  }
  bind_operands(instruction);
}

// If a derived tile is evicted again before its task has room, it comes from its origin on the host.
void TileCache::supply(const Binding& binding) {
  const Tile tile = binding.tile;
  const bool is_for_host = binding.memory.tier == Tier::host && memory_.gpu == 0;
  if (is_for_host && berths_.has(tile)) {
    // The tile leaves its berth on the way to this reader, which never runs.
    Instruction reader{.bindings = {{tile, Access::read, memory_, {}, passed_}}};
    bind_operands(reader);
    return expect_use(tile, never);
  }
  if (!tile.matrix->derivation || (binding.memory != memory_ && !is_for_host)) return;
  DerivedState& state = derived_[tile];
  if (state == DerivedState::written || (is_for_host && state == DerivedState::sent_to_host)) return;
  const bool was_resident = residents_.contains(tile);
  if (!was_resident) derive(tile);
  if (!is_for_host) return;
  state = DerivedState::sent_to_host;
  Instruction copy = copy_command(tile, memory_, residents_.at(tile).buffer, behind_, {});
  copy.copies_origin = true;
  next_.push(std::move(copy));
  if (!was_resident) expect_use(tile, never);
}

void TileCache::derive(Tile tile) {
  const auto [shared, own] = tile.matrix->derivation->operands_of(tile);
  Instruction load{
      Instruction::Kind::load, tile.matrix->derivation, {{tile, Access::write, memory_, {}, passed_}}};
  for (const auto* operands : {&shared, &own}) {
    for (const Tile operand : *operands) load.bindings.push_back({operand, Access::read, memory_, {}, never});
  }
  bind_operands(load);
  next_.push(std::move(load));
  for (const Tile operand : own) drop(operand);
}

void TileCache::note_changes(const Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::task) return;
  for (const Binding& binding : instruction.bindings) {
    if (!writes(binding.access)) continue;
    if (binding.memory != memory_) drop(binding.tile);
    if (memory_.tier != Tier::gpu) continue;
    berths_.free(binding.tile);
    if (!binding.tile.matrix->derivation) continue;
    discard_operands(binding.tile);
    derived_[binding.tile] = DerivedState::written;
  }
}

// Until now the host has kept them, in case the tile had to be made again.
void TileCache::discard_operands(Tile tile) {
  const auto found = derived_.find(tile);
  if (found == derived_.end() || found->second == DerivedState::written) return;
  for (const Tile operand : tile.matrix->derivation->operands_of(tile).own)
    next_.push({.kind = Instruction::Kind::discard, .bindings = {{.tile = operand}}});
}

void TileCache::bind_operands(Instruction& instruction) {
  if (!try_to_place(instruction)) repack(instruction);
  const bool gives_origin = instruction.kind == Instruction::Kind::load || instruction.copies_origin;
  for (Binding& binding : instruction.bindings) {
    if (!is_own(binding)) continue;
    Resident& resident = residents_.at(binding.tile);
    victims_.erase(rank_of(resident));  // An instruction may name a tile twice.
    resident.dirty = resident.dirty || (writes(binding.access) && !gives_origin);
    if (limits_.most_clean && resident.dirty && !std::exchange(resident.is_spared, true))
      spared_bytes_ += resident.buffer.size;
    resident.next_use = binding.next_use;
    resident.last_use = passed_;
    victims_[rank_of(resident)] = resident.buffer.offset;
    binding.buffer = resident.buffer;
    if (binding.next_use == never) last_pending_use_.erase(binding.tile);
  }
}

bool TileCache::try_to_place(Instruction& instruction) {
  for (const Binding& binding : instruction.bindings) {
    if (!is_own(binding)) continue;
    if (const auto found = residents_.find(binding.tile); found != residents_.end()) {
      victims_.erase(rank_of(found->second));
      pool_.revive(found->second.buffer.offset);
    }
  }
  for (const Binding& binding : instruction.bindings) {
    if (!is_own(binding) || residents_.contains(binding.tile)) continue;
    const auto offset = make_room(footprint(binding.tile));
    if (!offset) return false;
    admit(binding, *offset, instruction);
  }
  return true;
}

// Everything else is retired, yet the instruction's own operands cut the memory into pieces that are too
// small. Packing them from the start succeeds whenever their sizes add up to no more than the capacity.
void TileCache::repack(Instruction& instruction) {
  for (const Binding& binding : instruction.bindings) {
    if (is_own(binding) && residents_.contains(binding.tile)) evict(binding.tile);
  }
  // A buffer that was placed but never written has not yet waited for the ones that it replaced.
  const std::vector<BufferId> still_busy = instruction.overwrites;
  Bytes offset = limits_.start;
  for (const Binding& binding : instruction.bindings) {
    if (!is_own(binding) || residents_.contains(binding.tile)) continue;
    if (offset + footprint(binding.tile) > std::min(limits_.capacity, limits_.allocated)) {
      fail(ErrorKind::internal, "the plan leaves too little memory for one {} task", name_of(instruction));
    }
    admit(binding, offset, instruction, still_busy);
    offset += footprint(binding.tile);
  }
}

std::optional<Bytes> TileCache::make_room(Bytes size) {
  const Bytes unwanted =
      std::max<Bytes>(limits_.capacity - limits_.most_clean.value_or(limits_.capacity) - spared_bytes_, 0);
  while (pool_.spare() - unwanted < limits_.reserve + size && !victims_.empty()) retire_best_victim();
  auto offset = pool_.find(size, limits_.reserve);
  while (!offset && !victims_.empty()) offset = pool_.find_around(retire_best_victim(), size);
  // Panels with gaps between them would evict each other for ever, though their sizes add up to less than the
  // memory.
  return offset && size > limits_.reserve ? pool_.slide_down(*offset, size) : offset;
}

Bytes TileCache::retire_best_victim() {
  const Bytes offset = victims_.extract(victims_.begin()).mapped();
  pool_.retire(offset);
  return offset;
}

void TileCache::admit(const Binding& binding, Bytes offset, Instruction& user,
                      std::vector<BufferId> overwrites) {
  const Tile tile = binding.tile;
  std::vector<Buffer> replaced;
  const Buffer buffer = pool_.take(offset, footprint(tile), ++last_id_, replaced);
  for (const Buffer& old : replaced) {
    overwrites.push_back(old.id);
    if (const auto owner = owners_.extract(old.id)) {
      put_away(owner.mapped(), residents_.at(owner.mapped()));
      if (const Resident gone = residents_.extract(owner.mapped()).mapped(); gone.is_spared)
        spared_bytes_ -= gone.buffer.size;
    }
  }
  residents_[tile] = Resident{buffer};
  owners_[buffer.id] = tile;

  if (reads(binding.access)) {
    Instruction fetch = fetch_instruction(tile, buffer);
    fetch.overwrites = std::move(overwrites);
    next_.push(std::move(fetch));
  } else {
    user.overwrites.insert(user.overwrites.end(), overwrites.begin(), overwrites.end());
  }
}

Instruction TileCache::fetch_instruction(Tile tile, Buffer target) {
  if (berths_.has(tile)) {
    residents_.at(tile).dirty = true;
    return berths_.restore({tile, Access::write, memory_, target});
  }
  if (auto copy = fetch_from_sibling(tile, target)) return std::move(*copy);
  if (memory_.tier == Tier::gpu || spilled_.contains(tile))
    return copy_command(tile, behind_, {}, memory_, target);
  if (memory_.tier == Tier::scratch || !tile.matrix->origin) {
    fail(ErrorKind::internal, "tile ({}, {}) of matrix {} is read before it has a value", tile.i, tile.j,
         tile.matrix->id);
  }
  return {Instruction::Kind::load, tile.matrix->origin, {{tile, Access::write, memory_, target}}};
}

// The peer that has sent least gives the tile, so a tile that all need spreads as through a tree. Without
// such a peer, the tile comes through the host.
std::optional<Instruction> TileCache::fetch_from_sibling(Tile tile, Buffer target) {
  TileCache* source = nullptr;
  for (const auto& [cache, is_peer] : siblings_) {
    if (is_peer && cache->residents_.contains(tile) &&
        (source == nullptr || cache->sent_to_peers_ < source->sent_to_peers_))
      source = cache;
  }
  if (source != nullptr) {
    source->sent_to_peers_ += target.size;
    return copy_command(tile, source->memory_, source->residents_.at(tile).buffer, memory_, target);
  }
  for (const auto& [cache, is_peer] : siblings_) {
    if (const auto found = cache->residents_.find(tile); found != cache->residents_.end())
      cache->write_back(tile, found->second);
  }
  return std::nullopt;
}

void TileCache::write_back(Tile tile, Resident& resident) {
  if (!resident.dirty) return;
  resident.dirty = false;
  if (memory_.tier == Tier::host) spilled_.insert(tile);
  next_.push(copy_command(tile, memory_, resident.buffer, behind_, {}));
}

void TileCache::put_away(Tile tile, Resident& resident) {
  auto saving = resident.dirty ? berths_.save({tile, Access::read, memory_, resident.buffer}) : std::nullopt;
  saving ? next_.push(std::move(*saving)) : write_back(tile, resident);
}

void TileCache::evict(Tile tile) {
  put_away(tile, residents_.at(tile));
  drop(tile);
}

void TileCache::drop(Tile tile) {
  const auto resident = residents_.extract(tile);
  if (!resident) return;
  victims_.erase(rank_of(resident.mapped()));
  if (resident.mapped().is_spared) spared_bytes_ -= resident.mapped().buffer.size;
  owners_.erase(resident.mapped().buffer.id);
  pool_.retire(resident.mapped().buffer.offset);
}

Bytes TileCache::footprint(Tile tile) const {
  return round_up(std::max<Bytes>(tile.matrix->tile_bytes(), 1), limits_.alignment);
}

}  // namespace outcore
