// What follows from an operation's declaration, and what has to be spelled out beside it.

#include "job/identity.hpp"
#include "job/option_text.hpp"
#include "library/spelling.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

using Role = OptionSpec::Role;

/// Returns the declared keys that the C++ methods do not spell, or spell in another role or type.
std::vector<std::string> lacking(const Declaration& declared, const Spelled& spelled) {
  std::vector<std::string> keys;
  for (const OptionSpec& spec : declared.options) {
    const std::string key(spec.key);
    const auto value = spelled.values.find(key);
    const bool has_value =
        value != spelled.values.end() && value->second.value_or(spec.blank).index() == spec.blank.index();
    // A request is made by the choice between two methods, such as eigh() and eigenvalues().
    const std::array is_spelled{has_value, true, spelled.inputs.contains(key), spelled.results.contains(key)};
    if (!is_spelled.at(static_cast<std::size_t>(spec.role)) ||
        (spec.is_side_input && !spelled.inputs.contains(key)))
      keys.push_back(key);
  }
  return keys;
}

TEST(Declarations, TheCppMethodsSpellEveryOptionAndResult) {
  const std::vector<Spelled> all{
      spell_cholesky({}), spell_inverse({}, false), spell_solve({}),  spell_gemm({}), spell_gram({}),
      spell_eigh({}),     spell_power({}, 1),       spell_lu({}),     spell_qr({}),   spell_svd({}),
      spell_lstsq({}),    spell_pinv({}),           spell_kernel({}), {"convert"}};
  for (const Command& command : operations()) {
    const auto spelled = std::ranges::find(all, command.declared.name, &Spelled::command);
    ASSERT_NE(spelled, all.end()) << command.declared.name;
    EXPECT_EQ(lacking(command.declared, *spelled), std::vector<std::string>{}) << command.declared.name;
  }
  EXPECT_EQ(lacking(find_operation("lstsq").declared, spell_pinv({})),
            (std::vector<std::string>{"residuals", "singular_values"}));
}

TEST(Declarations, EveryValueIsInTheIdentityUnlessItIsTheDefault) {
  const auto operation = make_operation({.command = "gram", .inputs = {"gen:random:2"}}, {});
  for (const Command& command : operations()) {
    for (const OptionSpec& spec : command.declared.options) {
      if (spec.role != Role::value) continue;
      std::string_view text = spec.value_name.substr(spec.value_name.rfind('|') + 1);
      if (text == "FILE") text = "3";
      if (text == spec.value_name) text = text.empty() ? "true" : (text == "LO:HI" ? "1:2" : "3");
      const Job plain{.command = std::string(command.declared.name)};
      const auto difference_with = [&](const OptionValue& value) {
        Job job = plain;
        job.options[std::string(spec.key)] = value;
        return first_difference(identity_of(plain, *operation), identity_of(job, *operation));
      };
      const OptionValue value = parse_value(spec, text);
      EXPECT_EQ(parse_value(spec, format_value(spec, value)), value) << spec.key;
      EXPECT_TRUE(contains(difference_with(value), fmt::format("{} was unset", spec.key)));
      EXPECT_EQ(difference_with(spec.blank).empty(), spec.has_default) << spec.key;
    }
  }
}

TEST(Declarations, EachFrontEndSpellsMarkedOptionsAndNothingElse) {
  const std::string message =
      "a --dry-run \x1e.npy: pass " OPTION("host_memory=") "1GiB or " OPTION("dry_run");
  EXPECT_EQ(in_flags(message), "a --dry-run \x1e.npy: pass --host-memory 1GiB or --dry-run");
  EXPECT_EQ(in_keys(message), "a --dry-run \x1e.npy: pass host_memory=1GiB or dry_run");
}

}  // namespace
}  // namespace outcore::test
