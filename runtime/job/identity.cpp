#include "job/identity.hpp"

#include "io/formats.hpp"
#include "job/option_text.hpp"

namespace outcore {
namespace {

/// Returns a file's size and time, or the name of any other source.
std::string stamp_of(const SourceInfo& info) try {
  const FileStamp stamp = File::open_input(file_of(info.name)).stamp();
  return fmt::format("{} {}", stamp.size, stamp.modified);
} catch (const Error&) {
  return info.name;
}

bool differs(const Ranks& ranks, const std::string& own) { return ranks.any(own != ranks.from_first(own)); }

}  // namespace

JobIdentity identity_of(const Job& job, const Operation& operation) {
  JobIdentity all{{"command", job.command}, {"dtype", std::string(name_of(operation.workload.dtype))}};
  for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
    const Shape shape = operation.inputs[i]->info().shape;
    all[fmt::format("input {}", i + 1)] = fmt::format("{} x {}", shape.rows, shape.cols);
  }
  for (const auto& [key, value] : job.options) {
    const Option& option = find_option(find_operation(job.command).options, key, job.command);
    if (option.role == Option::Role::value && !(option.has_default && value == option.blank))
      all[key] = format_value(option, value);
  }
  return all;
}

void check_same_job(const Ranks& ranks, const Job& job, const Operation& operation) {
  if (ranks.count() == 1) return;
  JobIdentity all = identity_of(job, operation);
  all["tile"] = std::to_string(job.limits.tile.value_or(0));
  all["mode"] = fmt::format("{} {} {} {}", job.verify, job.dry_run, job.checkpoint.has_value(),
                            operation.results.size());
  for (const auto& input : operation.inputs) all["input types"] += input->info().stored_type;
  for (const auto& [key, place] : job.outputs) {
    if (!place) continue;
    all["results"] += fmt::format("{} {} {} {};", key, place.file.value_or("").string(),
                                  place.held_as.has_value(), static_cast<bool>(place.buffer));
  }
  std::string text;
  for (const auto& [key, value] : all) text += fmt::format("{} {}\n", key, value);
  if (differs(ranks, text)) {
    fail(ErrorKind::usage,
         "the ranks have different jobs: give all the same command, inputs, outputs and options. To run each "
         "process on its own, set OUTCORE_MPI=0");
  }
}

void check_same_inputs(const Operation& operation, const PassContext& pass) {
  const Ranks& ranks = *pass.ranks;
  for (const auto& input : operation.inputs) {
    if (ranks.count() == 1 || !differs(ranks, stamp_of(input->info()))) continue;
    PassContext whole = pass;
    whole.ranks = &Ranks::alone();
    whole.cancellation.peers = nullptr;
    if (differs(ranks, std::to_string(input->digest(whole)))) {
      fail(ErrorKind::input,
           "{} is not the same matrix on all ranks: put it in a folder that they share, or copy it again",
           input->info().name);
    }
  }
}

std::string first_difference(const JobIdentity& then, const JobIdentity& now) {
  const auto value = [](const JobIdentity& all, const std::string& key) {
    return all.contains(key) ? all.at(key) : "unset";
  };
  std::vector<std::string> keys{"command"};
  for (const JobIdentity* all : {&then, &now}) {
    for (const auto& [key, text] : *all) keys.push_back(key);
  }
  for (const std::string& key : keys) {
    if (value(then, key) != value(now, key))
      return fmt::format("{} was {}, and is now {}", key, value(then, key), value(now, key));
  }
  return {};
}

}  // namespace outcore
