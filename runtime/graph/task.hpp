#pragma once

#include <memory>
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
};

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
    void run(Device& device, std::span<const TileView> tiles) const override {
      decltype(body_.access()) access{};
      std::array<TileView, access.size()> views;
      std::copy(tiles.begin(), tiles.end(), views.begin());
      std::apply([&](auto... view) { body_(device, view...); }, views);
    }
    void conclude(const Findings& findings) const override {
      if constexpr (requires { body_.conclude(findings); }) body_.conclude(findings);
    }

   private:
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
  std::string_view stage;
  bool tf32 = false;
  RankScope rank_scope = RankScope::holder;
  Message message;  ///< Only a task on the network has one.
};

}  // namespace outcore
