#include "api/operation.hpp"

#include <algorithm>
#include <cmath>

#include "api/lu_operations.hpp"
#include "api/orthogonal_operations.hpp"
#include "api/product_operations.hpp"
#include "api/refined_solve.hpp"
#include "api/spd_operations.hpp"
#include "api/spectral_operations.hpp"
#include "api/warnings.hpp"
#include "io/formats.hpp"
#include "io/magnitudes.hpp"
#include "kernels/largest.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"

namespace outcore {
namespace {

DType choose_dtype(const Job& job, const Sources& sources) {
  DType dtype = DType::f32;
  for (const auto& source : sources) dtype = promote(dtype, source->info().dtype);
  if (job.alpha.imag() != 0 || job.beta.value_or(0).imag() != 0) dtype = promote(dtype, DType::c64);
  if (job.dtype && is_half(*job.dtype))
    fail(ErrorKind::usage, "--dtype takes f32, f64, c64 or c128; products have --math for half precision");
  if (job.dtype && is_complex(dtype) && !is_complex(*job.dtype)) {
    fail(ErrorKind::usage, "--dtype {} would drop the imaginary parts of complex data: use c64 or c128",
         name_of(*job.dtype));
  }
  return job.dtype.value_or(dtype);
}

std::unique_ptr<Operation> choose_operation(const Job& job, const Sources& sources, DType dtype) {
  if (job.refine) return make_refined_solve(job, sources, dtype);
  if (job.command == "cholesky") return make_cholesky(job, sources, dtype);
  const bool is_general = job.assume == Assume::general;
  if (job.command == "inverse")
    return (is_general ? make_general_inverse : make_inverse)(job, sources, dtype);
  if (job.command == "solve") return (is_general ? make_general_solve : make_solve)(job, sources, dtype);
  if (job.command == "lu") return make_lu(job, sources, dtype);
  if (job.command == "qr") return make_qr(job, sources, dtype);
  if (job.command == "svd") return make_svd(job, sources, dtype);
  if (job.command == "lstsq") return make_lstsq(job, sources, dtype);
  if (job.command == "pinv") return make_pinv(job, sources, dtype);
  if (job.command == "gemm") return make_gemm(job, sources, dtype);
  if (job.command == "gram") return make_gram(job, sources, dtype);
  if (job.command == "eigh") return make_eigh(job, sources, dtype);
  if (job.command == "power") return make_power(job, sources, dtype);
  if (job.command == "convert") return make_convert(sources, dtype);
  fail(ErrorKind::usage, "there is no command '{}'", job.command);
}

void refuse_shared_files(const std::vector<Result>& results) {
  std::vector<std::filesystem::path> taken;
  for (const Result& result : results) {
    if (!result.destination.file) continue;
    const std::filesystem::path file = file_of(*result.destination.file);
    if (std::any_of(taken.begin(), taken.end(), [&](const auto& other) { return same_file(file, other); }))
      fail(ErrorKind::usage, "two results both name {}: give each its own file", file.string());
    taken.push_back(file);
  }
}

}  // namespace

void Operation::add_input(std::shared_ptr<const Source> source, Reading reading) {
  const Shape shape = source->info().shape;
  workload.dtype = reading.dtype;
  workload.shapes.push_back(shape);
  workload.elements += volume(shape.rows, shape.cols, 1) / (reading.structure == Structure::general ? 1 : 2);
  inputs.push_back(std::make_shared<const Input>(std::move(source), reading));
}

void Operation::add_system(const Job& job, std::shared_ptr<const Source> a, Reading reading) {
  const bool is_factor = reading.structure == Structure::triangular;
  for (const double value : {job.jitter, job.jitter_relative}) {
    if (!std::isfinite(value) || value < 0)
      fail(ErrorKind::usage, "a jitter must be finite and not negative, and {} is not", value);
    if (!is_double_precision(reading.dtype) && value > std::numeric_limits<float>::max())
      fail(ErrorKind::usage, "the jitter {} overflows {}", value, name_of(reading.dtype));
    if (value > 0 && is_factor)
      fail(ErrorKind::usage,
           "a jitter cannot be added to a factor: give it to the cholesky command that makes the factor");
  }
  if (job.triangle && reading.structure == Structure::general) {
    fail(ErrorKind::usage,
         "--triangle is for a Hermitian matrix or a factor: pass --assume spd or --assume cholesky too");
  }
  check_underflow("--jitter", job.jitter, reading.dtype);
  reading.jitter = job.jitter;
  relative_jitter_ = job.jitter_relative;
  if (!is_factor && relative_jitter_ == 0) jitter = job.jitter;
  add_input(std::move(a), reading);
}

void Operation::add_right_side(std::shared_ptr<const Source> b) {
  const SourceInfo& a = inputs.front()->info();
  if (b->info().shape.rows != a.shape.rows) {
    fail(ErrorKind::input, "the shapes do not match: {} is {}, so {} needs {} rows, but it is {}", a.name,
         describe_shape(a), b->info().name, a.shape.rows, describe_shape(b->info()));
  }
  add_input(std::move(b), {workload.dtype});
}

void Operation::check_underflow(std::string_view option, Scalar value, DType dtype) {
  const double part = std::max(std::abs(value.real()), std::abs(value.imag()));
  if (is_double_precision(dtype) || part >= least_normal_of(dtype) || static_cast<float>(part) == part)
    return;
  underflows.push_back(
      fmt::format("the value of {} is too small for {}, so it loses digits or becomes zero. {}", option,
                  name_of(dtype), rescale_or_widen(dtype)));
}

long double Operation::size_of_solution(const Allowance& allowance) const {
  const long double b = inputs.size() > 1 ? largest_entry(*inputs[1], allowance) : 1;
  const long double a = b == 0 ? 0 : largest_entry(*inputs[0], allowance);
  if (a == 0) return 0;
  return b / (inputs[0]->reading().structure == Structure::triangular ? a * a : a);
}

void Operation::prepare(const Allowance& allowance) {
  for (const auto& input : inputs) {
    input->source()->prepare(allowance);
    if (const auto line = find_underflow(*input, allowance)) {
      underflows.push_back(
          fmt::format("{} of {} is too small for {}, so its entries lose digits or become zero. {}", *line,
                      input->info().name, name_of(workload.dtype), rescale_or_widen(workload.dtype)));
    }
  }
  if (relative_jitter_ == 0) return;
  const double mean = inputs[0]->mean_diagonal(allowance.threads);
  if (!std::isfinite(mean)) inputs[0]->check_all(1, staging_limit, allowance.cancellation);
  Reading reading = inputs[0]->reading();
  jitter = reading.jitter += relative_jitter_ * mean;
  inputs[0] = std::make_shared<const Input>(inputs[0]->source(), reading);
}

TiledMatrix Operation::load(Graph& graph, std::size_t index, Op op,
                            std::shared_ptr<const Scales> scales) const {
  if (op == Op::none) return tiles_of(graph, inputs.at(index), std::move(scales));
  Reading reading = inputs.at(index)->reading();
  reading.as_adjoint = true;
  return tiles_of(graph, std::make_shared<const Input>(inputs[index]->source(), reading), std::move(scales));
}

std::vector<TiledMatrix> SingleResultOperation::compute_all(Graph& graph,
                                                            const std::vector<Outlet>& outlets) {
  return list_of(compute(graph, outlets.front()));
}

TiledMatrix tiles_of(Graph& graph, std::shared_ptr<const Input> input, std::shared_ptr<const Scales> scales) {
  const Reading reading = input->reading();
  const Shape shape = apply(reading.as_adjoint ? Op::adjoint : Op::none, input->info().shape);
  return graph
      .create(shape, reading.dtype,
              erase(Load{std::move(input), graph.room().task_threads, std::move(scales)}))
      .as(reading.structure);
}

std::optional<double> checked_rcond(const Job& job) {
  if (const double cutoff = job.rcond.value_or(0); !std::isfinite(cutoff) || cutoff < 0 || cutoff >= 1)
    fail(ErrorKind::usage, "--rcond must be at least 0 and below 1, and {} is not", cutoff);
  return job.rcond;
}

std::string describe_shape(const SourceInfo& info) {
  return info.is_vector ? fmt::format("a vector of {}", info.shape.rows)
                        : fmt::format("{} x {}", info.shape.rows, info.shape.cols);
}

Index order_of(const Job& job, const SourceInfo& info) {
  if (info.is_vector || info.shape.cols != info.shape.rows) {
    fail(ErrorKind::input, "{} needs a square matrix, and {} is {}", job.command, info.name,
         describe_shape(info));
  }
  return info.shape.rows;
}

std::unique_ptr<Operation> make_operation(const Job& job, const Allowance& allowance) {
  const std::size_t expected =
      job.command == "solve" || job.command == "lstsq" || job.command == "gemm" ? 2 : 1;
  if (job.inputs.size() != expected) {
    fail(ErrorKind::usage, "{} takes {} input{}, and got {}", job.command, expected, expected == 1 ? "" : "s",
         job.inputs.size());
  }
  Sources sources;
  const auto open = [&](const Origin& origin) {
    sources.push_back(origin.source ? origin.source : open_source(origin.name, job.files, allowance));
  };
  for (const Origin& origin : job.inputs) open(origin);
  for (const auto& origin : {job.add, job.metric}) {
    if (origin) open(*origin);
  }
  auto operation = choose_operation(job, sources, choose_dtype(job, sources));
  operation->results.front().destination = job.output;
  refuse_shared_files(operation->results);
  return operation;
}

}  // namespace outcore
