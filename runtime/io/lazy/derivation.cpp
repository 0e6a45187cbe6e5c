#include "io/lazy/derivation.hpp"

#include <deque>

#include "io/genotypes.hpp"
#include "io/lazy/algebra.hpp"

// NOLINTBEGIN(misc-no-recursion): An expression is a tree of limited size.

namespace outcore {
namespace {

/// Checkpoints know the graph's matrices by their numbers, so a derivation's own matrices take negative ones.
int first_operand_id(const MatrixLayout& matrix) { return -(Formula::most_tiles + 2) * (matrix.id + 1); }

/// Returns null unless a tile and its operands fit in `room`.
std::shared_ptr<const Derivation> if_it_fits(std::shared_ptr<const Derivation> derivation,
                                             const MatrixLayout& matrix, Bytes room) {
  Bytes bytes = matrix.tile_bytes();
  const auto [shared, own] = derivation->operands_of({&matrix});
  for (const auto* operands : {&shared, &own}) {
    for (const Tile operand : *operands) bytes += operand.matrix->tile_bytes();
  }
  return bytes <= room ? std::move(derivation) : nullptr;
}

/// The origin of a formula's features: matrices side by side, each with zeros below its last row.
struct LoadFeatures {
  std::vector<SourcePtr> parts;

  static constexpr KernelTraits traits{.name = "read", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView tile) const {
    device.fill(0, tile);
    Index first = 0;
    for (const SourcePtr& part : parts) {
      const auto [rows, cols] = part->info().shape;
      TileView block = tile.block(0, std::exchange(first, first + cols),
                                  {std::min(tile.rows, rows - tile.first_row), cols});
      block.first_col = 0;
      if (block.rows > 0) Input(part, {.dtype = tile.dtype, .allow_non_finite = true}).load(block);
    }
  }
};

/// Turns an expression into a Formula, and into the parts that the host has to supply.
class Translation {
 public:
  Translation(Shape shape, bool compares, int gpu) : shape_(shape), compares_(compares), gpu_(gpu) {}

  void add(const SourcePtr& source, const IndexMap& map, int depth = 0) {
    const Expression* const expression = Expression::in(*source);
    if (std::ssize(steps) > Formula::most_steps) return;
    deepest = std::max(deepest, depth);
    is_complex = is_complex || outcore::is_complex(source->info().dtype);
    if (const auto array = source->gpu_array(); array && array->gpu == gpu_)
      return steps.push_back({.op = Operator::array, .map = map, .array = *array});
    if (expression != nullptr && expression->node().op == Operator::constant) {
      const Scalar number = expression->node().number;
      return steps.push_back({.number = {number.real(), number.imag()}});
    }
    if (const GpuShareOfSource share = gpu_share_of(*source, gpu_); !share.is_computed) {
      if (!map.depends_on_row() || !map.depends_on_column())
        return steps.push_back({.op = Operator::vector, .feature = add_vector(source, map), .map = map});
      if (share.has_host_matrix || expression == nullptr) return add_host_matrix(source, map);
    }
    add_operation(*expression, map, depth);
  }

  std::vector<Formula::Step> steps;
  int deepest = 0;
  bool is_complex = false;
  LoadFeatures features;
  Index feature_count = 0;
  std::vector<SourcePtr> host_matrices;

 private:
  int add_features(const SourcePtr& source, const IndexMap& map, Shape shape) {
    features.parts.push_back(lazy::view(source, map, shape, false, source->info().name));
    return static_cast<int>(std::exchange(feature_count, feature_count + shape.cols));
  }

  static IndexMap::Axis downwards(IndexMap::Axis axis) { return {axis.first, axis.down + axis.across, 0}; }

  /// Adds a column with the entries that the map names along its one direction, or along the diagonal.
  int add_vector(const SourcePtr& source, const IndexMap& map) {
    return add_features(source, {downwards(map.row), downwards(map.col)},
                        {map.depends_on_row() ? shape_.rows : shape_.cols, 1});
  }

