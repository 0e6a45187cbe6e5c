#include "algorithms/qr.hpp"

#include <cmath>

#include "algorithms/transfer.hpp"
#include "kernels/general/qr.hpp"
#include "kernels/scaling.hpp"

namespace outcore {

QrShapes::QrShapes(Shape of, DType type, const Room& given) : shape(of), dtype(type), room(given) {
  const Index m = std::max<Index>(shape.rows, 1);
  const Index n = std::max<Index>(shape.cols, 1);
  const Index entries = std::min(room.arithmetic, room.host) / size_of(dtype);
  // Each column costs a GPU a launch, which only a tall block pays for. Each core needs a block, in its
  // cache.
  const Index usual = room.on_gpu ? std::min(entries / 8, Index{1} << 26)
                                  : std::min(entries / 4 / room.cores, Index{1} << 20);
  height = std::min(m, std::max({4 * n, room.tile, usual / n}));
  const Index rows = std::min(m, height + n);
  const Index least = std::max<Index>(std::min(room.tile, m) * std::min(room.tile, n) / rows / 2, 2);
  // A panel's task also has two square tiles of its width.
  const Index fits = std::min(entries / 8 / rows, static_cast<Index>(std::sqrt(entries / 8)));
  width = even_step(n, std::min({room.on_gpu ? Index{512} : 128, room.tile, std::max(least, fits)}));
  resident = std::max<Index>(room.arithmetic / size_of(dtype) / rows / width * 2 / 3, 1);
}

Index QrShapes::width_for(Index columns) const {
  constexpr Index wide_enough = 128;
  if (!room.guards_accuracy() || columns <= shape.cols || width >= wide_enough) return width;
  const Index rows = std::max<Index>(std::min(shape.rows, height + shape.cols), 1);
  return std::max(width, std::min(room.tile, shape.rows) * std::min(room.tile, columns) / 2 / rows);
}

Bytes QrShapes::largest_task(Index columns) const {
  const Index rows = std::min(shape.rows, height + shape.cols);
  const Index panel = rows * width;
  const Index tile = std::min(room.tile, shape.rows) * std::min(room.tile, shape.cols);
  return (panel + std::max((rows + width) * width_for(columns) + width * width, tile)) * size_of(dtype);
}

double QrShapes::tiles(Index columns) const {
  return volume(2 * tile_count(shape.rows, height),
                4 * tile_count(shape.cols, width) + 2 * tile_count(columns, width_for(columns)), 1) +
         volume(tile_count(shape.rows, room.tile), tile_count(shape.cols, room.tile), 1);
}

double QrShapes::tasks(Index columns) const {
  if (std::max(shape.rows, shape.cols) <= room.tile) return 1;
  return volume(tile_count(shape.rows, height), tile_count(shape.cols, width) + columns / width_for(columns),
                tile_count(std::min(shape.rows, shape.cols), width) + tile_count(height, room.tile));
}

QrFactors::QrFactors(Graph& graph, const TiledMatrix& a, const Options& options)
    : r(graph.zeros({0, a.shape().cols}, a.dtype())),
      graph_(graph),
      shapes_({options.rows.within({0, a.shape().rows}).size(), a.shape().cols}, a.dtype(), graph.room()),
      order_(std::min(shapes_.shape.rows, shapes_.shape.cols)) {
  if (order_ == 0) return;
  const TiledMatrix* source = &a;
  Options next = options;
  for (Index rows = shapes_.shape.rows; levels_.empty() || levels_.back().size() > 1; rows = r.shape().rows) {
    const Level& level = levels_.emplace_back(split(rows));
    TiledMatrix stack = graph.create({std::ssize(level) * order_, a.shape().cols}, a.dtype());
    for (Index b = 0; b < std::ssize(level); ++b) {
      factor(level[b], *source, next, stack, b * order_);
      if (!options.keeps_q) discard(level[b]);
    }
    r = std::move(stack);
    source = &r;
    next = {};
  }
}

TiledMatrix QrFactors::create_panels(Shape shape, Index width) const {
  return graph_.create_with_tiles(shape, shapes_.dtype, {shape.rows, width});
}

QrFactors::Level QrFactors::split(Index rows) const {
  const Index n = shapes_.shape.cols;
  const Index step = even_step(rows, shapes_.height);
  Level level;
  for (Index first = 0; first < rows; first = level.back().rows.end) {
    const Index end = first + step + n > rows ? rows : first + step;
    level.push_back({{first, end},
                     create_panels({end - first, n}, shapes_.width),
                     create_panels({shapes_.width, round_up(n, shapes_.width)}, shapes_.width)});
  }
  return level;
}

/// Calls body(panels, their columns) for as many at a time as can be resident.
template <class Body>
void QrFactors::for_each_group(const TiledMatrix& panels, Body body) const {
  const Index width = panels.tile_shape().cols;
  const Index step = even_step(panels.tile_cols(), shapes_.resident * shapes_.width / width);
  for (Index first = 0; first < panels.tile_cols(); first += step) {
    const Index end = std::min(first + step, panels.tile_cols());
    body(Range{first, end}, Range{first * width, end * width});
  }
}

void QrFactors::reflect(Op op, const Block& block, Index panel, const TiledMatrix& c, Range targets) const {
  if (panel * shapes_.width >= order_ || targets.size() == 0) return;
  const TiledMatrix work = create_panels({shapes_.width, c.shape().cols}, c.tile_shape().cols);
  for (Index j = targets.first; j < targets.end; ++j) {
    graph_.submit(ReflectPanel{op}, block.v(0, panel), block.l(0, panel), c(0, j), work(0, j));
    graph_.discard(work(0, j));
  }
}

// Left-looking over groups of panels. R goes to the stack's rows from `top` on.
void QrFactors::factor(const Block& block, const TiledMatrix& a, const Options& options,
                       const TiledMatrix& stack, Index top) const {
  const Range rows = block.rows.shifted(options.rows.first);
  const TiledMatrix upper = create_panels({order_, shapes_.shape.cols}, shapes_.width);
  const auto scale = [&](Tile tile) {
    if (options.largest)
      graph_.submit(ScaleTile{.threads = graph_.room().task_threads}, *options.largest, tile);
  };
  for_each_group(block.v, [&](Range panels, Range cols) {
    transfer(graph_, a, block.v, {.move = {rows, cols, -rows.first}, .on_first_use = scale});
    for (Index s = 0; s < panels.end; ++s) {
      if (s >= panels.first) {
        graph_.submit(FactorQrPanel{}, block.v(0, s), block.l(0, s), upper(0, s));
        transfer(graph_, upper, stack, {.move = {.cols = cols_of(upper(0, s).view()), .down = top}});
      }
      reflect(Op::adjoint, block, s, block.v, panels.within({s + 1}));
    }
  });
}

void QrFactors::discard(const Block& block) const {
  graph_.discard_all(block.v);
  graph_.discard_all(block.l);
}

TiledMatrix QrFactors::multiply(TiledMatrix c, const Outlet& outlet, bool is_diagonal) {
  const Index columns = c.shape().cols;
  if (levels_.empty()) {
    c = graph_.zeros({shapes_.shape.rows, columns}, shapes_.dtype);
    graph_.for_each_tile(c, [&](Tile tile) { outlet.deliver(graph_, tile); });
  }
  for (; !levels_.empty(); levels_.pop_back()) {
    const Level& level = levels_.back();
    TiledMatrix product = graph_.zeros({level.back().rows.end, columns}, shapes_.dtype);
    const auto deliver = [&](Tile tile) {
      if (levels_.size() == 1) outlet.deliver(graph_, tile);
    };
    for (Index b = 0; b < std::ssize(level); ++b) {
      const Block& block = level[b];
      const TiledMatrix z = create_panels({block.rows.size(), columns}, shapes_.width_for(columns));
      for_each_group(z, [&](Range panels, Range cols) {
        for (Index j = panels.first; j < panels.end; ++j) graph_.submit(Clear{}, z(0, j));
        transfer(graph_, c, z,
                 {.move = {{b * order_, (b + 1) * order_}, cols, -b * order_}, .starts_target = false});
        for (Index s = block.v.tile_cols() - 1; s >= 0; --s)
          reflect(Op::none, block, s, z, is_diagonal ? panels.within({s}) : panels);
        transfer(graph_, z, product,
                 {.move = {.cols = cols, .down = block.rows.first}, .on_complete = deliver});
      });
      discard(block);
    }
    c = std::move(product);
    is_diagonal = false;
  }
  return c;
}

TiledMatrix QrFactors::multiply_adjoint(TiledMatrix b) {
  const Index columns = b.shape().cols;
  for (const Level& level : std::exchange(levels_, {})) {
    TiledMatrix stack = graph_.zeros({std::ssize(level) * order_, columns}, shapes_.dtype);
    for (Index i = 0; i < std::ssize(level); ++i) {
      const Block& block = level[i];
      const TiledMatrix z = create_panels({block.rows.size(), columns}, shapes_.width_for(columns));
      for_each_group(z, [&](Range panels, Range cols) {
        if (columns == 0) return;
        transfer(graph_, b, z, {.move = {block.rows, cols, -block.rows.first}});
        for (Index s = 0; s < block.v.tile_cols(); ++s) reflect(Op::adjoint, block, s, z, panels);
        transfer(graph_, z, stack, {.move = {{0, order_}, cols, i * order_}});
        for (Index j = panels.first; j < panels.end; ++j) graph_.discard(z(0, j));
      });
      discard(block);
    }
    b = std::move(stack);
  }
  return b;
}

TiledMatrix QrFactors::phases(double sign) const {
  TiledMatrix d = graph_.zeros({order_, order_}, shapes_.dtype);
  for (Index k = 0; k < d.tile_rows(); ++k) graph_.submit(TakePhases{sign}, r(k, k), d(k, k));
  return d;
}

}  // namespace outcore
