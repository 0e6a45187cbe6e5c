#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "kernels/device.hpp"
#include "kernels/profile.hpp"

// A kernel is a small struct with these members:
//   traits                            its display name, and where it runs
//   access()                          one Access for each tile
//   operator()(Device&, TileView...)  the work; if it takes a Blas& instead, its products can be emulated
//   accuracy                          optional: what such products must keep, by default Accuracy::entrywise
//   parameters()                      optional: the fields that decide what it writes, for checkpoints
//   flops(TileView...)                optional: its count in real arithmetic, from the shapes alone
//   seconds(profile, TileView...)     optional: its time on a GPU, where the flops do not tell that
//   conclude(const Findings&)         optional: acts on what a GPU has noticed, once the kernel has run
//   rank_scope()                      optional: the ranks that run it, if it acts outside its tiles

namespace outcore {

enum class Access : std::uint8_t { read, write, update };

constexpr bool reads(Access access) { return access != Access::write; }
constexpr bool writes(Access access) { return access != Access::read; }

/// Returns the access that c ← ⋯ + β c has to c.
constexpr Access accumulator_access(Scalar beta) { return beta == 0.0 ? Access::write : Access::update; }

enum class Placement : std::uint8_t {
  arithmetic,  ///< It runs on a GPU if there is one, so it may only call its Device.
  host,        ///< It runs on a core, and may touch the entries.
  output,      ///< It runs on workers of its own, so that a slow file never holds up the input.
  network,     ///< The executor sends or receives the tile.
};

/// The ranks that run a task. One that runs on several may only read its tiles.
enum class RankScope : std::uint8_t {
  holder,  ///< The rank that has most of its tiles runs it.
  first,
  every,
};

/// A host kernel may allocate two buffers, each no larger than this or than its tile. The plan allows for
/// them.
inline constexpr Bytes staging_limit = Bytes{512} * 1024;

struct KernelTraits {
  std::string_view name;
  Placement placement = Placement::arithmetic;
  bool urgent = false;           ///< It is on the critical path, and runs ahead of older tasks.
  bool slow = false;             ///< It is far from GEMM's rate, and gets no trial run to load its code.
  bool runs_long = false;        ///< It is a long loop of products, and gets no trial run.
  bool follows_indices = false;  ///< An operand holds positions, so made-up entries would not do.
  /// It uses GPU memory outside its tiles, or the findings, and gets no trial run.
  bool acts_outside = false;
  /// Its launch reads the findings of the kernels that wrote its operands, so those must have ended.
  bool reads_findings = false;

  [[nodiscard]] constexpr bool gets_trial_run() const {
    return !(slow || runs_long || follows_indices || acts_outside);
  }
};

/// A hash of a kernel's fields. Thread counts, and numbers that come from the entries, must stay out of it.
struct Parameters {
  template <class... Fields>
  Parameters(Fields... fields) {
    (add(fields), ...);
  }

  std::uint64_t hash = 0;

 private:
  template <class Field>
  void add(Field field) {
    if constexpr (std::is_same_v<Field, Scalar>) {
      add(Parameters(field.real(), field.imag()).hash);
    } else if constexpr (std::is_same_v<Field, double>) {
      add(std::bit_cast<std::uint64_t>(field));
    } else {
      hash = std::rotl(hash, 23) * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(field);
    }
  }
};

/// A complex multiply-add takes four real ones.
constexpr double flop_weight(DType dtype) { return is_complex(dtype) ? 4 : 1; }

/// Returns the time of products in that type, whose flops are counted as if it were real.
inline double product_seconds(const DeviceProfile& device, double flops, DType dtype) {
  return flop_weight(dtype) * flops / device.rate_in(dtype);
}

/// Returns a GPU's time to factor a tall panel by LU or QR. Each column takes a launch and a pass over a few
/// others, and the rest is products.
inline double panel_seconds(const DeviceProfile& gpu, TileView panel, double flops) {
  const auto bytes = static_cast<double>(32 * panel.rows * size_of(panel.dtype));
  return static_cast<double>(panel.cols) * (8e-6 + bytes * gpu.flops_per_memory_byte / gpu.single_flops) +
         product_seconds(gpu, flops, panel.dtype);
}

/// Returns a·b·c in a type that cannot overflow.
constexpr double volume(Index a, Index b, Index c) {
  return static_cast<double>(a) * static_cast<double>(b) * static_cast<double>(c);
}

/// Puts an arithmetic kernel on the critical path.
template <class Arithmetic>
struct Urgent : Arithmetic {
  static constexpr KernelTraits traits{.name = Arithmetic::traits.name, .urgent = true};
};

/// Keeps an arithmetic kernel on the cores.
template <class Arithmetic>
struct OnHost : Arithmetic {
  static constexpr KernelTraits traits{.name = Arithmetic::traits.name, .placement = Placement::host};
};

}  // namespace outcore
