#include "api/file_option_rows.hpp"
#include "library/boundary.hpp"
#include "library/state.hpp"
#include "starpu/mpi/join.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

Request parse(const std::vector<Option>& options, const Settings& settings, std::string_view owner,
              Request request = {}) {
  for (const auto& [key, text] : settings) set_option(find_option(options, key, owner), request, text);
  return request;
}

void check(const Limits& limits) {
  const auto require = [](std::string_view key, std::optional<Index> value, Index least) {
    if (value.value_or(least) < least)
      throw UsageError(fmt::format("{} must be at least {}, and is {}", key, least, *value));
  };
  require("gpu_memory", limits.gpu_memory, 0);
  require("host_memory", limits.host_memory, 0);
  require("gpus", limits.gpus, 0);
  require("cpus", limits.cpus, 1);
  require("tile", limits.tile, 1);
  at_boundary([&] { choose_scratch_directory(limits); });
}

Job job_on(std::string command, const MatrixRef& a, const Runtime::State& runtime) {
  return {.command = std::move(command), .inputs = {runtime.input(a, "a")}, .limits = runtime.limits};
}

Job system_job(std::string command, const MatrixRef& a, const SolveOptions& options,
               const Runtime::State& runtime) {
  Job job = job_on(std::move(command), a, runtime);
  job.triangle = options.triangle;
  job.assume = options.assume;
  job.refine = options.refine;
  job.jitter = options.jitter;
  job.jitter_relative = options.jitter_relative;
  return job;
}

Job eigh_job(const MatrixRef& a, const EighOptions& options, const Runtime::State& runtime) {
  Job job = job_on("eigh", a, runtime);
  job.triangle = options.triangle;
  job.largest = options.largest;
  job.smallest = options.smallest;
  job.index = options.index;
  if (options.metric) job.metric = runtime.input(*options.metric, "the metric");
  return job;
}

Matrix first(std::vector<Matrix> results) { return std::move(results.front()); }

}  // namespace

Limits parse_limits(const Settings& settings) {
  return at_boundary([&] { return parse(limit_options(), settings, "a runtime").job.limits; });
}

FileOptions parse_file_options(const Settings& settings) {
  return at_boundary([&] { return parse(file_options(), settings, "a file").job.files; });
}

Runtime::Runtime(Limits limits) : state_(std::make_shared<State>()) {
  check(limits);
  state_->limits = std::move(limits);
}

Runtime Runtime::on_fortran_communicator(int communicator, const Limits& limits) {
  return State::join(communicator, [&] { return limits; });
}

Runtime Runtime::State::join(int communicator, const std::function<Limits()>& read_limits) {
  return at_boundary([&] {
    const std::shared_ptr<const Ranks> joined = join_communicator(communicator);
    Runtime runtime;
    joined->together([&] { runtime = Runtime(read_limits()); });
    runtime.state_->ranks = joined;
    runtime.state_->context.ranks = joined.get();
    return runtime;
  });
}

Origin Runtime::State::input(const MatrixRef& matrix, std::string_view name) const {
  return accept([&] { return origin_of(matrix, name); });
}

Runtime Runtime::plan() const {
  Runtime planner = *this;
  planner.plans_ = true;
  return planner;
}

CholeskyFactor Runtime::cholesky(const MatrixRef& a, const CholeskyOptions& options, const Call& call) {
  Job job = system_job("cholesky", a,
                       {Assume::spd, options.jitter, options.jitter_relative, options.triangle}, *state_);
  job.upper = options.upper;
  return {*this, first(state_->perform(job, call, plans_)),
          options.upper ? Triangle::upper : Triangle::lower};
}

Matrix Runtime::inverse(const MatrixRef& a, const SolveOptions& options, const Call& call) {
  return first(state_->perform(system_job("inverse", a, options, *state_), call, plans_));
}

Matrix Runtime::inverse_diagonal(const MatrixRef& a, const SolveOptions& options, const Call& call) {
  Job job = system_job("inverse", a, options, *state_);
  job.diagonal = true;
  return first(state_->perform(job, call, plans_));
}

Matrix Runtime::solve(const MatrixRef& a, const MatrixRef& b, const SolveOptions& options, const Call& call) {
  Job job = system_job("solve", a, options, *state_);
  job.inputs.push_back(state_->input(b, "b"));
  return first(state_->perform(job, call, plans_));
}

Matrix Runtime::gemm(const MatrixRef& a, const MatrixRef& b, const GemmOptions& options, const Call& call) {
  Job job{.command = "gemm",
          .inputs = {state_->input(a, "a"), state_->input(b, "b")},
          .limits = state_->limits,
          .op_a = options.op_a,
          .op_b = options.op_b,
          .alpha = options.alpha,
          .beta = options.beta,
          .math = options.math};
  if (options.add) job.add = state_->input(*options.add, "the matrix to add");
  return first(state_->perform(job, call, plans_));
}

Matrix Runtime::gram(const MatrixRef& x, const GramOptions& options, const Call& call) {
  const Job job{.command = "gram",
                .inputs = {state_->input(x, "x")},
                .limits = state_->limits,
                .math = options.math,
                .rows = options.rows};
  return first(state_->perform(job, call, plans_));
}

