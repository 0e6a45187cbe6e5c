#pragma once

#include "linalg/common/declaration.hpp"
#include "outcore/options.hpp"

// These functions file the fields of the public option structs under the keys of the declarations. Each names
// every key of its operation, set or not, so that a test can compare the two.

namespace outcore {

struct Spelled {
  std::string_view command;
  std::map<std::string, std::optional<OptionValue>> values;
  std::map<std::string, Output> results;
  std::map<std::string, std::optional<MatrixRef>> inputs;
};

/// An option that two methods share a struct for is only passed if it is set, so that the other can refuse
/// it.
template <class T>
std::optional<OptionValue> unless_default(T value) {
  return value == T{} ? std::nullopt : std::optional<OptionValue>(value);
}

template <class Options>
Spelled with_jitter(Spelled spelled, const Options& o) {
  spelled.values.insert({{"jitter", o.jitter}, {"jitter_relative", o.jitter_relative}});
  spelled.inputs.emplace("jitter", o.jitter_vector);
  if constexpr (requires { o.jitter_auto; }) {
    if (o.jitter_auto && o.jitter != 0) throw UsageError("set only one of jitter and jitter_auto");
    if (o.jitter_auto) spelled.values["jitter"] = Automatic{};
  }
  return spelled;
}

inline Spelled spell_cholesky(const CholeskyOptions& o) {
  return with_jitter({"cholesky", {{"upper", o.upper}, {"math", o.math}, {"triangle", o.triangle}}}, o);
}

inline Spelled spell_solve(const SolveOptions& o) {
  return with_jitter({"solve",
                      {{"assume", o.assume},
                       {"math", o.math},
                       {"op_a", unless_default(o.op_a)},
                       {"unit_diagonal", o.unit_diagonal},
                       {"refine", unless_default(o.refine)},
                       {"triangle", o.triangle}},
                      {},
                      {{"permutation", o.permutation}}},
                     o);
}

inline Spelled spell_inverse(const SolveOptions& o, bool diagonal) {
  Spelled spelled = spell_solve(o);
  spelled.command = "inverse";
  spelled.values["diagonal"] = diagonal;
  return spelled;
}

inline Spelled spell_gemm(const GemmOptions& o) {
  return {"gemm",
          {{"op_a", o.op_a}, {"op_b", o.op_b}, {"alpha", o.alpha}, {"beta", o.beta}, {"math", o.math}},
          {},
          {{"add", o.add}}};
}

inline Spelled spell_gram(const GramOptions& o) {
  return {"gram",
          {{"rows", o.rows},
           {"math", o.math},
           {"center", o.center},
           {"standardize", o.standardize},
           {"alpha", Scalar(o.alpha)},
           {"beta", std::optional<Scalar>(o.beta)},
           {"triangle", o.triangle}},
          {},
          {{"add", o.add}}};
}

inline Spelled spell_kernel(const KernelOptions& o) {
  return {"kernel",
          {{"kind", o.kind}, {"lengthscale", o.lengthscale}, {"derivative", o.derivative}},
          {},
          {{"lengthscale", o.lengthscale_vector}}};
}

inline Spelled spell_eigh(const EighOptions& o) {
  return with_jitter({"eigh",
                      {{"largest", o.largest},
                       {"smallest", o.smallest},
                       {"math", o.math},
                       {"index", o.index},
                       {"interval", o.interval},
                       {"descending", o.descending},
                       {"method", o.method},
                       {"tolerance", o.tolerance},
                       {"certify", o.certify},
                       {"rcond", o.rcond},
                       {"triangle", o.triangle}},
                      {{"vectors", o.vectors}},
                      {{"metric", o.metric}}},
                     o);
}

inline Spelled spell_power(const PowerOptions& o, double exponent) {
  return with_jitter(
      {"power", {{"exponent", exponent}, {"math", o.math}, {"rcond", o.rcond}, {"triangle", o.triangle}}}, o);
}

inline Spelled spell_lu(const LuOptions& o) {
  return with_jitter(
      {"lu", {{"allow_singular", o.allow_singular}, {"math", o.math}}, {{"permutation", o.permutation}}}, o);
}

inline Spelled spell_qr(const QrOptions& o) {
  return {"qr", {{"complete", o.complete}, {"math", o.math}}, {{"q", o.q}}};
}

inline Spelled spell_svd(const SvdOptions& o) {
  return {"svd",
          {{"largest", o.largest},
           {"method", o.method},
           {"tolerance", o.tolerance},
           {"full_matrices", o.full_matrices},
           {"math", o.math},
           {"center", o.center},
           {"standardize", o.standardize},
           {"hermitian", o.hermitian}},
          {{"u", o.u}, {"vh", o.vh}}};
}

inline Spelled spell_lstsq(const LstsqOptions& o) {
  return {"lstsq",
          {{"rcond", o.rcond},
           {"ridge", unless_default(o.ridge)},
           {"math", o.math},
           {"center", unless_default(o.center)},
           {"standardize", unless_default(o.standardize)},
           {"hermitian", unless_default(o.hermitian)}},
          {{"residuals", o.residuals}, {"singular_values", o.singular_values}}};
}

inline Spelled spell_pinv(const LstsqOptions& o) { return {"pinv", spell_lstsq(o).values}; }

}  // namespace outcore