  void add_host_matrix(const SourcePtr& source, const IndexMap& map) {
    steps.push_back({.op = Operator::tile,
                     .operand = static_cast<int>(host_matrices.size()),
                     .feature = compares_ ? add_vector(source, map) : 0,
                     .map = map});
    host_matrices.push_back(lazy::view(source, map, shape_, false, source->info().name));
  }

  void add_kernel(const Expression::Node& node, const IndexMap& map) {
    const Index dimensions = node.operands[0].source->info().shape.cols;
    const bool has_lengths = node.operands.size() > 2;
    steps.push_back({.op = Operator::radial,
                     .function = node.function,
                     .feature = static_cast<int>(feature_count),
                     .dimensions = static_cast<int>(dimensions),
                     .map = map,
                     .number = {has_lengths ? 0 : 1 / node.number.real(), 0}});
    for (const auto& [points, axis] : {std::pair{0, map.row}, std::pair{1, map.col}})
      add_features(node.operands[points].source, {downwards(axis)},
                   {axis.across == 0 ? shape_.rows : shape_.cols, dimensions});
    if (!has_lengths) return;
    add_features(lazy::combine(Operator::divide, lazy::scalar(1), node.operands[2].source), {{0, 0, 1}, {}},
                 {std::max(shape_.rows, shape_.cols), dimensions});
  }

  void add_operation(const Expression& expression, const IndexMap& map, int depth) {
    const Expression::Node& node = expression.node();
    if (node.op == Operator::radial) return add_kernel(node, map);
    const bool is_swapped = node.operands.size() == 2 && expression.starts_with_second();
    for (int turn = 0; turn < std::ssize(node.operands); ++turn) {
      const Expression::Operand& operand = node.operands[is_swapped ? 1 - turn : turn];
      add(operand.source, operand.map.seen_through(map), depth + turn);
    }
    if (node.op != Operator::array) steps.push_back({.op = node.op, .is_swapped = is_swapped, .map = map});
  }

  Shape shape_;
  bool compares_;
  int gpu_;
};

class DerivedInput final : public Derivation {
 public:
  DerivedInput(const Input& input, const MatrixLayout& matrix, const Translation& translation) {
    const Reading& reading = input.reading();
    job_ = {.formula = {.count = static_cast<int>(translation.steps.size()),
                        .is_complex = translation.is_complex},
            .structure = reading.structure,
            .compares = input.compares(),
            .has_unit_diagonal = reading.has_unit_diagonal,
            .allows_non_finite = reading.allow_non_finite,
            .jitter = reading.jitter,
            .tolerance = input.tolerance()};
    std::ranges::copy(translation.steps, job_.formula.steps);
    int id = first_operand_id(matrix);
    if (const Index count = translation.feature_count; count > 0) {
      features_ = {id++,
                   {std::max(matrix.shape.rows, matrix.shape.cols), count},
                   translation.is_complex ? DType::c128 : DType::f64,
                   {matrix.tile.rows, count},
                   erase(translation.features)};
    }
    for (const SourcePtr& source : translation.host_matrices) {
      const DType dtype = promote(source->info().dtype, real_type_of(matrix.dtype));
      const auto part =
          std::make_shared<const Input>(source, Reading{.dtype = dtype, .allow_non_finite = true});
      host_matrices_.push_back({id++, matrix.shape, dtype, matrix.tile, erase(Load{part})});
    }
  }

  [[nodiscard]] Operands operands_of(Tile tile) const override {
    Operands operands;
    if (features_) operands.shared = {{&*features_, tile.i, 0}, {&*features_, tile.j, 0}};
    for (const MatrixLayout& matrix : host_matrices_) {
      operands.own.push_back({&matrix, tile.i, tile.j});
      if (job_.compares) operands.own.push_back({&matrix, tile.j, tile.i});
    }
    return operands;
  }

  [[nodiscard]] const KernelTraits& traits() const override {
    static constexpr KernelTraits traits{.name = "derive", .acts_outside = true};
    return traits;
  }
  [[nodiscard]] Parameters parameters() const override { return {}; }

