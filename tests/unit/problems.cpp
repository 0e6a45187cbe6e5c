#include "tests/unit/problems.hpp"

namespace outcore::test {
namespace {

void add_spd_problems(std::vector<Problem>& problems, const Folder& folder, DType dtype, Index n, Index width,
                      std::uint64_t seed) {
  const Dense a = random_spd(n, dtype, seed);
  const Dense b = random_matrix({n, width}, dtype, seed + 1);
  const Dense l = factor_of(a);
  double logdet = 0;
  for (Index i = 0; i < n; ++i) logdet += 2 * std::log(l(i, i).real());
  const std::string a_file = folder.save("a", a, dtype);
  const std::string b_file = folder.save("b", b, dtype);

  for (const bool upper : {false, true}) {
    const auto judge = [=](const Dense& result) {
      const Dense lower = upper ? apply(Op::adjoint, result) : result;
      if (norm(lower - lower_triangle(lower)) != 0) return limit;
      return scaled(lower * apply(Op::adjoint, lower) - a, norm(a), n, dtype);
    };
    problems.push_back({upper ? "upper cholesky" : "cholesky",
                        {.command = "cholesky", .inputs = {a_file}, .options = {{"upper", upper}}},
                        judge,
                        logdet});
  }

  const auto judge_solution = [=](const Dense& right) {
    return [=](const Dense& x) { return scaled(a * x - right, norm(a) * norm(x), n, dtype); };
  };
  // Entry j of the inverse's diagonal is |L⁻¹ eⱼ|², by forward substitution.
  const auto judge_diagonal = [=](const Dense& diagonal) {
    Dense expected(n, 1);
    Dense x = identity(n);
    for (Index j = 0; j < n; ++j) {
      for (Index k = j; k < n; ++k) {
        expected(j, 0) += std::norm(x(k, j) /= l(k, k));
        for (Index i = k + 1; i < n; ++i) x(i, j) -= l(i, k) * x(k, j);
      }
    }
    return scaled(diagonal - expected, norm(expected), n, dtype);
  };
  for (const Assume assume : {Assume::spd, Assume::cholesky}) {
    const std::string from = assume == Assume::spd ? " from the matrix" : " from the factor";
    const std::string file = assume == Assume::spd ? a_file : folder.save("l", l, dtype);
    Job job{.command = "inverse", .inputs = {file}, .options = {{"assume", assume}}};
    problems.push_back({"inverse" + from, job, judge_solution(identity(n)), logdet});
    job.options["diagonal"] = true;
    problems.push_back({"diagonal" + from, job, judge_diagonal, logdet});
    problems.push_back({"solve" + from,
                        {.command = "solve", .inputs = {file, b_file}, .options = {{"assume", assume}}},
                        judge_solution(b),
                        logdet});
  }
}

void add_products(std::vector<Problem>& problems, const Folder& folder, DType dtype, Index n, Index width,
                  std::uint64_t seed) {
  const auto judge_against = [=](const Dense& expected) {
    return [=](const Dense& result) {
      return scaled(result - expected, norm(expected), std::max(n, width), dtype);
    };
  };
  const auto op_a = static_cast<Op>(seed % 3);
  const auto op_b = static_cast<Op>(seed / 3 % 3);
  const Dense x = random_matrix(apply(op_a, Shape{width, n}), dtype, seed + 2);
  const Dense y = random_matrix(apply(op_b, Shape{n, width + 1}), dtype, seed + 3);
  const Dense c = random_matrix({width, width + 1}, dtype, seed + 4);
  const Dense product = apply(op_a, x) * apply(op_b, y);
  const std::string x_file = folder.save("x", x, dtype);

  Job gemm{.command = "gemm",
           .inputs = {x_file, folder.save("y", y, dtype)},
           .options = {{"op_a", op_a}, {"op_b", op_b}}};
  problems.push_back({"gemm", gemm, judge_against(product)});
  const Scalar alpha{-0.5, is_complex(dtype) ? 0.25 : 0};
  gemm.options["alpha"] = alpha;
  gemm.options["beta"] = Scalar{2};
  gemm.further_inputs.emplace("add", folder.save("c", c, dtype));
  problems.push_back({"gemm with C0", gemm, judge_against(alpha * product + 2.0 * c)});
  problems.push_back(
      {"gram", {.command = "gram", .inputs = {x_file}}, judge_against(apply(Op::adjoint, x) * x)});
  problems.push_back({"gram of rows",
                      {.command = "gram", .inputs = {x_file}, .options = {{"rows", true}}},
                      judge_against(x * apply(Op::adjoint, x))});
}

}  // namespace

std::vector<Problem> make_problems(const Folder& folder, DType dtype, Index n, Index width,
                                   std::uint64_t seed) {
  std::vector<Problem> problems;
  add_spd_problems(problems, folder, dtype, n, width, seed);
  add_products(problems, folder, dtype, n, width, seed);
  for (Problem& problem : problems) {
    problem.name += fmt::format(", {}, n = {}, width {}, seed {}", name_of(dtype), n, width, seed);
  }
  return problems;
}

}  // namespace outcore::test
