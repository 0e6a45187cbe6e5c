#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/device.hpp"

// A kernel is a small struct that holds its parameters and has
//   traits                                 its name and where it runs
//   access()                               one Access for each tile
//   operator()(Device&, TileView...)       the work
//   flops(TileView...)                     optional: its count in real arithmetic, from the shapes alone
//   reach()                                optional, for one that acts outside its tiles: the ranks that run
//   it

namespace outcore {

enum class Access : std::uint8_t { read, write, update };

constexpr bool reads(Access access) { return access != Access::write; }
constexpr bool writes(Access access) { return access != Access::read; }

/// For the c of c ← ⋯ + β c.
constexpr Access accumulator_access(Scalar beta) { return beta == 0.0 ? Access::write : Access::update; }

enum class Placement : std::uint8_t {
  arithmetic,  ///< a GPU where there is one, else a core; the kernel may only call its Device
  host,        ///< a core; the kernel may touch elements
  output,      ///< as host, on workers of its own, so that a slow file never holds up the input
  network,     ///< the executor sends or receives the tile
};

/// The ranks that run a task. One that runs on several may only read its tiles.
enum class Reach : std::uint8_t {
  holder,  ///< one that has its tiles, or the most of them
  first,
  every,
};

/// A host kernel may allocate two buffers, each no larger than this or than its tile. The plan allows for
/// them.
inline constexpr Bytes staging_limit = Bytes{512} * 1024;

struct KernelTraits {
  std::string_view name;
  Placement placement = Placement::arithmetic;
  bool urgent = false;  ///< on the critical path: runs as soon as it can, ahead of older tasks
  bool slow = false;    ///< far from GEMM's rate, so not worth a trial run to load its code
  bool follows_indices =
      false;  ///< an operand holds positions, so it cannot have a trial run on made-up entries
};

/// A complex multiply-add takes four real ones.
constexpr double flop_weight(DType dtype) { return is_complex(dtype) ? 4 : 1; }

/// a·b·c, in a type that cannot overflow.
constexpr double volume(Index a, Index b, Index c) {
  return static_cast<double>(a) * static_cast<double>(b) * static_cast<double>(c);
}

/// An arithmetic kernel kept on the cores.
template <class Arithmetic>
struct OnHost : Arithmetic {
  static constexpr KernelTraits traits{.name = Arithmetic::traits.name, .placement = Placement::host};
};

}  // namespace outcore
