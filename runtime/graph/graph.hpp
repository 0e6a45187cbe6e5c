#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "graph/basic_tasks.hpp"
#include "graph/blocking.hpp"
#include "graph/derivation.hpp"
#include "graph/sizing.hpp"
#include "graph/task.hpp"
#include "graph/tiled_matrix.hpp"

namespace outcore {

/// Algorithms submit their tasks to a Graph. The tasks take effect as if they ran one by one in that order. A
/// task's error is thrown from a later submit() or from wait().
class Graph {
 public:
  Graph(SizingBasis sizing, Blocking blocking) : sizing_(std::move(sizing)), blocking_(blocking) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  virtual ~Graph() = default;

  /// A general matrix; it takes no memory until its tiles are used. See MatrixLayout::origin.
  TiledMatrix create(Shape shape, DType dtype, std::shared_ptr<const Kernel> origin = nullptr) {
    return create_with_tiles(shape, dtype, {sizing_.tile, sizing_.tile}, std::move(origin));
  }

  /// Creates a matrix with another tile shape. The Workload must allow for tiles that are larger than the
  /// plan's.
  TiledMatrix create_with_tiles(Shape shape, DType dtype, Shape tile,
                                std::shared_ptr<const Kernel> origin = nullptr) {
    const auto id = static_cast<int>(matrices_->size());
    tile = {std::max<Index>(tile.rows, 1), std::max<Index>(tile.cols, 1)};
    return TiledMatrix(matrices_->emplace_back(MatrixLayout{id, shape, dtype, tile, std::move(origin)}));
  }

  /// Creates a matrix that is one tile.
  Tile create_tile(Shape shape, DType dtype) { return create_with_tiles(shape, dtype, shape)(0, 0); }

  /// Returns a tile for a library's temporary data. Its size is no part of a checkpoint.
  Tile create_workspace(Index entries, DType dtype) { return create_workspaces(entries, 1, dtype)(0, 0); }

  /// Returns a row of such tiles.
  TiledMatrix create_workspaces(Index entries, Index count, DType dtype) {
    TiledMatrix row = create_with_tiles({entries, count}, dtype, {entries, 1});
    matrices_->back().is_workspace = true;
    return row;
  }

  /// Lets a GPU make the tiles of the matrix that was created last.
  void derive_latest(std::shared_ptr<const Derivation> derivation) {
    if (derives_) matrices_->back().derivation = std::move(derivation);
  }
  /// Says whether a GPU may do so for the matrices that follow.
  void allow_deriving(bool allowed) { derives_ = allowed; }

  /// Keeps a matrix's tiles at the places that the pin names, from now on. This changes no task.
  void pin(Tile any, Pin where = {}) { matrices_->at(any.matrix->id).pin = where; }
  /// Keeps the tiles of a matrix that an algorithm passes over many times at their places, evenly spread.
  void spread(const TiledMatrix& a) { matrices_->at(a(0, 0).matrix->id).is_spread = true; }

  TiledMatrix zeros(Shape shape, DType dtype) {
    return create(shape, dtype, erase(SetIdentity{.diagonal = 0}));
  }

  template <class Body, class... Tiles>
  void submit(Body body, Tiles... tiles) {
    const std::array<Access, sizeof...(Tiles)> access = body.access();
    Task task{.stage = stage_, .tf32 = tf32_, .may_be_emulated = emulates_};
    task.operands.reserve(access.size());
    (task.operands.push_back({tiles, access.at(task.operands.size())}), ...);
    if constexpr (requires { body.flops(tiles.view()...); }) {
      task.flops = body.flops(tiles.view()...) * flop_weight(task.operands.front().tile.matrix->dtype);
    }
    if constexpr (requires { body.seconds(sizing_.device, tiles.view()...); }) {
      if (sizing_.device.is_gpu) task.likely_seconds = body.seconds(sizing_.device, tiles.view()...);
    }
    if constexpr (requires { body.rank_scope(); }) task.rank_scope = body.rank_scope();
    task.kernel = erase(std::move(body));
    enqueue(std::move(task));
  }

