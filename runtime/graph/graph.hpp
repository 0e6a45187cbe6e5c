#pragma once

#include <deque>
#include <memory>
#include <utility>

#include "graph/blocking.hpp"
#include "graph/task.hpp"
#include "graph/tiled_matrix.hpp"

namespace outcore {

/// What algorithms are written against. Tasks take effect as if they ran one by one in submission order.
/// A task's error is thrown from a later submit() or from wait().
class Graph {
 public:
  Graph(Index tile, Blocking blocking) : tile_(tile), blocking_(blocking) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  virtual ~Graph() = default;

  /// A general matrix; it takes no memory until its tiles are used. See MatrixLayout::origin.
  TiledMatrix create(Shape shape, DType dtype, std::shared_ptr<const Kernel> origin = nullptr) {
    const auto id = static_cast<int>(matrices_->size());
    return TiledMatrix(matrices_->emplace_back(MatrixLayout{id, shape, dtype, tile_, std::move(origin)}));
  }

  TiledMatrix zeros(Shape shape, DType dtype) {
    return create(shape, dtype, erase(SetIdentity{.diagonal = 0}));
  }

  template <class Body, class... Tiles>
  void submit(Body body, Tiles... tiles) {
    const std::array<Access, sizeof...(Tiles)> access = body.access();
    Task task;
    task.operands.reserve(access.size());
    (task.operands.push_back({tiles, access.at(task.operands.size())}), ...);
    if constexpr (requires { body.flops(tiles.view()...); }) {
      task.flops = body.flops(tiles.view()...) * flop_weight(task.operands.front().tile.matrix->dtype);
    }
    task.kernel = erase(std::move(body));
    enqueue(std::move(task));
  }

  /// Calls body(i, j, k) over a loop nest of `extent` tiles, in the order that suits the budgets.
  template <class Body>
  void for_each(Box extent, Body body) const {
    for_each_blocked(extent, blocking_, body);
  }

  /// Calls body(tile) for each tile that the matrix stores.
  template <class Body>
  void for_each_tile(const TiledMatrix& a, Body body) const {
    for_each({a.tile_rows(), a.tile_cols(), 1}, [&](Index i, Index j, Index /*k*/) {
      if (i >= j || a.structure() == Structure::general) body(a(i, j));
    });
  }

  /// Frees the tile in every memory; it is then as if no task had written it.
  virtual void discard(Tile tile) = 0;

  /// Returns when all submitted tasks have run.
  virtual void wait() = 0;

  /// Waits, and gives the value of a 1×1 f64 matrix. In a dry run, where no kernel runs, that is 0.
  double await_scalar(TiledMatrix scalar) {
    const auto value = std::make_shared<double>(0);
    submit(Inspect{[value](TileView tile) { *value = tile.at<double>(0, 0); }}, scalar(0, 0));
    discard(scalar(0, 0));
    wait();
    return *value;
  }

  /// A Tile stays valid for as long as the graph, or this, lives.
  [[nodiscard]] std::shared_ptr<const void> matrices() const { return matrices_; }

 protected:
  virtual void enqueue(Task task) = 0;

 private:
  Index tile_;
  Blocking blocking_;
  std::shared_ptr<std::deque<MatrixLayout>> matrices_ = std::make_shared<std::deque<MatrixLayout>>();
};

}  // namespace outcore
