#pragma once

#include "graph/task.hpp"

namespace outcore {

/// An origin that runs on a GPU, and may read tiles of matrices of its own. Its kernel takes the tile to be
/// filled first. A derived tile is dropped when it is evicted, and never written back or saved.
class Derivation : public Kernel {
 public:
  struct Operands {
    std::vector<Tile> shared;  ///< Other derived tiles read these too.
    std::vector<Tile> own;     ///< These are of no use once the derived tile is written or discarded.
  };

  [[nodiscard]] virtual Operands operands_of(Tile tile) const = 0;
};

/// Derives tiles with a kernel that takes no other operand, and only calls its Device.
template <class Body>
std::shared_ptr<const Derivation> derived_by(Body body) {
  class Alone final : public Derivation {
   public:
    explicit Alone(Body body) : body_(std::move(body)) {}
    [[nodiscard]] Operands operands_of(Tile /*tile*/) const override { return {}; }
    [[nodiscard]] const KernelTraits& traits() const override { return Body::traits; }
    [[nodiscard]] Parameters parameters() const override { return {}; }
    void run(Device& device, std::span<const TileView> tiles) const override { body_(device, tiles.front()); }

   private:
    Body body_;
  };
  return std::make_shared<const Alone>(std::move(body));
}

/// GPU memory outside the budget, in which evicted tiles can wait instead of going to the host. Each berth
/// takes one tile of exactly its shape.
struct Annex {
  struct Berth {
    Shape shape;
    std::shared_ptr<const Kernel> save;
    std::shared_ptr<const Kernel> restore;
  };

  DType dtype = DType::f64;
  std::vector<Berth> berths;
};

}  // namespace outcore