Eigenpairs Runtime::eigh(const MatrixRef& a, const EighOptions& options, const Call& call) {
  Job job = eigh_job(a, options, *state_);
  job.vectors = destination_of(options.vectors, "the eigenvectors");
  job.with_vectors = true;
  std::vector<Matrix> results = state_->perform(job, call, plans_);
  return {std::move(results[0]), std::move(results[1])};
}

Matrix Runtime::eigenvalues(const MatrixRef& a, const EighOptions& options, const Call& call) {
  return first(state_->perform(eigh_job(a, options, *state_), call, plans_));
}

Matrix Runtime::power(const MatrixRef& a, double exponent, const PowerOptions& options, const Call& call) {
  Job job = job_on("power", a, *state_);
  job.triangle = options.triangle;
  job.exponent = exponent;
  job.rcond = options.rcond;
  return first(state_->perform(job, call, plans_));
}

LuResult Runtime::lu(const MatrixRef& a, const LuOptions& options, const Call& call) {
  Job job = job_on("lu", a, *state_);
  job.allow_singular = options.allow_singular;
  job.permutation = destination_of(options.permutation, "the permutation");
  std::vector<Matrix> results = state_->perform(job, call, plans_);
  return {std::move(results[0]), std::move(results[1])};
}

QrResult Runtime::qr(const MatrixRef& a, const QrOptions& options, const Call& call) {
  Job job = job_on("qr", a, *state_);
  job.q = destination_of(options.q, "Q");
  job.with_vectors = true;
  std::vector<Matrix> results = state_->perform(job, call, plans_);
  return {std::move(results[0]), std::move(results[1])};
}

Matrix Runtime::qr_triangle(const MatrixRef& a, const Call& call) {
  return first(state_->perform(job_on("qr", a, *state_), call, plans_));
}

SvdResult Runtime::svd(const MatrixRef& a, const SvdOptions& options, const Call& call) {
  Job job = job_on("svd", a, *state_);
  job.largest = options.largest;
  job.u = destination_of(options.u, "U");
  job.vh = destination_of(options.vh, "Vh");
  job.with_vectors = true;
  std::vector<Matrix> results = state_->perform(job, call, plans_);
  return {std::move(results[0]), std::move(results[1]), std::move(results[2])};
}

Matrix Runtime::singular_values(const MatrixRef& a, const SvdOptions& options, const Call& call) {
  Job job = job_on("svd", a, *state_);
  job.largest = options.largest;
  return first(state_->perform(job, call, plans_));
}

Matrix Runtime::lstsq(const MatrixRef& a, const MatrixRef& b, const LstsqOptions& options, const Call& call) {
  Job job = job_on("lstsq", a, *state_);
  job.inputs.push_back(state_->input(b, "b"));
  job.rcond = options.rcond;
  return first(state_->perform(job, call, plans_));
}

Matrix Runtime::pinv(const MatrixRef& a, const LstsqOptions& options, const Call& call) {
  Job job = job_on("pinv", a, *state_);
  job.rcond = options.rcond;
  return first(state_->perform(job, call, plans_));
}

Matrix Runtime::convert(const MatrixRef& a, const Call& call) {
  return first(state_->perform(job_on("convert", a, *state_), call, plans_));
}

std::vector<Matrix> Runtime::run(std::string_view command, const Arguments& arguments, const Call& call) {
  const Job job = state_->accept([&] {
    const std::vector<Option>& options = find_solver(command).options;
    Request request = parse(options, arguments.settings, command,
                            {{.command = std::string(command), .limits = state_->limits}});
    if (request.report || request.trace)
      fail(ErrorKind::usage, "report and trace are options of the command line and of batches");
    for (const MatrixRef& input : arguments.inputs)
      request.job.inputs.push_back(origin_of(input, request.job.inputs.empty() ? "a" : "b"));
    for (const auto& [key, input] : arguments.further_inputs) {
      const auto member = find_option(options, key, command).input;
      if (member == nullptr) fail(ErrorKind::usage, "{} is not an input matrix of {}", key, command);
      request.job.*member = origin_of(input, key);
    }
    for (const auto& [key, output] : arguments.further_outputs) {
      const auto member = find_option(options, key, command).output;
      if (member == nullptr) fail(ErrorKind::usage, "{} is not a result of {}", key, command);
      request.job.*member = destination_of(output, fmt::format("the {} of {}", key, command));
    }
    return std::move(request.job);
  });
  return state_->perform(job, call, plans_);
}

CholeskyFactor::CholeskyFactor(const Runtime& runtime, Matrix factor, Triangle triangle)
    : runtime_(runtime),
      factor_(std::move(factor)),
      options_{.assume = Assume::cholesky, .triangle = triangle} {}

double CholeskyFactor::logdet() const {
  if (const auto logdet = factor_.report().logdet) return *logdet;
  throw UsageError("this factor has no log determinant, since it was not computed here");
}

Matrix CholeskyFactor::solve(const MatrixRef& b, const Call& call) {
  return runtime_.solve(factor_, b, options_, call);
}

Matrix CholeskyFactor::inverse(const Call& call) { return runtime_.inverse(factor_, options_, call); }

Matrix CholeskyFactor::inverse_diagonal(const Call& call) {
  return runtime_.inverse_diagonal(factor_, options_, call);
}

}  // namespace outcore
