#include "linalg/common/operation.hpp"

#include <algorithm>
#include <cmath>

#include "io/magnitudes.hpp"
#include "kernels/tile/largest.hpp"

namespace outcore {

void Operation::add_input(std::shared_ptr<const Source> source, Reading reading) {
  const Shape shape = source->info().shape;
  workload.dtype = reading.dtype;
  workload.shapes.push_back(shape);
  workload.elements += volume(shape.rows, shape.cols, 1) / (reading.structure == Structure::general ? 1 : 2);
  inputs.push_back(std::make_shared<const Input>(std::move(source), reading));
}

void Operation::add_system(const Invocation& call, Reading reading) {
  const bool is_factor = reading.structure == Structure::triangular;
  for (const double value : {call[option::jitter], call[option::jitter_relative]}) {
    if (!std::isfinite(value) || value < 0)
      fail(ErrorKind::usage, "a jitter must be finite and not negative, and {} is not", value);
    if (!is_double_precision(reading.dtype) && value > std::numeric_limits<float>::max())
      fail(ErrorKind::usage, "the jitter {} overflows {}", value, name_of(reading.dtype));
    if (value > 0 && is_factor)
      fail(ErrorKind::usage,
           "a jitter cannot be added to a factor: give it to the cholesky command that makes the factor");
  }
  if (call[option::triangle] && reading.structure == Structure::general) {
    fail(ErrorKind::usage, OPTION("triangle") " is for a Hermitian matrix or a factor: pass " OPTION(
                               "assume=") "spd or " OPTION("assume=") "cholesky too");
  }
  reading.jitter = call[option::jitter];
  check_underflow(option::jitter, reading.jitter, reading.dtype);
  is_system_ = true;
  relative_jitter_ = call[option::jitter_relative];
  if (!is_factor && relative_jitter_ == 0) jitter = reading.jitter;
  add_input(call.sources[0], reading);
}

void Operation::add_right_side(const Invocation& call) {
  const SourceInfo& a = call.info(0);
  const SourceInfo& b = call.info(1);
  if (b.shape.rows != a.shape.rows) {
    fail(ErrorKind::input, "the shapes do not match: {} is {}, so {} needs {} rows, but it is {}", a.name,
         describe_shape(a), b.name, a.shape.rows, describe_shape(b));
  }
  add_input(call.sources[1], {workload.dtype});
}

void Operation::check_underflow(const OptionSpec& spec, Scalar value, DType dtype) {
  const double part = std::max(std::abs(value.real()), std::abs(value.imag()));
  if (is_double_precision(dtype) || part >= least_normal_of(dtype) || static_cast<float>(part) == part)
    return;
  underflows.push_back(
      fmt::format("the value of " OPTION("{}") " is too small for {}, so it loses digits or becomes zero. {}",
                  spec.key, name_of(dtype), rescale_or_widen(dtype)));
}

long double Operation::expected_size(const PassContext& pass) const {
  if (!applies_inverse) return 0;
  const long double b = inputs.size() > 1 ? largest_entry(*inputs[1], pass) : 1;
  const long double a = b == 0 ? 0 : largest_entry(*inputs[0], pass);
  if (a == 0) return 0;
  return b / (inputs[0]->reading().structure == Structure::triangular ? a * a : a);
}

// A matrix of one tile goes whole to a vendor's routine. In smaller tiles it takes Outcore's own method.
std::optional<Fallback> Operation::fall_back(const Error& error, const Ranks& ranks) const {
  const auto* const own = dynamic_cast<const VendorGaveUp*>(&error);
  const Index order = std::ranges::max(ranks.join(std::vector{own != nullptr ? own->order : 0}));
  if (order < 2) return std::nullopt;
  return Fallback{fmt::format("{}, so the job runs again with Outcore's own method", error.what()),
                  order / 2};
}

void Operation::prepare(const PassContext& pass) {
  for (const auto& input : inputs) {
    input->source()->prepare(pass);
    if (const auto line = find_underflow(*input, pass)) {
      underflows.push_back(
          fmt::format("{} of {} is too small for {}, so its entries lose digits or become zero. {}", *line,
                      input->info().name, name_of(workload.dtype), rescale_or_widen(workload.dtype)));
    }
  }
  if (relative_jitter_ != 0) {
    const double mean = inputs[0]->mean_diagonal(pass.threads);
    if (!std::isfinite(mean)) inputs[0]->check_all(pass);
    Reading reading = inputs[0]->reading();
    jitter = reading.jitter += relative_jitter_ * mean;
    inputs[0] = std::make_shared<const Input>(inputs[0]->source(), reading);
  }
  if (is_system_) magnitude = leading_magnitude(*inputs[0]);
}

TiledMatrix Operation::load(Graph& graph, std::size_t index, Op op,
                            std::shared_ptr<const Scales> scales) const {
  if (op == Op::none) return tiles_of(graph, inputs.at(index), std::move(scales));
  Reading reading = inputs.at(index)->reading();
  reading.as_adjoint = true;
  return tiles_of(graph, std::make_shared<const Input>(inputs[index]->source(), reading), std::move(scales));
}

TiledMatrix tiles_of(Graph& graph, std::shared_ptr<const Input> input, std::shared_ptr<const Scales> scales) {
  const Reading reading = input->reading();
  const Shape shape = apply(reading.as_adjoint ? Op::adjoint : Op::none, input->info().shape);
  return graph
      .create(shape, reading.dtype,
              erase(Load{std::move(input), graph.sizing().task_threads, std::move(scales)}))
      .as(reading.structure);
}

std::optional<double> checked_rcond(const Invocation& call) {
  if (const double cutoff = call[option::rcond].value_or(0);
      !std::isfinite(cutoff) || cutoff < 0 || cutoff >= 1)
    fail(ErrorKind::usage, OPTION("rcond") " must be at least 0 and below 1, and {} is not", cutoff);
  return call[option::rcond];
}

std::string describe_shape(const SourceInfo& info) {
  return info.is_vector ? fmt::format("a vector of {}", info.shape.rows)
                        : fmt::format("{} x {}", info.shape.rows, info.shape.cols);
}

Index order_of(const Invocation& call, std::size_t input) {
  const SourceInfo& info = call.info(input);
  if (info.is_vector || info.shape.cols != info.shape.rows) {
    fail(ErrorKind::input, "{} needs a square matrix, and {} is {}", call.command, info.name,
         describe_shape(info));
  }
  return info.shape.rows;
}

}  // namespace outcore
