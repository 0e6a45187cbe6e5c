#include "job/registry.hpp"

#include "io/formats.hpp"
#include "io/generated.hpp"
#include "job/option_text.hpp"
#include "linalg/operations.hpp"

namespace outcore {
namespace {

std::vector<Command> register_operations() {
  std::vector<Command> all;
  for (Declare* const declare : {declare_cholesky, declare_inverse, declare_solve, declare_gemm, declare_gram,
                                 declare_eigh, declare_power, declare_lu, declare_qr, declare_svd,
                                 declare_lstsq, declare_pinv, declare_kernel, declare_convert}) {
    Command& command = all.emplace_back(Command{declare()});
    for (const OptionSpec& spec : command.declared.options) command.options.push_back({spec});
    command.options.push_back({option::output});
    command.options.insert(command.options.end(), common_options().begin(), common_options().end());
  }
  return all;
}

DType choose_dtype(const Job& job, const Invocation& call) {
  DType dtype = DType::f32;
  for (const auto& source : call.sources) dtype = promote(dtype, source->info().dtype);
  for (const auto& [key, value] : job.options) {
    if (const auto* const z = std::get_if<Scalar>(&value); z != nullptr && z->imag() != 0)
      dtype = promote(dtype, DType::c64);
  }
  if (job.dtype && is_half(*job.dtype))
    fail(ErrorKind::usage,
         OPTION("dtype") " takes f32, f64, c64 or c128; products have " OPTION("math") " for half precision");
  if (job.dtype && is_complex(dtype) && !is_complex(*job.dtype))
    fail(ErrorKind::usage,
         OPTION("dtype=") "{} would drop the imaginary parts of complex data: use c64 or c128",
         name_of(*job.dtype));
  return job.dtype.value_or(dtype);
}

}  // namespace

const std::vector<Command>& operations() {
  static const std::vector<Command> all = register_operations();
  return all;
}

const Command& find_operation(std::string_view name) {
  const auto found =
      std::ranges::find(operations(), name, [](const Command& each) { return each.declared.name; });
  if (found != operations().end()) return *found;
  std::vector<std::string> names;
  for (const Command& command : operations()) names.emplace_back(command.declared.name);
  fail(ErrorKind::usage, "there is no operation '{}'. {}", name, suggest(name, names));
}

std::unique_ptr<Operation> make_operation(const Job& job, const PassContext& pass,
                                          std::vector<SourcePtr>* opened) {
  const auto& [declared, options] = find_operation(job.command);
  if (job.inputs.size() != declared.inputs &&
      (!declared.takes_one_more || job.inputs.size() != declared.inputs + 1)) {
    const std::size_t most = declared.inputs + (declared.takes_one_more ? 1 : 0);
    fail(ErrorKind::usage, "{} takes {}{} input{}, and got {}", job.command,
         declared.takes_one_more ? fmt::format("{} or ", declared.inputs) : "", most, most == 1 ? "" : "s",
         job.inputs.size());
  }
  for (const auto& [key, value] : job.options) {
    if (std::ranges::find(options, key, &Option::key) == options.end())
      fail(ErrorKind::usage, OPTION("{}") " is not an option of {}", key, job.command);
  }
  Invocation call{
      .command = declared.name, .options = job.options, .verify = job.verify, .fallbacks = job.fallbacks};
  std::vector<SourcePtr> own;
  std::vector<SourcePtr>& sources = opened != nullptr ? *opened : own;
  std::size_t taken = 0;
  const auto open = [&](const InputRef& input) {
    if (taken == sources.size())
      sources.push_back(input.source ? input.source : open_source(input.name, job.files, pass));
    return sources[taken++];
  };
  for (const InputRef& input : job.inputs) call.sources.push_back(open(input));
  for (const auto& [key, input] : job.further_inputs) {
    call.matrices.insert(key);
    (find_option(options, key, job.command).is_side_input ? call.side_inputs[key]
                                                          : call.sources.emplace_back()) = open(input);
  }
  for (const auto& [key, destination] : job.outputs) {
    if (destination) call.matrices.insert(key);
  }
  call.dtype = choose_dtype(job, call);
  for (SourcePtr& source : call.sources) {
    // In a complex job a generator makes complex entries, and an expression of it has to know that.
    if (is_complex(call.dtype) && source->info().format == "generated" && !declared.takes_one_more)
      source = open_generated(source->info().name, DType::c128);
  }
  std::unique_ptr<Operation> operation = declared.infer(call);
  if (const auto spec = std::ranges::find(options, option::math.key, &Option::key); spec != options.end()) {
    const Math math = call[option::math];
    std::ignore = parse_value(*spec, format_value(*spec, math));  // C++ can name any Math for any operation.
    operation->workload.math = math == Math::emulated ? math : Math::strict;
  }
  return operation;
}

}  // namespace outcore
