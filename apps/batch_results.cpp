#include "apps/batch_results.hpp"

#include "io/formats.hpp"
#include "io/held.hpp"

namespace outcore::cli {

namespace fs = std::filesystem;

fs::path canonical_file(const std::string& name) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(file_of(name), ignored), ignored);
}

void link_jobs(Batch& batch) {
  std::map<std::string, Destination*> earlier;
  for (BatchJob& entry : batch.jobs) {
    for_each_input(entry.job, [&](const InputRef& input) {
      if (!input.name.starts_with('@')) return;
      if (const auto found = earlier.find(input.name); found != earlier.end()) {
        found->second->held_as = input.name;
        return;
      }
      std::vector<std::string> names;
      names.reserve(earlier.size());
      for (const auto& [name, destination] : earlier) names.push_back(name);
      batch.faults.push_back(fmt::format("{}: {} is no earlier job's result. {}", entry.place, input.name,
                                         suggest(input.name, names)));
    });
    for (const Option& option : find_operation(entry.job.command).options) {
      const std::string key(option.key);
      if (option.role == Option::Role::result)
        earlier["@" + entry.name + (key == "output" ? "" : "." + key)] = &entry.job.outputs[key];
    }
  }
}

BatchResults::BatchResults(const Batch& batch) {
  for (const BatchJob& entry : batch.jobs)
    for_each_input(entry.job, [&](const InputRef& input) { last_user_[input.name] = &entry; });
}

std::optional<Job> BatchResults::resolve(Job job) const {
  bool complete = true;
  for_each_input(job, [&](InputRef& input) {
    if (input.name.starts_with('@')) {
      const auto held = held_.find(input.name);
      complete &= held != held_.end() && (input.source = held->second) != nullptr;
    } else if (const auto file = unwritten_.find(canonical_file(input.name)); file != unwritten_.end()) {
      complete &= (input.source = file->second) != nullptr;
    }
  });
  return complete ? std::optional(job) : std::nullopt;
}

void BatchResults::finish(const BatchJob& job, RunRecord* record) {
  std::erase_if(held_, [&](const auto& held) { return last_user_.at(held.first) == &job; });
  if (record == nullptr) {
    for (const auto& [key, destination] : job.job.outputs) {
      if (destination.file) unwritten_[canonical_file(*destination.file)] = nullptr;
    }
    return;
  }
  for (const auto& [spec, file, source] : std::exchange(record->results, {})) {
    if (source) held_[source->info().name] = source;
    if (!file) continue;
    unwritten_.erase(canonical_file(*file));
    if (record->dry_run) unwritten_[canonical_file(*file)] = std::make_shared<HeldMatrix>(*file, spec);
  }
}

}  // namespace outcore::cli