  /// Calls body(i, j, k) over a loop nest of `extent` tiles, in the order that suits the budgets.
  template <class Body>
  void for_each(LoopBox extent, Body body) const {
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
  void begin_stage(std::string_view name) {
    if (!is_stage_held_) stage_ = name;
  }

  /// Calls `body`, and files all its tasks under one stage, whichever others it begins.
  template <class Body>
  void in_one_stage(std::string_view name, Body body) {
    begin_stage(name);
    const bool was_held = std::exchange(is_stage_held_, true);
    body();
    is_stage_held_ = was_held;
  }

  /// Says whether the tasks that follow may round single precision to TF32, for a GPU's tensor cores.
  void allow_tf32(bool allowed) { tf32_ = allowed; }

  /// Says whether a plan that emulates products may do so in the tasks that follow.
  void allow_emulation(bool allowed) { emulates_ = allowed; }

  /// Ends the tasks that a checkpoint can stand for. A resumed run repeats all later ones, so they may act
  /// outside tiles and depend on data; they may not write the matrices that exist now.
  virtual void seal() {}

  [[nodiscard]] const SizingBasis& sizing() const { return sizing_; }

  /// Frees the tile in every memory; it is then as if no task had written it.
  virtual void discard(Tile tile) = 0;

  /// A hint: if the memory where the arithmetic runs is short, this tile should be the next to leave it.
  virtual void release(Tile tile) = 0;

  /// A hint: panels are about to fill that memory. Any tile may leave it, so that they lie side by side.
  virtual void vacate() {}

  /// Offers the only GPU more room, or with an empty annex takes it back, and with it any tiles that lie
  /// there. No task may be waiting to run.
  virtual void lend(const Annex& /*annex*/) {}

  void discard_all(const TiledMatrix& a) {
    for_each_tile(a, [&](Tile tile) { discard(tile); });
  }

  /// Discards the tiles of the matrices with these numbers, which matrix_count() tells.
  void discard_matrices(Range numbers) {
    for (Index id = numbers.first; id < numbers.end; ++id) discard_all(TiledMatrix(matrices_->at(id)));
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

  /// Tells whether a checkpoint has done the next task already, so that it will be dropped.
  [[nodiscard]] virtual bool is_catching_up() const { return false; }

  /// Waits, and gives the entries of an f64 tile. A checkpoint does not count this among its tasks. There are
  /// no entries in a dry run, nor while the graph is catching up.
  virtual std::optional<std::vector<double>> await_entries(Tile tile) {
    const auto entries = std::make_shared<std::optional<std::vector<double>>>();
    submit(Inspect{[entries](TileView a) {
             entries->emplace(a.as<double>(), a.as<double>() + a.rows * a.cols);
           }},
           tile);
    wait();
    return *entries;
  }

  /// Iterates on data. `body(round)` submits a round that updates the f64 tile `state`, and
  /// `is_done(entries)` judges that tile. A dry run has no entries, and submits `dry_rounds` rounds. A
  /// resumed run does not judge a round that its checkpoint has left behind, since the first run went on from
  /// there.
  template <class Body, class Judge>
  void repeat(Index dry_rounds, Tile state, Body body, Judge is_done) {
    for (Index round = 0;; ++round) {
      body(round);
      const auto entries = await_entries(state);
      if (entries ? is_done(*entries) : !is_catching_up() && --dry_rounds <= 0) return;
    }
  }

  /// A Tile stays valid for as long as the graph, or this, lives.
  [[nodiscard]] std::shared_ptr<const void> matrices() const { return matrices_; }

  [[nodiscard]] Index matrix_count() const { return std::ssize(*matrices_); }
  [[nodiscard]] const Blocking& blocking() const { return blocking_; }

  /// Takes the Task that submit() has built.
  virtual void enqueue(Task task) = 0;
  /// Hands a save point to what stands behind the caches, in its place among the tasks.
  virtual void save_point(const std::shared_ptr<const SavePoint>& /*point*/) {}

 protected:
  /// A graph that hands its tasks to another, and so shares its matrices.
  Graph(SizingBasis sizing, Blocking blocking, const Graph& behind)
      : sizing_(std::move(sizing)), blocking_(blocking), matrices_(behind.matrices_) {}

 private:
  SizingBasis sizing_;
  std::string_view stage_;
  bool is_stage_held_ = false;
  bool tf32_ = false;
  bool emulates_ = false;
  bool derives_ = true;
  Blocking blocking_;
  std::shared_ptr<std::deque<MatrixLayout>> matrices_ = std::make_shared<std::deque<MatrixLayout>>();
};

}  // namespace outcore
