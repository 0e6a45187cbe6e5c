#include "api/description.hpp"

#include "io/formats.hpp"

namespace outcore {
namespace {

std::string show(Scalar value) { return fmt::format("{}{:+}j", value.real(), value.imag()); }

template <class Choice>
std::string pick(Choice choice, std::initializer_list<const char*> names) {
  return *std::next(names.begin(), static_cast<int>(choice));
}

/// A file's size and time, or else the name.
std::string stamp_of(const SourceInfo& info) try {
  const FileStamp stamp = File::open_input(file_of(info.name)).stamp();
  return fmt::format("{} {}", stamp.size, stamp.modified);
} catch (const Error&) {
  return info.name;
}

bool differs(const Ranks& ranks, const std::string& own) { return ranks.any(own != ranks.from_first(own)); }

}  // namespace

Description describe(const Job& job, const Operation& operation) {
  Description all{{"command", job.command}, {"dtype", std::string(name_of(operation.workload.dtype))}};
  const auto add = [&](const std::string& key, bool is_set, const auto& value) {
    if (is_set) all[key] = fmt::format("{}", value);
  };
  const auto add_optional = [&](const std::string& key, const auto& value) {
    if (value) add(key, true, *value);
  };
  for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
    const Shape shape = operation.inputs[i]->info().shape;
    all[fmt::format("input {}", i + 1)] = fmt::format("{} x {}", shape.rows, shape.cols);
  }
  if (job.triangle) all["triangle"] = pick(*job.triangle, {"lower", "upper"});
  add("assume", job.assume != Assume::general, pick(job.assume, {"general", "spd", "cholesky"}));
  add("jitter", job.jitter != 0, job.jitter);
  add("jitter_relative", job.jitter_relative != 0, job.jitter_relative);
  add("op_a", job.op_a != Op::none, pick(job.op_a, {"n", "t", "h"}));
  add("op_b", job.op_b != Op::none, pick(job.op_b, {"n", "t", "h"}));
  add("alpha", job.alpha != 1.0, show(job.alpha));
  add("math", job.math != Math::strict, pick(job.math, {"strict", "tf32", "bf16", "fp16"}));
  add("refine", job.refine || job.is_fallback, job.refine ? "true" : refinement_given_up);
  if (job.beta) all["beta"] = show(*job.beta);
  if (job.index) all["index"] = fmt::format("{}:{}", job.index->first, job.index->end);
  add_optional("largest", job.largest);
  add_optional("smallest", job.smallest);
  add_optional("exponent", job.exponent);
  add_optional("rcond", job.rcond);
  for (const auto& [key, is_set] : {std::pair{"upper", job.upper},
                                    {"diagonal", job.diagonal},
                                    {"rows", job.rows},
                                    {"allow_singular", job.allow_singular}}) {
    add(key, is_set, true);
  }
  return all;
}

void check_same_job(const Ranks& ranks, const Job& job, const Operation& operation) {
  if (ranks.count() == 1) return;
  Description all = describe(job, operation);
  all["tile"] = std::to_string(job.limits.tile.value_or(0));
  all["mode"] =
      fmt::format("{} {} {} {}", job.verify, job.dry_run, job.checkpoint.has_value(), job.with_vectors);
  for (const auto& input : operation.inputs) all["input types"] += input->info().stored_type;
  for (const Result& result : operation.results) {
    const Destination& place = result.destination;
    all["results"] += fmt::format("{} {} {};", place.file.value_or("").string(), place.held_as.has_value(),
                                  static_cast<bool>(place.buffer));
  }
  std::string text;
  for (const auto& [key, value] : all) text += fmt::format("{} {}\n", key, value);
  if (differs(ranks, text)) {
    fail(ErrorKind::usage,
         "the ranks have different jobs: give all the same command, inputs, outputs and options. To run each "
         "process on its own, set OUTCORE_MPI=0");
  }
}

void check_same_inputs(const Operation& operation, const Allowance& allowance) {
  const Ranks& ranks = allowance.ranks();
  for (const auto& input : operation.inputs) {
    if (ranks.count() == 1 || !differs(ranks, stamp_of(input->info()))) continue;
    Cancellation whole = allowance.cancellation;
    whole.ranks = &Ranks::alone();
    if (differs(ranks, std::to_string(input->digest(allowance.threads, allowance.buffer_bytes(), whole)))) {
      fail(ErrorKind::input,
           "{} is not the same matrix on all ranks: put it in a folder that they share, or copy it again",
           input->info().name);
    }
  }
}

std::string first_difference(const Description& then, const Description& now) {
  const auto value = [](const Description& all, const std::string& key) {
    return all.contains(key) ? all.at(key) : "unset";
  };
  std::vector<std::string> keys{"command"};
  for (const Description* all : {&then, &now}) {
    for (const auto& [key, text] : *all) keys.push_back(key);
  }
  for (const std::string& key : keys) {
    if (value(then, key) != value(now, key))
      return fmt::format("{} was {}, and is now {}", key, value(then, key), value(now, key));
  }
  return {};
}

}  // namespace outcore
