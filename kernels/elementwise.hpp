#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "kernels/kernel.hpp"

// The O(b²) kernels: loops over elements, on the cores. Norms and logarithms gather in f64 tiles.

namespace outcore {

/// What the tiles of a matrix stand for. All but `general` keep only the lower triangle.
enum class Structure : std::uint8_t { general, hermitian, triangular };

/// a ← its part of `diagonal` times the identity.
struct SetIdentity {
  double diagonal = 1;

  static constexpr KernelTraits traits{.name = "set", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView a) const;
};

/// full ← the diagonal tile `lower`, with its upper triangle spelled out.
struct CompleteDiagonalTile {
  Structure structure = Structure::hermitian;

  static constexpr KernelTraits traits{.name = "complete", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView lower, TileView full) const;
};

/// full ← a part of the tile a, and zeros.
struct KeepPart {
  Part part = Part::upper;

  static constexpr KernelTraits traits{.name = "complete", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView a, TileView full) const;
};

/// Completes a Hermitian tile in place. Its diagonal becomes real.
struct CompleteInPlace {
  static constexpr KernelTraits traits{.name = "complete", .placement = Placement::host};
  static auto access() { return std::array{Access::update}; }
  void operator()(Device& device, TileView a) const;
};

/// b ← aᴴ
struct Mirror {
  static constexpr KernelTraits traits{.name = "mirror", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView a, TileView b) const;
};

/// b ← diag(d) a on the left, a diag(d) on the right, for a column d of a's real type.
struct MultiplyByDiagonal {
  Side side = Side::left;

  static constexpr KernelTraits traits{.name = "weigh", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::read, Access::write}; }
  void operator()(Device& device, TileView d, TileView a, TileView b) const;
};

/// Throws unless Potrf succeeded on the diagonal tile l; then logdet += log det(l lᴴ).
struct CheckPotrf {
  std::string metric;              ///< the matrix's name, if it is the metric of an eigenproblem
  std::string_view if_indefinite;  ///< This literal says how to do the job with an indefinite matrix.

  static constexpr KernelTraits traits{.name = "check pivots", .placement = Placement::host, .urgent = true};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView l, TileView status, TileView logdet) const;
};

/// Throws if the diagonal tile l of a given factor is singular; then logdet += log det(l lᴴ).
struct CheckFactor {
  static constexpr KernelTraits traits{.name = "check factor", .placement = Placement::host, .urgent = true};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView l, TileView logdet) const;
};

/// What CheckResult has seen in the tiles of one result.
struct ResultRange {
  std::atomic<bool> has_digits = false;  ///< Some entry is large enough to lose at most 4 bits to underflow.
  std::atomic<bool> has_infinity = false;
};

/// Throws if a tile of a result has overflowed.
struct CheckResult {
  Structure structure = Structure::general;
  std::shared_ptr<ResultRange> range;  ///< This is optional, unless `allows_infinity` is set.
  bool allows_infinity = false;

  static constexpr KernelTraits traits{.name = "check result", .placement = Placement::host};
  static auto access() { return std::array{Access::read}; }
  void operator()(Device& device, TileView tile) const;
};

/// sums(j) += Σᵢ |a(i, j)|²
struct AddColumnSquares {
  static constexpr KernelTraits traits{.name = "column squares", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView a, TileView sums) const;
};

/// sums(i) += Σⱼ |op(a)(i, j)|
struct AddRowMagnitudes {
  Op op = Op::none;

  static constexpr KernelTraits traits{.name = "row sums", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView a, TileView sums) const;
};

/// largest ← max(largest, |a(i, j)|); a NaN wins.
struct TakeLargestMagnitude {
  static constexpr KernelTraits traits{.name = "largest", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView a, TileView largest) const;
};

/// count += 1 unless the packed tiles a and b have the same bits.
struct CountMismatch {
  static constexpr KernelTraits traits{.name = "compare", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView a, TileView b, TileView count) const;
};

/// y += α x
struct AddScaled {
  Scalar alpha = 1;

  static constexpr KernelTraits traits{.name = "add", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView x, TileView y) const;
};

/// Only brings a tile to host memory.
struct Touch {
  static constexpr KernelTraits traits{.name = "inspect", .placement = Placement::host};
  static auto access() { return std::array{Access::read}; }
  void operator()(Device& /*device*/, TileView /*a*/) const {}
};

/// Shows a tile to the caller, in host memory, on every rank.
struct Inspect {
  std::function<void(TileView)> look;

  static constexpr KernelTraits traits{.name = "inspect", .placement = Placement::host};
  static auto access() { return std::array{Access::read}; }
  static Reach reach() { return Reach::every; }
  void operator()(Device& /*device*/, TileView a) const { look(a); }
};

/// Lets the caller set or change a tile, in host memory.
struct Edit {
  std::function<void(TileView)> change;
  Access how = Access::write;

  static constexpr KernelTraits traits{.name = "set", .placement = Placement::host};
  [[nodiscard]] auto access() const { return std::array{how}; }
  void operator()(Device& /*device*/, TileView a) const { change(a); }
};

/// How a message about an overflow ends, after it has advised scaling.
constexpr std::string_view or_more_range(DType dtype) {
  return is_double_precision(dtype) ? "" : ", or use a --dtype of double precision";
}

/// Whether a holds neither NaN nor Inf.
bool all_finite(TileView a);

}  // namespace outcore
