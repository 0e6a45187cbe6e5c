#pragma once

#include "plan/emulation/layout.hpp"
#include "plan/instruction.hpp"

namespace outcore {

/// Returns a stage that stands before the caches, and replaces the products that gain from it by conversions
/// to residues and by products of those. Consecutive products on one tile are merged into a deeper one. No
/// algorithm and no checkpoint sees any of this, and a save point between two merged tasks joins the next
/// one. Several ranks must meet at every save point, and so need `keeps_save_points`.
std::unique_ptr<InstructionSink> make_emulator(const Emulation& emulation, int gpus, bool keeps_save_points,
                                               InstructionSink& next);

}  // namespace outcore
