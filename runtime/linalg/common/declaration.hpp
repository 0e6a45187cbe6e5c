#pragma once

#include <map>
#include <optional>
#include <set>
#include <variant>

#include "io/source.hpp"

// An operation is declared once, beside its algorithm. The help text, the keys of batches and of the by-name
// call, and a checkpoint's identity all follow from that declaration.

namespace outcore {

/// The value "auto", which an option takes if its value_name ends with that word.
struct Automatic {
  friend bool operator==(const Automatic&, const Automatic&) = default;
};

using OptionValue = std::variant<bool, Index, double, Scalar, Range, Interval, Triangle, Assume, Op, Math,
                                 KernelKind, Method, Automatic>;
using OptionValues = std::map<std::string, OptionValue, std::less<>>;

struct OptionSpec {
  enum class Role : std::uint8_t {
    value,    ///< Its value shapes the result, and so belongs to a checkpoint's identity.
    request,  ///< It is a switch that only asks for more of the results.
    input,    ///< It names a matrix to read.
    result,   ///< It names the place where a result goes.
  };

  std::string_view key;
  /// The help text calls the value this. It is empty for a switch, and lists an enum's names in order.
  std::string_view value_name;
  std::string_view help;
  Role role = Role::value;
  OptionValue blank{};  ///< This has the option's type, and is its default if it has one.
  bool has_default = true;
  /// It may name a vector that is no operand, and has no say in the job's type. With Role::value, it takes a
  /// number as well.
  bool is_side_input = false;
};

/// An option whose value has the type T. If T is optional, the option has no default.
template <class T>
struct TypedOption : OptionSpec {
  constexpr TypedOption(std::string_view name, std::string_view value, std::string_view text, T standard = {})
      : OptionSpec{name, value, text, Role::value, standard} {}
};

template <class T>
struct TypedOption<std::optional<T>> : OptionSpec {
  constexpr TypedOption(std::string_view name, std::string_view value, std::string_view text)
      : OptionSpec{name, value, text, Role::value, T{}, false} {}
};

constexpr TypedOption<double> number_or_vector(TypedOption<double> number) {
  number.is_side_input = true;
  return number;
}

constexpr OptionSpec result_option(std::string_view key, std::string_view help) {
  return {key, "FILE", help, OptionSpec::Role::result};
}

/// These options belong to several families of operations.
namespace option {
inline constexpr OptionSpec output = result_option("output", "the result; without it the run only reports");
inline constexpr OptionSpec with_vectors{"with_vectors", "", "compute the vectors without writing them",
                                         OptionSpec::Role::request};
inline constexpr TypedOption<std::optional<Triangle>> triangle{"triangle", "lower|upper",
                                                               "trust this triangle and ignore the other"};
inline constexpr TypedOption<double> jitter =
    number_or_vector({"jitter", "X|FILE|auto",
                      "add a number or a vector to the diagonal, or the least that lets Cholesky succeed"});
inline constexpr TypedOption<double> jitter_relative{"jitter_relative", "X",
                                                     "add X times the mean diagonal entry to the diagonal"};
inline constexpr TypedOption<std::optional<Index>> largest{"largest", "K", "only the K largest values"};
inline constexpr TypedOption<Method> method{
    "method", "auto|direct|krylov",
    "find a few values by the faster way (default), by a reduction of A, or by products with A"};
inline constexpr TypedOption<std::optional<double>> tolerance{
    "tolerance", "X", "Krylov's residual over the norm of A; by default it is as small as rounding allows"};
inline constexpr TypedOption<std::optional<double>> rcond{
    "rcond", "R", "leave out the values up to R times the largest in magnitude"};
inline constexpr TypedOption<Op> op_a{"op_a", "n|t|h", "A, its transpose or its conjugate transpose"};
/// These are all the names of Math, in its order. Most operations offer only two of them.
inline constexpr std::string_view every_math = "strict|tf32|bf16|fp16|emulated";
inline constexpr TypedOption<Math> math{
    "math", "strict|emulated",
    "emulated: large products run on a GPU's integer tensor cores, at full accuracy (default: strict)"};
inline constexpr TypedOption<bool> center{"center", "", "subtract each column's mean"};
inline constexpr TypedOption<bool> standardize{"standardize", "", "also divide each column by its deviation"};
}  // namespace option

/// One use of an operation: its open inputs, and the options that were given.
struct Invocation {
  std::string_view command;
  std::vector<std::shared_ptr<const Source>> sources;  ///< Those that options name come last.
  DType dtype = DType::f64;
  OptionValues options;
  std::set<std::string_view> matrices;  ///< These are the keys of the further inputs and wanted results.
  bool verify = false;
  int fallbacks = 0;  ///< This many methods have failed on these inputs.
  std::map<std::string, SourcePtr, std::less<>> side_inputs;

  template <class T>
  T operator[](const TypedOption<T>& spec) const {
    const auto given = options.find(spec.key);
    if constexpr (requires(T value) { value.has_value(); }) {
      return given == options.end() ? T{} : std::get<typename T::value_type>(given->second);
    } else {
      return std::get<T>(given == options.end() || is_automatic(spec) ? spec.blank : given->second);
    }
  }

  [[nodiscard]] bool is_automatic(const OptionSpec& spec) const {
    const auto given = options.find(spec.key);
    return given != options.end() && std::holds_alternative<Automatic>(given->second);
  }

  /// Returns null unless the option names a vector.
  [[nodiscard]] SourcePtr side_input(const OptionSpec& spec) const {
    const auto given = side_inputs.find(spec.key);
    return given == side_inputs.end() ? nullptr : given->second;
  }

  /// Tells whether a further input is given, a further result is wanted, or a request is switched on.
  [[nodiscard]] bool has(const OptionSpec& spec) const {
    const auto given = options.find(spec.key);
    return matrices.contains(spec.key) || (given != options.end() && std::get<bool>(given->second));
  }

  [[nodiscard]] const SourceInfo& info(std::size_t input) const { return sources.at(input)->info(); }
};

class Operation;

struct Declaration {
  std::string_view name;
  std::size_t inputs = 1;
  std::string_view usage;
  std::string_view summary;
  std::vector<OptionSpec> options;  ///< Every operation also has option::output.
  /// Checks the shapes and the options, and gives an Operation that knows its results' shapes and types.
  std::unique_ptr<Operation> (*infer)(const Invocation& call) = nullptr;
  bool takes_one_more = false;  ///< One further input may follow those that it needs.
};

/// Serves as Declaration::infer for an operation whose constructor does that work.
template <class Kind>
std::unique_ptr<Operation> construct(const Invocation& call) {
  return std::make_unique<Kind>(call);
}

}  // namespace outcore
