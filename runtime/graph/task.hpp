#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/tiled_matrix.hpp"
#include "kernels/kernel.hpp"

namespace outcore {

/// A kernel struct (kernels/kernel.hpp) with its type erased.
class Kernel {
 public:
  virtual ~Kernel() = default;
  [[nodiscard]] virtual const KernelTraits& traits() const = 0;
  [[nodiscard]] virtual Parameters parameters() const = 0;
  virtual void run(Device& device, std::span<const TileView> tiles) const = 0;
  virtual void conclude(const Findings& /*findings*/) const {}

  /// If the kernel calls nothing but a Blas, this runs it on that one, and returns what its products must
  /// keep.
  virtual std::optional<Accuracy> run_on_blas(Blas& /*blas*/, std::span<const TileView> /*tiles*/) const {
    return std::nullopt;
  }
};

template <class Body>
using TilesOf = std::array<TileView, std::tuple_size_v<decltype(std::declval<const Body&>().access())>>;

template <class Body>
constexpr bool takes_blas() {
  return std::apply([](auto... tile) { return std::is_invocable_v<const Body&, Blas&, decltype(tile)...>; },
                    TilesOf<Body>{});
}

template <class Body>
std::shared_ptr<const Kernel> erase(Body body) {
  class Erased final : public Kernel {
   public:
    explicit Erased(Body body) : body_(std::move(body)) {}
    [[nodiscard]] const KernelTraits& traits() const override { return Body::traits; }
    [[nodiscard]] Parameters parameters() const override {
      if constexpr (requires { body_.parameters(); }) return body_.parameters();
      return {};
    }
    void run(Device& device, std::span<const TileView> tiles) const override { call(device, tiles); }
    std::optional<Accuracy> run_on_blas(Blas& blas, std::span<const TileView> tiles) const override {
      if constexpr (takes_blas<Body>()) {
        call(blas, tiles);
        if constexpr (requires { body_.accuracy; }) return body_.accuracy;
        return Accuracy::entrywise;
      }
      return std::nullopt;
    }
    void conclude(const Findings& findings) const override {
      if constexpr (requires { body_.conclude(findings); }) body_.conclude(findings);
    }

   private:
    void call(std::conditional_t<takes_blas<Body>(), Blas, Device>& device,
              std::span<const TileView> tiles) const {
      TilesOf<Body> views;
      std::copy_n(tiles.begin(), views.size(), views.begin());
      std::apply([&](auto... view) { body_(device, view...); }, views);
    }

    Body body_;
  };
  return std::make_shared<const Erased>(std::move(body));
}

struct Operand {
  Tile tile;
  Access access = Access::read;
};

/// One trip of a tile between two ranks.
struct Message {
  Index number = 0;  ///< All ranks' messages are numbered in the program's order.
  int peer = 0;
};

/// A moment between two tasks, at which a checkpoint can be saved.
struct SavePoint {
  Index steps = 0;
  std::uint64_t fingerprint = 0;
  std::vector<Tile> outdated;  ///< These were written or discarded since the last save point.
  bool is_sealed = false;
};

struct Task {
  std::shared_ptr<const Kernel> kernel;
  std::vector<Operand> operands;
  double flops = 0;
  std::optional<double> likely_seconds;  ///< A kernel may know its time on a GPU better than its flops tell.
  std::string_view stage;
  bool tf32 = false;
  bool may_be_emulated = false;
  RankScope rank_scope = RankScope::holder;
  Message message;  ///< Only a task on the network has one.
  int place = 0;    ///< A Placer chooses this.
};

}  // namespace outcore
