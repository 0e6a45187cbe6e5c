#include "execute/mpi/join.hpp"
#include "job/registry.hpp"
#include "library/spelling.hpp"
#include "library/state.hpp"
#include "outcore/algebra.hpp"

namespace outcore {
namespace {

Request parse(const Options& options, const Settings& settings, std::string_view owner,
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

/// Turns a call of a typed method into a call by name.
struct TypedCall {
  Runtime::State& runtime;
  bool plans;
  const Call& call;

  [[nodiscard]] std::vector<Matrix> all(const Spelled& spelled,
                                        std::initializer_list<MatrixRef> inputs) const {
    const Job job = runtime.accept([&] {
      Job made = runtime.job_on(spelled.command, inputs);
      for (const auto& [key, value] : spelled.values) {
        if (value) made.options[key] = *value;
      }
      for (const auto& [key, input] : spelled.inputs) {
        if (input) made.further_inputs.emplace(key, input_ref_of(*input, key));
      }
      for (const auto& [key, output] : spelled.results)
        (made.outputs[key] = destination_of(output, key, spelled.command)).is_wanted = true;
      return made;
    });
    return runtime.perform(job, call, plans);
  }

  /// Computes the main result alone.
  [[nodiscard]] Matrix main(Spelled spelled, std::initializer_list<MatrixRef> inputs) const {
    spelled.results.clear();
    return std::move(all(spelled, inputs).front());
  }
};

}  // namespace

Limits parse_limits(const Settings& settings) {
  return at_boundary([&] { return parse(runtime_options(), settings, "a runtime").job.limits; });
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

Job Runtime::State::job_on(std::string_view command, const std::vector<MatrixRef>& inputs) const {
  Job job{.command = std::string(command), .limits = limits};
  const char* const first = command == "gram" || command == "kernel" ? "x" : "a";
  for (const MatrixRef& input : inputs)
    job.inputs.push_back(input_ref_of(input, job.inputs.empty() ? first : (command == "kernel" ? "y" : "b")));
  return job;
}

Runtime Runtime::plan() const {
  Runtime planner = *this;
  planner.plans_ = true;
  return planner;
}

CholeskyFactor Runtime::cholesky(const MatrixRef& a, const CholeskyOptions& options, const Call& call) {
  return {*this, TypedCall{*state_, plans_, call}.main(spell_cholesky(options), {a}),
          options.upper ? Triangle::upper : Triangle::lower};
}

Matrix Runtime::inverse(const MatrixRef& a, const SolveOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_inverse(options, false), {a});
}

Matrix Runtime::inverse_diagonal(const MatrixRef& a, const SolveOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_inverse(options, true), {a});
}

Matrix Runtime::solve(const MatrixRef& a, const MatrixRef& b, const SolveOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_solve(options), {a, b});
}

Matrix Runtime::gemm(const MatrixRef& a, const MatrixRef& b, const GemmOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_gemm(options), {a, b});
}

Matrix Runtime::gram(const MatrixRef& x, const GramOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_gram(options), {x});
}

Eigenpairs Runtime::eigh(const MatrixRef& a, const EighOptions& options, const Call& call) {
  std::vector<Matrix> all = TypedCall{*state_, plans_, call}.all(spell_eigh(options), {a});
  return {std::move(all[0]), std::move(all[1])};
}

Matrix Runtime::eigenvalues(const MatrixRef& a, const EighOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_eigh(options), {a});
}

Matrix Runtime::power(const MatrixRef& a, double exponent, const PowerOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_power(options, exponent), {a});
}

LuResult Runtime::lu(const MatrixRef& a, const LuOptions& options, const Call& call) {
  std::vector<Matrix> all = TypedCall{*state_, plans_, call}.all(spell_lu(options), {a});
  return {std::move(all[0]), std::move(all[1])};
}

