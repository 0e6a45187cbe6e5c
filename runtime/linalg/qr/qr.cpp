#include "linalg/qr/qr.hpp"

#include <cmath>

#include "linalg/common/scaling.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/qr/tasks.hpp"

namespace outcore {

QrSizes::QrSizes(Shape of, DType type, SizingBasis basis) : shape(of), dtype(type), sizing(std::move(basis)) {
  const DeviceProfile& device = sizing.device;
  const Index m = std::max<Index>(shape.rows, 1);
  const Index n = std::max<Index>(shape.cols, 1);
  const Index entries = std::min(sizing.arithmetic, sizing.host) / size_of(dtype);
  // Each core needs a block of its own.
  const Index usual =
      std::min(device.is_gpu ? entries / 8 : entries / 4 / sizing.cores, device.qr_block_entries);
  const auto decide = sizing.decider("qr", {shape.rows, shape.cols, static_cast<Index>(dtype)});
  decide("height", height = std::min(m, std::max({4 * n, sizing.tile, usual / n})));
  const Index rows = std::min(m, height + n);
  const Index least = std::max<Index>(std::min(sizing.tile, m) * std::min(sizing.tile, n) / rows / 2, 2);
  // A panel's task also has two square tiles of its width.
  const Index fits = std::min(entries / 8 / rows, static_cast<Index>(std::sqrt(entries / 8)));
  decide("width",
         width = even_step(n, std::min({device.qr_panel_width, sizing.tile, std::max(least, fits)})));
  const Index each = std::max<Index>(sizing.arithmetic / size_of(dtype) / rows / width * 2 / 3, 1);
  const Distribution distribution = sizing.decided_distribution();
  places = distribution.places();
  // Long runs would leave the places with unequal work.
  if (places > 1)
    decide("run",
           run = std::max<Index>(std::min({sizing.tile / width, each / 4, n / width / places / 8}), 1));
  decide("resident", resident = distribution.turns_within(each / run) * run);
}

Index QrSizes::width_for(Index columns) const {
  constexpr Index wide_enough = 128;
  const Index rows = std::max<Index>(std::min(shape.rows, height + shape.cols), 1);
  const Index half_a_tile = std::min(sizing.tile, shape.rows) * std::min(sizing.tile, columns) / 2 / rows;
  Index chosen = columns <= shape.cols || width >= wide_enough ? width : std::max(width, half_a_tile);
  sizing.decider("qr", {shape.rows, shape.cols, static_cast<Index>(dtype), columns})("width", chosen);
  return chosen;
}

MemoryDemand QrSizes::demand(Index columns) const {
  const Index rows = std::min(shape.rows, height + shape.cols);
  const Index tile = std::min(sizing.tile, shape.rows) * std::min(sizing.tile, shape.cols);
  const Index blocks = tile_count(shape.rows, height);
  const Index panels = tile_count(shape.cols, width);
  const Index other_width = width_for(columns);
  const Index steps = tile_count(std::min(shape.rows, shape.cols), width) + tile_count(height, sizing.tile);
  const bool is_one_tile = std::max(shape.rows, shape.cols) <= sizing.tile;
  return {
      .task = (rows * width + std::max((rows + width) * other_width + width * width, tile)) * size_of(dtype),
      .tiles = volume(2 * blocks, 4 * panels + 2 * tile_count(columns, other_width), 1) +
               volume(tile_count(shape.rows, sizing.tile), tile_count(shape.cols, sizing.tile), 1),
      .tasks = is_one_tile ? 1 : volume(blocks, panels + columns / other_width, steps)};
}

QrFactors::QrFactors(Graph& graph, const TiledMatrix& a, const Options& options)
    : r(graph.zeros({0, a.shape().cols}, a.dtype())),
      graph_(graph),
      sizes_({options.rows.within({0, a.shape().rows}).size(), a.shape().cols}, a.dtype(), graph.sizing()),
      order_(std::min(sizes_.shape.rows, sizes_.shape.cols)) {
  if (order_ == 0) return;
  const TiledMatrix* source = &a;
  Options next = options;
  for (Index rows = sizes_.shape.rows; levels_.empty() || levels_.back().size() > 1; rows = r.shape().rows) {
    const Level& level = levels_.emplace_back(split(rows));
    TiledMatrix stack = graph.create({std::ssize(level) * order_, a.shape().cols}, a.dtype());
    std::optional<TiledMatrix> right_stack;
    if (options.right_side != nullptr)
      right_stack = graph.zeros({stack.shape().rows, options.right_side->shape().cols}, a.dtype());
    for (Index b = 0; b < std::ssize(level); ++b) {
      factor(level[b], *source, next, stack, b * order_);
      if (right_stack)
        apply_adjoint(level[b], reflected ? *reflected : *options.right_side, *right_stack, b * order_);
      if (!options.keeps_q) discard(level[b]);
    }
    r = std::move(stack);
    reflected = std::move(right_stack);
    source = &r;
    next = {};
  }
}

TiledMatrix QrFactors::create_panels(Shape shape, Index width, Pin pin) const {
  TiledMatrix panels = graph_.create_with_tiles(shape, sizes_.dtype, {shape.rows, width});
  graph_.pin(panels(0, 0), pin);
  return panels;
}

// Many blocks, or blocks of few panels, go to the places whole. Otherwise the places share each block.
QrFactors::Level QrFactors::split(Index rows) const {
  const Index n = sizes_.shape.cols;
  const Index step = even_step(rows, sizes_.height);
  const Index panels = tile_count(n, sizes_.width);
  const bool deals_blocks = panels <= sizes_.resident / sizes_.places &&
                            rows / step >= (panels < sizes_.places ? 2 : 2 * sizes_.places);
  Level level;
  for (Index first = 0; first < rows; first = level.back().rows.end) {
    const Index end = first + step + n > rows ? rows : first + step;
    const Pin pin = deals_blocks ? Pin{std::ssize(level)} : Pin{.run = sizes_.run};
    level.push_back({{first, end},
                     pin,
                     create_panels({end - first, n}, sizes_.width, pin),
                     create_panels({sizes_.width, round_up(n, sizes_.width)}, sizes_.width, pin)});
  }
  return level;
}

/// Calls body(panels, their columns) for as many at a time as can be resident.
template <class Body>
void QrFactors::for_each_group(const Block& block, const TiledMatrix& panels, Body body) const {
  const Index width = panels.tile_shape().cols;
  const bool is_shared = block.pin.run == sizes_.run;
  const Index resident = sizes_.resident / (is_shared ? 1 : sizes_.places) * sizes_.width / width;
  const Index step =
      even_step_in_cycles(panels.tile_cols(), resident, is_shared ? sizes_.run * sizes_.places : 1);
  for (Index first = 0; first < panels.tile_cols(); first += step) {
    const Index end = std::min(first + step, panels.tile_cols());
    body(Range{first, end}, Range{first * width, end * width});
  }
}

void QrFactors::reflect(Op op, const Block& block, Index panel, const TiledMatrix& c, Range targets) const {
  if (panel * sizes_.width >= order_ || targets.size() == 0) return;
  const TiledMatrix work = create_panels({sizes_.width, c.shape().cols}, c.tile_shape().cols, block.pin);
  for (Index j = targets.first; j < targets.end; ++j) {
    graph_.submit(ReflectPanel{op}, block.v(0, panel), block.l(0, panel), c(0, j), work(0, j));
    graph_.discard(work(0, j));
  }
}

// Factors a block, left-looking over groups of panels. R goes to the stack's rows from `top` on.
void QrFactors::factor(const Block& block, const TiledMatrix& a, const Options& options,
                       const TiledMatrix& stack, Index top) const {
  const Range rows = block.rows.shifted(options.rows.first);
  const TiledMatrix upper = create_panels({order_, sizes_.shape.cols}, sizes_.width, block.pin);
  const auto scale = [&](Tile tile) {
    if (options.largest)
      graph_.submit(ScaleTile{.threads = graph_.sizing().task_threads}, *options.largest, tile);
  };
  for_each_group(block, block.v, [&](Range panels, Range cols) {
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
    c = graph_.zeros({sizes_.shape.rows, columns}, sizes_.dtype);
    graph_.for_each_tile(c, [&](Tile tile) { outlet.deliver(graph_, tile); });
  }
  for (; !levels_.empty(); levels_.pop_back()) {
    const Level& level = levels_.back();
    TiledMatrix product = graph_.zeros({level.back().rows.end, columns}, sizes_.dtype);
    const auto deliver = [&](Tile tile) {
      if (levels_.size() == 1) outlet.deliver(graph_, tile);
    };
    for (Index b = 0; b < std::ssize(level); ++b) {
      const Block& block = level[b];
      const TiledMatrix z = create_panels({block.rows.size(), columns}, sizes_.width_for(columns), block.pin);
      for_each_group(block, z, [&](Range panels, Range cols) {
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

// The leading rows of the product go to the stack's rows from `top` on.
void QrFactors::apply_adjoint(const Block& block, const TiledMatrix& b, const TiledMatrix& stack,
                              Index top) const {
  const Index columns = b.shape().cols;
  const TiledMatrix z = create_panels({block.rows.size(), columns}, sizes_.width_for(columns), block.pin);
  for_each_group(block, z, [&](Range panels, Range cols) {
    if (columns == 0) return;
    transfer(graph_, b, z, {.move = {block.rows, cols, -block.rows.first}});
    for (Index s = 0; s < block.v.tile_cols(); ++s) reflect(Op::adjoint, block, s, z, panels);
    transfer(graph_, z, stack, {.move = {{0, order_}, cols, top}});
    for (Index j = panels.first; j < panels.end; ++j) graph_.discard(z(0, j));
  });
}

TiledMatrix QrFactors::multiply_adjoint(TiledMatrix b) {
  for (const Level& level : std::exchange(levels_, {})) {
    TiledMatrix stack = graph_.zeros({std::ssize(level) * order_, b.shape().cols}, sizes_.dtype);
    for (Index i = 0; i < std::ssize(level); ++i) {
      apply_adjoint(level[i], b, stack, i * order_);
      discard(level[i]);
    }
    b = std::move(stack);
  }
  return b;
}

TiledMatrix QrFactors::phases(double sign) const {
  TiledMatrix d = graph_.zeros({order_, order_}, sizes_.dtype);
  for (Index k = 0; k < d.tile_rows(); ++k) graph_.submit(TakePhases{sign}, r(k, k), d(k, k));
  return d;
}

// The reflectors of the zero columns are zero, and the others act on all the rows.
TiledMatrix complete_basis(Graph& graph, TiledMatrix columns, const Outlet& outlet) {
  graph.begin_stage("complete");
  const Index order = columns.shape().rows;
  const TiledMatrix padded = graph.zeros({order, order}, columns.dtype());
  transfer(graph, columns, padded, {.starts_target = false});
  QrFactors qr(graph, padded, {});
  TiledMatrix phases = qr.phases();
  graph.discard_all(qr.r);
  return qr.multiply(std::move(phases), outlet, true);
}

void add_complete_basis(Index order, Workload& workload) {
  workload.shapes.push_back({order, order});
  workload.extent = {std::max(workload.extent.rows, order), std::max(workload.extent.cols, order),
                     workload.extent.depth};
  workload.elements += volume(order, order, 2);
  workload.least_held = std::max(workload.least_held, volume(order, order, 1) / 4);
  workload.flops += flop_weight(workload.dtype) * volume(order, order, 8 * order) / 3;
  workload.demand = [before = workload.demand, order, dtype = workload.dtype](const SizingBasis& sizing) {
    return before(sizing) + QrSizes({order, order}, dtype, sizing).demand(order);
  };
}

}  // namespace outcore
