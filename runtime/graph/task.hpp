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
  virtual void run(Device& device, std::span<const TileView> tiles) const = 0;
};

template <class Body>
std::shared_ptr<const Kernel> erase(Body body) {
  class Erased final : public Kernel {
   public:
    explicit Erased(Body body) : body_(std::move(body)) {}
    [[nodiscard]] const KernelTraits& traits() const override { return Body::traits; }
    void run(Device& device, std::span<const TileView> tiles) const override {
      decltype(body_.access()) access{};
      std::array<TileView, access.size()> views;
      std::copy(tiles.begin(), tiles.end(), views.begin());
      std::apply([&](auto... view) { body_(device, view...); }, views);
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

struct Task {
  std::shared_ptr<const Kernel> kernel;
  std::vector<Operand> operands;
  double flops = 0;
  std::string_view stage;
  bool tf32 = false;
};

}  // namespace outcore
