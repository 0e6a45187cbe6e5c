#include "plan/placer.hpp"

namespace outcore {
namespace {

Index elements_of(Tile tile) { return tile.matrix->shape.rows * tile.matrix->shape.cols; }

/// Returns the largest tile among the eligible operands. Of equal tiles, it prefers one that the task writes.
std::optional<Tile> largest_of(const Task& task, const auto& is_eligible) {
  const auto size_of = [](const Operand& each) {
    return std::pair{each.tile.matrix->tile_bytes(), writes(each.access)};
  };
  const Operand* largest = nullptr;
  for (const Operand& operand : task.operands) {
    if (is_eligible(operand) && (largest == nullptr || size_of(operand) > size_of(*largest)))
      largest = &operand;
  }
  return largest == nullptr ? std::nullopt : std::optional(largest->tile);
}

}  // namespace

// There are many matrices of one tile row, so each starts where the last of its size ended.
int Placer::home_of(Tile tile) {
  const MatrixLayout& matrix = *tile.matrix;
  if (matrix.pin || !matrix.has_one_tile_row()) return distribution_.home_of(tile);
  Index& turns = turns_[matrix.tile_bytes()];
  const auto [first, is_new] = first_turns_.try_emplace(matrix.id, turns);
  if (is_new) turns += tile_count(matrix.shape.cols, matrix.tile.cols);
  return distribution_.place_in_turn(first->second + tile.j);
}

// A task goes to the largest tile that must stay. Failing that it goes to the largest that it writes, unless
// that is a vector beside a matrix, or a small part of a panel.
int Placer::choose(const Task& task) {
  const auto stays = [](const Operand& each) { return each.tile.matrix->pin || each.tile.matrix->is_spread; };
  if (const auto anchor = largest_of(task, stays)) return home_of(*anchor);
  const auto result = largest_of(task, [](const Operand& each) { return writes(each.access); });
  const auto source = largest_of(task, [](const Operand& each) { return !writes(each.access); });
  const bool follows_source =
      source &&
      (!result || (source->matrix->tile_bytes() >= 4 * result->matrix->tile_bytes() &&
                   (elements_of(*source) > elements_of(*result) || source->matrix->has_one_tile_row())));
  if (!follows_source) return home_of(result.value());
  const auto stray = strays_.find(*source);
  return stray == strays_.end() ? home_of(*source) : stray->second;
}

int Placer::place(const Task& task) {
  if (distribution_.places() == 1) return 0;
  const int chosen = task.rank_scope == RankScope::holder ? choose(task) : 0;
  for (const auto& [tile, access] : task.operands) {
    if (!writes(access)) continue;
    strays_.erase(tile);
    if (chosen != home_of(tile)) strays_.emplace(tile, chosen);
  }
  return chosen;
}

}  // namespace outcore
