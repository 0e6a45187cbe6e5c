#pragma once

#include "kernels/arithmetic.hpp"
#include "kernels/portable/gpu_array.hpp"
#include "plan/emulation/calls.hpp"

// The kernels of an emulated product. A panel's tile stands for its first unit, and so gives its address and
// its place among the device's findings.

namespace outcore {

/// A block of a tile as it enters a panel, where each of its lines is a column.
struct PanelSource {
  TileBlock block;
  bool transposes = false;
  bool conjugates = false;

  [[nodiscard]] Index depth() const { return (transposes ? block.cols : block.rows).size(); }
  [[nodiscard]] Index lines() const { return (transposes ? block.rows : block.cols).size(); }
  [[nodiscard]] PanelSource part(Range along, Range of_lines) const {
    return {transposes ? block.part(of_lines, along) : block.part(along, of_lines), transposes, conjugates};
  }

  friend bool operator==(const PanelSource&, const PanelSource&) = default;
};

inline ResiduePanel placed(ResiduePanel panel, TileView first_unit) {
  panel.data = first_unit.data;
  return panel;
}

inline PanelFindings& findings_of(Device& device, TileView first_unit) {
  return device.findings().panels.at(first_unit.first_col);
}

struct CopyToPanel {
  PanelSource source;
  ResiduePanel panel;
  Index top = 0;  ///< The source's lines start at this depth of the panel.

  static constexpr KernelTraits traits{.name = "gather operand", .urgent = true};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView tile, TileView unit) const {
    device.residues()->copy_to_panel(
        {source.block.in(tile), placed(panel, unit).entries().block(top, 0, {source.depth(), panel.lines}),
         source.transposes, source.conjugates});
  }
};

struct ConvertPanel {
  ResiduePanel panel;

  static constexpr KernelTraits traits{.name = "residues", .urgent = true};
  static auto access() { return std::array{Access::update}; }
  void operator()(Device& device, TileView unit) const {
    findings_of(device, unit) = {};
    device.residues()->convert(placed(panel, unit), &findings_of(device, unit));
  }
};

/// Sets c ← α aᴴ b + β c. If residues would not keep the accuracy, the panels' entries are multiplied
/// natively.
struct MultiplyPanels {
  ResidueProduct product;
  TileBlock c;
  Accuracy accuracy = Accuracy::entrywise;
  std::shared_ptr<bool> is_emulated;
  Index native_depth =
      1;  ///< Native sums are no longer than those of the unmerged tasks, or they would round more.

  static constexpr KernelTraits traits{.name = "emulated gemm", .reads_findings = true};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }

  /// In two even lines, at least half of the pairs of entries are large. So their entry of |a|ᵀ |b| is at
  /// least 1/512 of the product of their norms.
  [[nodiscard]] bool is_accurate(const PanelFindings& a, const PanelFindings& b) const {
    if (a.has_invalid_entry != 0 || b.has_invalid_entry != 0) return false;
    return accuracy == Accuracy::normwise || a.is_uneven + b.is_uneven == 0 ||
           a.is_rounded + b.is_rounded == 0;
  }

  void operator()(Device& device, TileView unit_a, TileView unit_b, TileView tile) const {
    const ResidueProduct job{
        product.alpha, placed(product.a, unit_a), placed(product.b, unit_b), product.beta,
        c.in(tile),    product.is_hermitian};
    *is_emulated = is_accurate(findings_of(device, unit_a), findings_of(device, unit_b));
    if (*is_emulated) return device.residues()->multiply(job);
    for (Index first = 0; first < job.a.depth; first += native_depth) {
      const auto part_of = [&](const ResiduePanel& panel) {
        return panel.entries().block(first, 0, {std::min(native_depth, panel.depth - first), panel.lines});
      };
      const Scalar beta = first == 0 ? job.beta : 1;
      if (job.is_hermitian) {
        Herk{Op::adjoint, job.alpha.real(), beta.real()}(device, part_of(job.a), job.c);
      } else {
        device.gemm(Op::adjoint, Op::none, job.alpha, part_of(job.a), part_of(job.b), beta, job.c);
      }
    }
  }
};

}  // namespace outcore
