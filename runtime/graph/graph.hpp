#pragma once

#include <deque>
#include <memory>
#include <utility>

#include "graph/blocking.hpp"
#include "graph/task.hpp"
#include "graph/tiled_matrix.hpp"
#include "kernels/basic.hpp"

namespace outcore {

/// The changes to the algorithms' tasks. A resumed run keeps to those that its checkpoint knew.
enum class Revision {
  first = 0,
  reflects_in_blocks = 1,
  /// QR scales each column, the factorizations judge their accuracy, and right-hand sides get wide panels.
  guards_accuracy = 2,
  latest = guards_accuracy
};

/// What the plan has set aside, for algorithms that size their own work space.
struct Room {
  Index tile = 1;
  bool on_gpu = false;
  Bytes arithmetic = 0;  ///< for tiles that stay where the arithmetic runs
  Bytes host = 0;
  int cores = 1;
  Revision revision = Revision::latest;
  // The rest never changes which tasks there are, so a resumed run has its own.
  int threads = 1;       ///< for a kernel beside which nothing else can run
  int task_threads = 1;  ///< more where tasks run one at a time

  [[nodiscard]] bool guards_accuracy() const { return revision >= Revision::guards_accuracy; }
};

/// What algorithms are written against. Tasks take effect as if they ran one by one in submission order.
/// A task's error is thrown from a later submit() or from wait().
class Graph {
 public:
  Graph(Room room, Blocking blocking) : room_(room), blocking_(blocking) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  virtual ~Graph() = default;

  /// A general matrix; it takes no memory until its tiles are used. See MatrixLayout::origin.
  TiledMatrix create(Shape shape, DType dtype, std::shared_ptr<const Kernel> origin = nullptr) {
    return create_with_tiles(shape, dtype, {room_.tile, room_.tile}, std::move(origin));
  }

  /// The same with another tile shape. The Workload must allow for tiles that are larger than the plan's.
  TiledMatrix create_with_tiles(Shape shape, DType dtype, Shape tile,
                                std::shared_ptr<const Kernel> origin = nullptr) {
    const auto id = static_cast<int>(matrices_->size());
    tile = {std::max<Index>(tile.rows, 1), std::max<Index>(tile.cols, 1)};
    return TiledMatrix(matrices_->emplace_back(MatrixLayout{id, shape, dtype, tile, std::move(origin)}));
  }

  /// A matrix that is one tile.
  Tile create_tile(Shape shape, DType dtype) { return create_with_tiles(shape, dtype, shape)(0, 0); }

  TiledMatrix zeros(Shape shape, DType dtype) {
    return create(shape, dtype, erase(SetIdentity{.diagonal = 0}));
  }

  template <class Body, class... Tiles>
  void submit(Body body, Tiles... tiles) {
    const std::array<Access, sizeof...(Tiles)> access = body.access();
    Task task{.stage = stage_, .tf32 = tf32_};
    task.operands.reserve(access.size());
    (task.operands.push_back({tiles, access.at(task.operands.size())}), ...);
    if constexpr (requires { body.flops(tiles.view()...); }) {
      task.flops = body.flops(tiles.view()...) * flop_weight(task.operands.front().tile.matrix->dtype);
    }
    if constexpr (requires { body.reach(); }) task.reach = body.reach();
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

  /// Names the tasks that follow, for the progress bar, the trace and the report. The name must be a literal.
  void begin_stage(std::string_view name) { stage_ = name; }

  /// Whether the tasks that follow may use a GPU's tensor cores in single precision, at 11 bits an operand.
  void allow_tf32(bool allowed) { tf32_ = allowed; }

  /// Ends the tasks that a checkpoint can stand for. A resumed run repeats all later ones, so they may act
  /// outside tiles and depend on data; they may not write the matrices that exist now.
  virtual void seal() {}

  [[nodiscard]] const Room& room() const { return room_; }

  /// Frees the tile in every memory; it is then as if no task had written it.
  virtual void discard(Tile tile) = 0;

  /// A hint: if the memory where the arithmetic runs is short, this tile should be the next to leave it.
  virtual void release(Tile tile) = 0;

  void discard_all(const TiledMatrix& a) {
    for_each_tile(a, [&](Tile tile) { discard(tile); });
  }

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

  [[nodiscard]] Index matrix_count() const { return std::ssize(*matrices_); }
  [[nodiscard]] const Blocking& blocking() const { return blocking_; }

  /// What submit() comes down to.
  virtual void enqueue(Task task) = 0;
  /// Hands a mark to what stands behind the caches, in its place among the tasks.
  virtual void mark(const std::shared_ptr<const Mark>& /*mark*/) {}

 protected:
  /// A graph that hands its tasks to another, and so shares its matrices.
  Graph(Room room, Blocking blocking, const Graph& behind)
      : room_(room), blocking_(blocking), matrices_(behind.matrices_) {}

 private:
  Room room_;
  std::string_view stage_;
  bool tf32_ = false;
  Blocking blocking_;
  std::shared_ptr<std::deque<MatrixLayout>> matrices_ = std::make_shared<std::deque<MatrixLayout>>();
};

}  // namespace outcore