  void run(Device& device, std::span<const TileView> tiles) const override {
    TileEvaluation job = job_;
    job.target = tiles.front();
    const std::size_t shared = features_ ? 2 : 0;
    std::ranges::copy(tiles.subspan(1, shared), job.features);
    std::ranges::copy(tiles.subspan(1 + shared), job.tiles);
    job.findings = &device.findings();
    device.evaluate(job);
  }

  /// After this error, the run looks for the entry and names it.
  void conclude(const Findings& findings) const override {
    if (findings.has_invalid_input != 0)
      fail(ErrorKind::input,
           "the GPU found an entry that is not finite or not mirrored. Did an input change while it was "
           "being read?");
  }

 private:
  TileEvaluation job_;
  std::optional<MatrixLayout> features_;
  std::deque<MatrixLayout> host_matrices_;
};

}  // namespace

GpuShareOfSource gpu_share_of(const Source& source, std::optional<int> only) {
  if (const auto array = source.gpu_array(); array && array->gpu == only.value_or(array->gpu))
    return {array->gpu, true};
  const Expression* const expression = Expression::in(source);
  if (expression == nullptr)
    return {.has_host_matrix = std::min(source.info().shape.rows, source.info().shape.cols) > 1};
  if (expression->node().op == Operator::radial) return {.is_computed = true};
  GpuShareOfSource all;
  for (const Expression::Operand& operand : expression->node().operands) {
    const GpuShareOfSource part = gpu_share_of(*operand.source, only);
    all = {all.gpu ? all.gpu : part.gpu, all.is_computed || part.is_computed,
           all.has_host_matrix || part.has_host_matrix};
  }
  const Shape shape = source.info().shape;
  all.has_host_matrix = all.has_host_matrix && std::min(shape.rows, shape.cols) > 1;
  return all;
}

std::shared_ptr<const Derivation> derivation_for(const Input& input, const MatrixLayout& matrix,
                                                 const GpuAccess& access, bool may_generate) {
  const int gpu = access.only.value_or(-1);
  const GpuShareOfSource share =
      access.room > 0 ? gpu_share_of(*input.source(), gpu) : GpuShareOfSource{.has_host_matrix = true};
  const bool is_adjoint = input.reading().as_adjoint || input.reading().triangle == Triangle::upper;
  if (const auto random = input.source()->random_entries(); random && may_generate && access.room > 0) {
    Translation generation(matrix.shape, false, gpu);
    generation.steps.push_back({.op = Operator::random,
                                .map = is_adjoint ? IndexMap::transposition() : IndexMap{},
                                .random = *random});
    return std::make_shared<const DerivedInput>(input, matrix, generation);
  }
  const Index shorter = std::min(matrix.shape.rows, matrix.shape.cols);
  if (const Genotypes* const genotypes = Genotypes::in(*input.source());
      genotypes != nullptr && shorter > 0 && input.reading().structure == Structure::general &&
      input.reading().jitter == 0)
    return if_it_fits(genotypes->derivation(matrix, is_adjoint, first_operand_id(matrix)), matrix,
                      access.room);
  if (shorter == 0 || (!share.is_computed && (share.has_host_matrix || shorter == 1))) return nullptr;

  Translation translation(matrix.shape, input.compares(), gpu);
  const IndexMap whole{{0, matrix.shape.rows > 1 ? 1 : 0, 0}, {0, 0, matrix.shape.cols > 1 ? 1 : 0}};
  translation.add(is_adjoint ? lazy::conjugate(input.source()) : input.source(),
                  is_adjoint ? IndexMap::transposition().seen_through(whole) : whole);
  const Index most_host_matrices = input.compares() ? 1 : Formula::most_tiles;
  if (std::ssize(translation.steps) > Formula::most_steps || translation.deepest > Formula::most_depth ||
      std::ssize(translation.host_matrices) > most_host_matrices) {
    return nullptr;
  }
  return if_it_fits(std::make_shared<const DerivedInput>(input, matrix, translation), matrix, access.room);
}

}  // namespace outcore

// NOLINTEND(misc-no-recursion)
