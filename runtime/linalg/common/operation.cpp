#include "linalg/common/operation.hpp"

#include <algorithm>
#include <cmath>

#include "io/lazy/algebra.hpp"
#include "io/lazy/derivation.hpp"
#include "io/magnitudes.hpp"
#include "kernels/tile/largest.hpp"

namespace outcore {
namespace {

/// Returns the jitter as a column, whether it was given as that or as a row.
SourcePtr jitter_column(const SourcePtr& given, const SourceInfo& a) {
  const SourceInfo& info = given->info();
  const Index n = a.shape.rows;
  if (info.shape != Shape{n, 1} && info.shape != Shape{1, n}) {
    fail(ErrorKind::input,
         "the shapes do not match: {} is {}, so " OPTION("jitter") " needs a vector of {}, but {} is {}",
         a.name, describe_shape(a), n, info.name, describe_shape(info));
  }
  if (is_complex(info.dtype)) fail(ErrorKind::input, "a jitter must be real, and {} is complex", info.name);
  return info.shape.cols == 1 ? given : lazy::renamed(lazy::transpose(given), info.name);
}

void check_jitter_vector(const SourcePtr& vector, const PassContext& pass) {
  vector->prepare(pass);
  pass.ranks->together([&] {
    Input(vector, {}).scan(pass, [&](TileView block) {
      for (Index i = 0; i < block.rows; ++i) {
        if (block.at<double>(i, 0) < 0) {
          fail(ErrorKind::input, "a jitter must not be negative, and entry {} of {} is {}",
               block.first_row + i, vector->info().name, block.at<double>(i, 0));
        }
      }
    });
  });
}

}  // namespace

void Operation::add_input(std::shared_ptr<const Source> source, Reading reading) {
  const Shape shape = source->info().shape;
  workload.dtype = reading.dtype;
  workload.shapes.push_back(shape);
  workload.elements += volume(shape.rows, shape.cols, 1) / (reading.structure == Structure::general ? 1 : 2);
  inputs.push_back(std::make_shared<const Input>(std::move(source), reading));
}

void Operation::add_system(const Invocation& call, Reading reading, std::optional<double> automatic) {
  const bool is_factor = reading.structure == Structure::triangular;
  const bool is_automatic = call.is_automatic(option::jitter);
  const SourcePtr vector = call.side_input(option::jitter);
  if (is_factor && (call[option::jitter] > 0 || call[option::jitter_relative] > 0 || is_automatic || vector))
    fail(ErrorKind::usage,
         "a jitter cannot be added to a factor: give it to the command that makes the factor");
  if (is_automatic && !automatic) {
    fail(ErrorKind::usage, OPTION("jitter=") "auto finds the least jitter with which a Cholesky factorization in full precision "
         "succeeds, and this job makes none: give a number");
  }
  if (is_automatic && call[option::jitter_relative] != 0)
    fail(ErrorKind::usage, "pass only one of " OPTION("jitter=") "auto and " OPTION("jitter_relative"));
  for (const double value : {call[option::jitter], call[option::jitter_relative]}) {
    if (!std::isfinite(value) || value < 0)
      fail(ErrorKind::usage, "a jitter must be finite and not negative, and {} is not", value);
    if (!is_double_precision(reading.dtype) && value > std::numeric_limits<float>::max())
      fail(ErrorKind::usage, "the jitter {} overflows {}", value, name_of(reading.dtype));
  }
  if (call[option::triangle] && reading.structure == Structure::general) {
    fail(ErrorKind::usage, OPTION("triangle") " is for a Hermitian matrix or a factor: pass " OPTION(
                               "assume=") "spd or " OPTION("assume=") "cholesky too");
  }
  reading.jitter = call[option::jitter];
  check_underflow(option::jitter, reading.jitter, reading.dtype);
  is_system_ = true;
  relative_jitter_ = is_automatic ? *automatic : call[option::jitter_relative];
  if (!is_factor && relative_jitter_ == 0) jitter = reading.jitter;
  SourcePtr a = call.sources[0];
  if (vector) {
    jitter_vector_ = jitter_column(vector, a->info());
    a = lazy::renamed(lazy::combine(Operator::add, a, lazy::diagonal_matrix(jitter_vector_)), a->info().name);
  }
  add_input(a, reading);
}

void Operation::add_right_side(const Invocation& call) {
  check_right_side(call.info(0), call.info(1));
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
  if (jitter_vector_) check_jitter_vector(jitter_vector_, pass);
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
                            const std::shared_ptr<const Scales>& scales) const {
  if (op == Op::none) return tiles_of(graph, inputs.at(index), scales);
  Reading reading = inputs.at(index)->reading();
  reading.as_adjoint = true;
  return tiles_of(graph, std::make_shared<const Input>(inputs[index]->source(), reading), scales);
}

TiledMatrix tiles_of(Graph& graph, const std::shared_ptr<const Input>& input,
                     const std::shared_ptr<const Scales>& scales) {
  const Reading reading = input->reading();
  const Shape shape = apply(reading.as_adjoint ? Op::adjoint : Op::none, input->info().shape);
  TiledMatrix matrix =
      graph.create(shape, reading.dtype, erase(Load{input, graph.sizing().task_threads, scales}));
  if (!scales) graph.derive_latest(derivation_for(*input, *matrix(0, 0).matrix, graph.sizing().gpu));
  return std::move(matrix).as(reading.structure);
}

std::optional<double> checked_rcond(const Invocation& call) {
  if (const double cutoff = call[option::rcond].value_or(0);
      !std::isfinite(cutoff) || cutoff < 0 || cutoff >= 1)
    fail(ErrorKind::usage, OPTION("rcond") " must be at least 0 and below 1, and {} is not", cutoff);
  return call[option::rcond];
}

void check_right_side(const SourceInfo& a, const SourceInfo& b) {
  if (b.shape.rows != a.shape.rows) {
    fail(ErrorKind::input, "the shapes do not match: {} is {}, so {} needs {} rows, but it is {}", a.name,
         describe_shape(a), b.name, a.shape.rows, describe_shape(b));
  }
}

SourcePtr centered_if_asked(const Invocation& call, std::size_t input) {
  const SourcePtr& given = call.sources.at(input);
  const bool scales = call[option::standardize];
  return scales || call[option::center] ? lazy::centered(given, scales && input == 0) : given;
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
