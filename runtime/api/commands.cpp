#include "api/commands.hpp"

#include <initializer_list>

#include "api/file_option_rows.hpp"
#include "api/values.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

using Text = std::string_view;
using Options = std::vector<Option>;

Op parse_op(Text option, Text text) {
  return choose<Op>(option, text, {{"n", Op::none}, {"t", Op::transpose}, {"h", Op::adjoint}});
}

Options join(std::initializer_list<Options> groups) {
  Options all;
  for (const Options& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

template <auto member>
Option input_option(Text name, Text value, Text help) {
  return {name, value, help, [](Request& r, Text /*name*/, Text text) { r.job.*member = std::string(text); },
          member};
}

template <auto member>
Option output_option(Text name, Text help) {
  return {name,    "FILE", help, [](Request& r, Text /*name*/, Text text) { (r.job.*member).file = text; },
          nullptr, member};
}

Options machine_options() {
  return {
      {"gpu-memory", "SIZE", "budget on each GPU (default: most of what is free)",
       [](Request& r, Text name, Text text) { r.job.limits.gpu_memory = parse_size(name, text); }},
      {"host-memory", "SIZE", "budget in RAM (default: most of what is available)",
       [](Request& r, Text name, Text text) { r.job.limits.host_memory = parse_size(name, text); }},
      {"scratch", "DIR", "where tiles spill (default: $TMPDIR, /tmp or /var/tmp)",
       [](Request& r, Text /*name*/, Text text) { r.job.limits.scratch = text; }},
      {"gpus", "N", "GPUs to use; 0 for cores only (default: all)",
       [](Request& r, Text name, Text text) { r.job.limits.gpus = parse_count(name, text, 0, 1024); }},
      {"cpus", "N", "cores to use (default: all that the process may)",
       [](Request& r, Text name, Text text) { r.job.limits.cpus = parse_count(name, text, 1, 4096); }},
  };
}

Options make_common_options() {
  const Options result{
      {"dtype", "TYPE", "f32, f64, c64 or c128 (default: from the inputs)",
       [](Request& r, Text name, Text text) {
         r.job.dtype = choose<DType>(
             name, text,
             {{"f32", DType::f32}, {"f64", DType::f64}, {"c64", DType::c64}, {"c128", DType::c128}});
       }},
      {"verify", "", "check the result against the input",
       [](Request& r, Text /*name*/, Text /*text*/) { r.job.verify = true; }},
  };
  const Options running{
      {"checkpoint", "DIR", "save the run's progress there, and continue from what is saved",
       [](Request& r, Text /*name*/, Text text) { r.job.checkpoint = text; }},
      {"checkpoint-every", "SECONDS", "between saves (default: 60, or more if saves would take over 4%)",
       [](Request& r, Text name, Text text) { r.job.checkpoint_every = parse_real(name, text); }},
      {"dry-run", "", "print the plan and stop",
       [](Request& r, Text /*name*/, Text /*text*/) { r.job.dry_run = true; }},
      {"ranks", "N", "with --dry-run: plan for N ranks, each with these budgets, cores and GPUs",
       [](Request& r, Text name, Text text) { r.job.ranks = parse_count(name, text, 1, 1024); }},
      {"report", "FILE", "write times, traffic, peaks and results as JSON",
       [](Request& r, Text /*name*/, Text text) { r.report = text; }},
      {"trace", "FILE", "write every task and transfer for Perfetto",
       [](Request& r, Text /*name*/, Text text) { r.trace = text; }},
      {"quiet", "", "print errors and warnings only",
       [](Request& r, Text /*name*/, Text /*text*/) { r.quiet = true; }},
  };
  return join({result, limit_options(), running, file_options()});
}

Options solver_options() {
  return join({{output_option<&Job::output>("output", "the result; without it the run only reports")},
               common_options()});
}

Option triangle_option() {
  return {"triangle", "lower|upper", "trust this triangle and ignore the other",
          [](Request& r, Text name, Text text) {
            r.job.triangle =
                choose<Triangle>(name, text, {{"lower", Triangle::lower}, {"upper", Triangle::upper}});
          }};
}

Options spd_options() {
  return {
      triangle_option(),
      {"jitter", "X", "add X to the diagonal",
       [](Request& r, Text name, Text text) { r.job.jitter = parse_real(name, text); }},
      {"jitter-relative", "X", "add X times the mean diagonal entry to the diagonal",
       [](Request& r, Text name, Text text) { r.job.jitter_relative = parse_real(name, text); }},
  };
}

Option math_option() {
  return {"math", "strict|tf32|bf16|fp16", "round the operands to this, and add up in f32 (default: strict)",
          [](Request& r, Text name, Text text) {
            r.job.math = choose<Math>(
                name, text,
                {{"strict", Math::strict}, {"tf32", Math::tf32}, {"bf16", Math::bf16}, {"fp16", Math::fp16}});
          }};
}

Options gemm_options() {
  return {
      math_option(),
      {"op-a", "n|t|h", "A, its transpose or its conjugate transpose",
       [](Request& r, Text name, Text text) { r.job.op_a = parse_op(name, text); }},
      {"op-b", "n|t|h", "the same for B",
       [](Request& r, Text name, Text text) { r.job.op_b = parse_op(name, text); }},
      {"alpha", "X", "the product's coefficient (default: 1)",
       [](Request& r, Text name, Text text) { r.job.alpha = parse_scalar(name, text); }},
      input_option<&Job::add>("add", "C0", "a matrix to add"),
      {"beta", "X", "C0's coefficient (default: 1)",
       [](Request& r, Text name, Text text) { r.job.beta = parse_scalar(name, text); }},
  };
}

Index parse_index(Text option, Text text) { return parse_count(option, text, 0, Index{1} << 32); }

Range parse_range(Text option, Text text) {
  const std::size_t colon = text.find(':');
  if (colon == Text::npos) fail(ErrorKind::usage, "--{} takes LO:HI, such as 0:10, not '{}'", option, text);
  return {parse_index(option, text.substr(0, colon)), parse_index(option, text.substr(colon + 1))};
}

Option with_vectors_option() {
  return {"with-vectors", "", "compute the vectors without writing them",
          [](Request& r, Text /*name*/, Text /*text*/) { r.job.with_vectors = true; }};
}

Option largest_option() {
  return {"largest", "K", "only the K largest values",
          [](Request& r, Text name, Text text) { r.job.largest = parse_index(name, text); }};
}

Option cutoff_option() {
  return {"rcond", "R", "leave out the values up to R times the largest in magnitude",
          [](Request& r, Text name, Text text) { r.job.rcond = parse_real(name, text); }};
}

Options eigh_options() {
  return {
      output_option<&Job::vectors>("vectors", "write the eigenvectors, as columns"),
      with_vectors_option(),
      largest_option(),
      {"smallest", "K", "only the K smallest",
       [](Request& r, Text name, Text text) { r.job.smallest = parse_index(name, text); }},
      {"index", "LO:HI", "only those from LO up to HI, which is left out; the smallest is 0",
       [](Request& r, Text name, Text text) { r.job.index = parse_range(name, text); }},
      input_option<&Job::metric>("metric", "B", "solve A v = w B v, for a positive definite B"),
      triangle_option(),
  };
}

Options power_options() {
  return {
      {"exponent", "P", "any real number, such as -0.5",
       [](Request& r, Text name, Text text) { r.job.exponent = parse_real(name, text); }},
      cutoff_option(),
      triangle_option(),
  };
}

Options lu_options() {
  return {output_option<&Job::permutation>("permutation", "write p, counted from 0"),
          {"allow-singular", "", "go on past a zero pivot",
           [](Request& r, Text /*name*/, Text /*text*/) { r.job.allow_singular = true; }}};
}

Options svd_options() {
  return {output_option<&Job::u>("u", "write the left vectors, as columns"),
          output_option<&Job::vh>("vh", "write the right vectors, conjugated, as rows"),
          with_vectors_option(), largest_option()};
}

Options lstsq_options() {
  return {cutoff_option(),
          output_option<&Job::residuals>("residuals", "write the squared norm of each column of A X - B"),
          output_option<&Job::singular_values>("singular-values", "write those of A")};
}

std::vector<CommandInfo> make_commands() {
  const Option assume{
      "assume", "general|spd|cholesky",
      "A is any matrix (default), Hermitian positive definite, or the lower factor of that",
      [](Request& r, Text name, Text text) {
        r.job.assume = choose<Assume>(
            name, text, {{"general", Assume::general}, {"spd", Assume::spd}, {"cholesky", Assume::cholesky}});
      }};
  const Option upper{"upper", "", "write the upper factor U, with A = U^H U",
                     [](Request& r, Text /*name*/, Text /*text*/) { r.job.upper = true; }};
  const Option diagonal{"diagonal", "", "only the inverse's diagonal, as a vector",
                        [](Request& r, Text /*name*/, Text /*text*/) { r.job.diagonal = true; }};
  const Option refine{"refine", "", "factor in lower precision, and refine X to full accuracy",
                      [](Request& r, Text /*name*/, Text /*text*/) { r.job.refine = true; }};
  const Option rows{"rows", "", "X X^H instead",
                    [](Request& r, Text /*name*/, Text /*text*/) { r.job.rows = true; }};
  const Option keep_going{"keep-going", "", "after a job fails, run those that do not need it",
                          [](Request& r, Text /*name*/, Text /*text*/) { r.keep_going = true; }};
  return {
      {"cholesky", "A -o L", "the lower factor with A = L L^H, and log det A",
       join({{upper}, spd_options(), solver_options()})},
      {"inverse", "A -o X", "the inverse", join({{assume, diagonal}, spd_options(), solver_options()})},
      {"solve", "A B -o X", "X with A X = B", join({{assume, refine}, spd_options(), solver_options()})},
      {"gemm", "A B -o C", "alpha op(A) op(B) + beta C0", join({gemm_options(), solver_options()})},
      {"gram", "X -o G", "X^H X", join({{rows, math_option()}, solver_options()})},
      {"eigh", "A -o w", "the eigenvalues of a Hermitian matrix, ascending, and its eigenvectors",
       join({eigh_options(), solver_options()})},
      {"power", "A --exponent P -o X", "a real power of a Hermitian matrix",
       join({power_options(), solver_options()})},
      {"lu", "A -o LU", "the packed factors with A[p] = L U, and det A",
       join({lu_options(), solver_options()})},
      {"qr", "A -o R", "the thin factors with A = Q R",
       join({{output_option<&Job::q>("q", "write Q")}, solver_options()})},
      {"svd", "A -o s", "the singular values, descending, and the thin vectors",
       join({svd_options(), solver_options()})},
      {"lstsq", "A B -o X", "the X of least norm among those that minimize |A X - B|",
       join({lstsq_options(), solver_options()})},
      {"pinv", "A -o X", "the pseudo-inverse", join({{cutoff_option()}, solver_options()})},
      {"convert", "IN -o OUT", "a copy in another format, or in another of the four types", solver_options()},
      {"info", "IN", "shape, type and size", file_options()},
      {"run", "JOBS.toml", "the results of a batch of jobs", join({{keep_going}, common_options()})},
      {"doctor", "", "devices, budgets and libraries, and a checked run of each kernel", machine_options()},
  };
}

}  // namespace

const std::vector<Option>& limit_options() {
  static const Options all = join({machine_options(),
                                   {{"tile", "N", "rows and columns of a tile (default: from the plan)",
                                     [](Request& r, Text name, Text text) {
                                       r.job.limits.tile = parse_count(name, text, 1, Index{1} << 32);
                                     }}}});
  return all;
}

const std::vector<Option>& common_options() {
  static const Options all = make_common_options();
  return all;
}

const std::vector<CommandInfo>& commands() {
  static const std::vector<CommandInfo> all = make_commands();
  return all;
}

}  // namespace outcore
