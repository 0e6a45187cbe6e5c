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

inline Spelled spell_cholesky(const CholeskyOptions& o) {
  return {"cholesky",
          {{"upper", o.upper},
           {"triangle", o.triangle},
           {"jitter", o.jitter},
           {"jitter_relative", o.jitter_relative}}};
}

inline Spelled spell_solve(const SolveOptions& o) {
  return {"solve",
          {{"assume", o.assume},
           {"refine", o.refine ? std::optional(true) : std::nullopt},
           {"triangle", o.triangle},
           {"jitter", o.jitter},
           {"jitter_relative", o.jitter_relative}}};
}

inline Spelled spell_inverse(const SolveOptions& o, bool diagonal) {
  Spelled spelled{"inverse", spell_solve(o).values};
  spelled.values["diagonal"] = diagonal;
  return spelled;
}

inline Spelled spell_gemm(const GemmOptions& o) {
  return {"gemm",
          {{"op_a", o.op_a}, {"op_b", o.op_b}, {"alpha", o.alpha}, {"beta", o.beta}, {"math", o.math}},
          {},
          {{"add", o.add}}};
}

inline Spelled spell_gram(const GramOptions& o) { return {"gram", {{"rows", o.rows}, {"math", o.math}}}; }

inline Spelled spell_eigh(const EighOptions& o) {
  return {"eigh",
          {{"largest", o.largest}, {"smallest", o.smallest}, {"index", o.index}, {"triangle", o.triangle}},
          {{"vectors", o.vectors}},
          {{"metric", o.metric}}};
}

inline Spelled spell_power(const PowerOptions& o, double exponent) {
  return {"power", {{"exponent", exponent}, {"rcond", o.rcond}, {"triangle", o.triangle}}};
}

inline Spelled spell_lu(const LuOptions& o) {
  return {"lu", {{"allow_singular", o.allow_singular}}, {{"permutation", o.permutation}}};
}

inline Spelled spell_qr(const QrOptions& o) { return {"qr", {}, {{"q", o.q}}}; }

inline Spelled spell_svd(const SvdOptions& o) {
  return {"svd", {{"largest", o.largest}}, {{"u", o.u}, {"vh", o.vh}}};
}

inline Spelled spell_lstsq(const LstsqOptions& o) {
  return {
      "lstsq", {{"rcond", o.rcond}}, {{"residuals", o.residuals}, {"singular_values", o.singular_values}}};
}

inline Spelled spell_pinv(const LstsqOptions& o) { return {"pinv", {{"rcond", o.rcond}}}; }

}  // namespace outcore
