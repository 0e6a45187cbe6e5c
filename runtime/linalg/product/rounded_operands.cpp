#include "linalg/product/rounded_operands.hpp"

#include "io/rounded_load.hpp"

namespace outcore {
namespace {

/// Rows are scaled to just under fp16's largest number, which leaves 28 binades of full precision below.
constexpr int top_exponent = 14;

/// Returns the arithmetic whose operands hold the source's entries exactly.
Math own_math(const SourceInfo& info) {
  if (info.stored_type == "float16") return Math::fp16;
  return info.stored_type == "bfloat16" ? Math::bf16 : Math::strict;
}

DType tile_type(Math math, DType dtype) {
  if (is_complex(dtype) || math == Math::tf32) return single_of(dtype);
  return math == Math::fp16 ? DType::f16 : DType::bf16;
}

}  // namespace

std::optional<RoundedOperands> RoundedOperands::choose(Math math, std::vector<Operand> operands,
                                                       Workload& workload) {
  if (math == Math::emulated) math = Math::strict;  // Emulation leaves the tiles as they are.
  const Math own = own_math(operands.front().input->info());
  if (math == Math::strict && workload.dtype == DType::f32 && own == own_math(operands.back().input->info()))
    math = own;
  if (math == Math::strict) return std::nullopt;

  RoundedOperands rounded;
  rounded.math_ = math;
  rounded.dtype_ = workload.dtype;
  Bytes exponents = 0;
  for (Operand& operand : operands) {
    const SourceInfo& info = operand.input->info();
    // In double precision, even the sums of numbers that single precision holds may leave its range.
    const bool needs_scales =
        own_math(info) != Math::fp16 && (math == Math::fp16 || is_double_precision(workload.dtype));
    if (needs_scales) exponents += 3 * apply(operand.op, info.shape).rows * Bytes{sizeof(std::int16_t)};
    rounded.operands_.push_back({std::move(operand), needs_scales});
  }
  workload.reduced_dtype = single_of(workload.dtype);
  workload.has_half_operands = is_half(tile_type(math, workload.dtype));
  workload.demand = [exponents](const SizingBasis& /*room*/) { return MemoryDemand{.heap = exponents}; };
  return rounded;
}

void RoundedOperands::prepare(const PassContext& pass) {
  std::vector<Scales::Exponents> found;
  for (const auto& [operand, needs_scales, scales] : operands_) {
    found.push_back(needs_scales ? row_scales(*operand.input, operand.op, top_exponent, pass)
                                 : Scales::Exponents{});
    (operand.op == Op::none ? scales->rows : scales->cols) = found.back();
  }
  *of_product_ = {found.front(), found.back()};
}

TiledMatrix RoundedOperands::load(Graph& graph, std::size_t index) const {
  const Scaled& scaled = operands_.at(index);
  return graph.create(scaled.operand.input->info().shape, tile_type(math_, dtype_),
                      erase(RoundedLoad{scaled.operand.input, scaled.scales, math_}));
}

TiledMatrix RoundedOperands::load_rounded(Graph& graph, std::size_t index) const {
  const Scaled& scaled = operands_.at(index);
  return graph.create(scaled.operand.input->info().shape, dtype_,
                      erase(RoundedLoad{scaled.operand.input, scaled.scales, math_, true}));
}

bool RoundedOperands::sums_are_final() const {
  return !is_double_precision(dtype_) && !operands_.front().needs_scales && !operands_.back().needs_scales;
}

Outlet RoundedOperands::finish_into(Graph& graph, Scalar alpha, Scalar beta, const TiledMatrix& c,
                                    const Outlet& outlet) const {
  const auto finish = [&, kernel = FinishProduct{of_product_, alpha, beta}](Tile sums) {
    graph.submit(kernel, sums, c(sums.i, sums.j));
    outlet.deliver(graph, c(sums.i, sums.j));
  };
  return {.on_final = finish, .keep = false};
}

}  // namespace outcore