QrResult Runtime::qr(const MatrixRef& a, const QrOptions& options, const Call& call) {
  std::vector<Matrix> all = TypedCall{*state_, plans_, call}.all(spell_qr(options), {a});
  return {std::move(all[0]), std::move(all[1])};
}

Matrix Runtime::qr_triangle(const MatrixRef& a, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_qr({}), {a});
}

SvdResult Runtime::svd(const MatrixRef& a, const SvdOptions& options, const Call& call) {
  std::vector<Matrix> all = TypedCall{*state_, plans_, call}.all(spell_svd(options), {a});
  return {std::move(all[0]), std::move(all[1]), std::move(all[2])};
}

Matrix Runtime::singular_values(const MatrixRef& a, const SvdOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_svd(options), {a});
}

Matrix Runtime::lstsq(const MatrixRef& a, const MatrixRef& b, const LstsqOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_lstsq(options), {a, b});
}

LstsqResult Runtime::least_squares(const MatrixRef& a, const MatrixRef& b, const LstsqOptions& options,
                                   const Call& call) {
  std::vector<Matrix> all = TypedCall{*state_, plans_, call}.all(spell_lstsq(options), {a, b});
  return {std::move(all[0]), std::move(all[1]), std::move(all[2])};
}

Matrix Runtime::pinv(const MatrixRef& a, const LstsqOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_pinv(options), {a});
}

Matrix Runtime::kernel(const MatrixRef& x, const KernelOptions& options, const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_kernel(options), {x});
}

Matrix Runtime::cross_kernel(const MatrixRef& x, const MatrixRef& y, const KernelOptions& options,
                             const Call& call) {
  return TypedCall{*state_, plans_, call}.main(spell_kernel(options), {x, y});
}

Matrix Runtime::convert(const MatrixRef& a, const Call& call) {
  return TypedCall{*state_, plans_, call}.main({"convert"}, {a});
}

std::vector<Matrix> Runtime::run(std::string_view command, const Arguments& arguments, const Call& call) {
  const Job job = state_->accept([&] {
    const Options& options = find_operation(command).options;
    Request request =
        parse(options, arguments.settings, command, {state_->job_on(command, arguments.inputs)});
    if (request.report || request.trace)
      fail(ErrorKind::usage, "report and trace are options of the command line and of batches");
    for (const auto& [key, input] : arguments.further_inputs) {
      if (const Option& option = find_option(options, key, command);
          option.role != Option::Role::input && !option.is_side_input)
        fail(ErrorKind::usage, "{} is not an input matrix of {}", key, command);
      request.job.further_inputs.insert_or_assign(key, input_ref_of(input, key));
    }
    for (const auto& [key, output] : arguments.further_outputs) {
      if (find_option(options, key, command).role != Option::Role::result)
        fail(ErrorKind::usage, "{} is not a result of {}", key, command);
      request.job.outputs[key] = destination_of(output, key, command);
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
  const auto& report = factor_.state().report;
  if (report && report->logdet) return *report->logdet;
  double sum = 0;
  for (const Scalar pivot : Runtime(runtime_).to_vector<Scalar>(diag(factor_)))
    sum += std::log(std::abs(pivot));
  return 2 * sum;
}

Matrix CholeskyFactor::solve(const MatrixRef& b, const Call& call) {
  return runtime_.solve(factor_, b, options_, call);
}

Matrix CholeskyFactor::inverse(const Call& call) { return runtime_.inverse(factor_, options_, call); }

Matrix CholeskyFactor::inverse_diagonal(const Call& call) {
  return runtime_.inverse_diagonal(factor_, options_, call);
}

Matrix LuFactor::solve(const MatrixRef& b, Op op, const Call& call) {
  return runtime_.solve(result_.factors, b,
                        {.assume = Assume::lu, .op_a = op, .permutation = result_.permutation}, call);
}

Matrix LuFactor::inverse(const Call& call) {
  return runtime_.inverse(result_.factors, {.assume = Assume::lu, .permutation = result_.permutation}, call);
}

}  // namespace outcore
