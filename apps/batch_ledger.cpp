#include "apps/batch_ledger.hpp"
#include "job/option_text.hpp"

#include "job/checkpointing.hpp"

#include "io/formats.hpp"
#include "support/checksum.hpp"

namespace outcore::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Names = std::set<std::string>;

constexpr int ledger_version = 1;

/// Names are stored as hashes: a file's name need not be UTF-8, and a job's need not be a valid file name.
std::string hash_of(std::string_view text) {
  return fmt::format("{:016x}", checksum(std::as_bytes(std::span(text))));
}

bool is_held(const std::string& name) { return name.starts_with('@'); }

/// Returns the files and @names that the job reads.
Names reads_of(const BatchJob& entry) {
  Names names;
  for_each_input(entry.job, [&](const InputRef& input) {
    if (!input.name.starts_with("gen:"))
      names.insert(is_held(input.name) ? input.name : canonical_file(input.name).string());
  });
  return names;
}

Names writes_of(const BatchJob& entry) {
  Names names;
  for (const auto& [key, destination] : entry.job.outputs) {
    if (destination.file) names.insert(canonical_file(*destination.file));
    if (destination.held_as) names.insert(*destination.held_as);
  }
  return names;
}

Names uses_of(const BatchJob& entry) {
  Names names = reads_of(entry);
  names.merge(writes_of(entry));
  return names;
}

/// Returns the last job before `end` that writes the file.
const BatchJob* maker_of(const std::string& file, const Batch& batch, const BatchJob* end) {
  const BatchJob* maker = nullptr;
  for (const BatchJob& entry : batch.jobs) {
    if (&entry == end) break;
    if (writes_of(entry).contains(file)) maker = &entry;
  }
  return maker;
}

/// Returns everything that the job's results depend on, except the contents of files.
std::string signature_of(const BatchJob& entry, const Batch& batch) {
  const auto in_full = [](const std::string& name) {
    return is_held(name) || name.starts_with("gen:") ? name : fs::absolute(name).lexically_normal().string();
  };
  Names ignored{"checkpoint", "checkpoint-every", "report", "trace", "quiet", "keep-going"};
  for (const Option& option : runtime_options()) ignored.insert(flag_of(option.key));
  std::string text = entry.job.command;
  for (const InputRef& input : entry.job.inputs) text += '\0' + in_full(input.name);
  for (const auto& [name, value] : entry.options) {
    if (ignored.contains(name)) continue;
    const Options& options = find_operation(entry.job.command).options;
    const bool is_matrix =
        std::any_of(options.begin(), options.end(), [&name = name, &value = value](const Option& option) {
          return flag_of(option.key) == name &&
                 (option.role >= Option::Role::input || (option.is_side_input && names_matrix(value)));
        });
    text += '\0' + name + '=' + (is_matrix ? in_full(value) : value);
  }
  for (const std::string& file : uses_of(entry)) {
    if (is_held(file)) continue;
    const BatchJob* const maker = reads_of(entry).contains(file) ? maker_of(file, batch, &entry) : nullptr;
    text += '\0' + file + '\0' + (maker != nullptr ? maker->name : "");
  }
  return hash_of(text);
}

Json stamp_of(const std::string& file) try {
  const FileStamp stamp = File::open_input(file).stamp();
  return {stamp.size, stamp.modified};
} catch (const Error&) {
  return "missing";
}

}  // namespace

Ledger::Ledger(const Batch& batch, Hooks hooks, const Ranks& ranks)
    : batch_(batch),
      hooks_(std::move(hooks)),
      ranks_(ranks),
      folder_(batch.common.job.checkpoint.value(), ranks_) {
  if (ranks_.is_first()) review();
  Names needed;
  for (const auto& [name, copy] : copies_) needed.insert(name);
  const Json told = Json::parse(ranks_.from_first(Json{book_, needed}.dump()));
  book_ = told[0];
  for (const std::string& name : told[1].get<Names>()) copies_.try_emplace(name, open_source(copy_of(name)));
}

void Ledger::review() {
  book_ = Json::parse(folder_.read("batch", ledger_version).value_or(VersionedText{.text = "{}"}).text,
                      nullptr, false);
  for (const char* const part : {"done", "started", "files", "writers", "copies"}) {
    if (!book_.is_object() || !book_.emplace(part, Json::object()).first->is_object())
      folder_.refuse("is damaged: outcore.batch is not in the form that Outcore writes");
  }
  const Json earlier = std::exchange(book_["done"], Json::object());
  for (const BatchJob& entry : batch_.jobs) {
    if (!earlier.contains(entry.name)) {
      refuse_second_application(entry);
      continue;
    }
    book_["done"][entry.name] = earlier[entry.name];
    remove_checkpoint(entry.name);
    if (earlier[entry.name].at("signature") != signature_of(entry, batch_))
      forget(entry, "its options have changed");
    for (const std::string& name : uses_of(entry)) {
      if (has_changed(name)) forget(entry, name + " has changed");
    }
  }
  while (forget_dependents() || forget_makers_of_lost_files()) {
  }
  remove_outdated_checkpoints();
}

bool Ledger::has_changed(const std::string& file) const {
  return !is_held(file) && book_["files"].value(hash_of(file), Json()) != stamp_of(file);
}

// A job that overwrites its input may have been killed after writing it, but before the ledger said so.
void Ledger::refuse_second_application(const BatchJob& entry) const {
  if (!book_["started"].contains(entry.name)) return;
  for (const std::string& name : reads_of(entry)) {
    if (writes_of(entry).contains(name) && has_changed(name)) {
      folder_.refuse(
          fmt::format("cannot tell whether job '{}' has already replaced its input {}", entry.name, name));
    }
  }
}

void Ledger::forget(const BatchJob& entry, std::string_view reason) {
  repeated_.erase(entry.name);
  if (book_["done"].erase(entry.name) > 0)
    hooks_.notify(fmt::format("{} was done, and runs again: {}", entry.place, reason));
}

bool Ledger::forget_dependents() {
  const std::size_t before = book_["done"].size();
  Names rewritten;
  Names needed;
  for (const BatchJob& entry : batch_.jobs) {
    for (const std::string& name : uses_of(entry)) {
      if (rewritten.contains(name)) forget(entry, name + " is made anew");
    }
    if (is_done(entry)) continue;
    for (const std::string& name : writes_of(entry)) {
      if (!is_held(name) || !repeated_.contains(entry.name)) rewritten.insert(name);
    }
    needed.merge(reads_of(entry));
  }
  for (const BatchJob& entry : batch_.jobs) {
    for (const std::string& name : writes_of(entry)) {
      if (is_done(entry) && is_held(name) && needed.contains(name) && !open_copy(name)) {
        forget(entry, fmt::format("{} is needed, and its copy is missing or damaged", name));
        repeated_.insert(entry.name);
      }
    }
    if (is_done(entry)) continue;
    for (const std::string& name : writes_of(entry)) copies_.erase(name);
  }
  return book_["done"].size() < before;
}

bool Ledger::forget_maker_if_replaced(const std::string& file, const BatchJob* reader) {
  const std::string writer = book_["writers"].value(hash_of(file), "");
  if (writer.empty() || has_changed(file)) return false;
  if (const BatchJob* const maker = maker_of(file, batch_, reader)) {
    if (!is_done(*maker) || maker->name == writer) return false;
    forget(*maker, fmt::format("job '{}' has replaced {}", writer, file));
    return true;
  }
  if (maker_of(file, batch_, nullptr) == nullptr) return false;  // It is a plain input by now.
  folder_.refuse(fmt::format(
      "says that job '{}' has replaced {}, which job '{}' now has to read as it was: put that file back",
      writer, file, reader->name));
}

bool Ledger::forget_makers_of_lost_files() {
  bool has_forgotten = false;
  for (const BatchJob& entry : batch_.jobs) {
    // A pending job needs its inputs, and the user needs each file as the whole batch would leave it.
    const BatchJob* const reader = is_done(entry) ? nullptr : &entry;
    for (const std::string& file : reader != nullptr ? reads_of(entry) : writes_of(entry))
      has_forgotten = forget_maker_if_replaced(file, reader) || has_forgotten;
  }
  return has_forgotten;
}

void Ledger::remove_outdated_checkpoints() {
  Json outdated = std::exchange(book_["started"], Json::object());
  Names rewritten;
  for (const BatchJob& entry : batch_.jobs) {
    const Names inputs = reads_of(entry);
    const bool is_current = outdated.value(entry.name, "") == signature_of(entry, batch_) &&
                            std::none_of(inputs.begin(), inputs.end(), [&](const std::string& name) {
                              return has_changed(name) || rewritten.contains(name);
                            });
    if (is_current) {
      book_["started"][entry.name] = signature_of(entry, batch_);
      outdated.erase(entry.name);
    } else if (outdated.contains(entry.name)) {
      hooks_.notify(fmt::format("{} starts over: its options or its inputs have changed", entry.place));
    }
    if (!is_done(entry)) rewritten.merge(writes_of(entry));
  }
  for (const auto& job : outdated.items()) remove_checkpoint(job.key());
}

fs::path Ledger::copy_of(const std::string& held) const {
  return folder_.path() / fmt::format("outcore.{}.npy", hash_of(held));
}

fs::path Ledger::folder_of(const std::string& job) const {
  return folder_.path() / fmt::format("outcore.{}", hash_of(job));
}

std::uint64_t Ledger::digest(const std::shared_ptr<const Source>& copy) const {
  return Input(copy, {.dtype = copy->info().dtype, .allow_non_finite = true})
      .digest(choose_pass_context(batch_.common.job.limits));
}

bool Ledger::open_copy(const std::string& held) try {
  if (copies_.contains(held)) return true;
  const auto copy = open_source(copy_of(held));
  if (book_["copies"].value(held, Json()) != digest(copy)) return false;
  copies_[held] = copy;
  return true;
} catch (const Error&) {
  return false;
}

std::optional<std::string> Ledger::report_of(const BatchJob& entry) const {
  if (!is_done(entry)) return std::nullopt;
  return book_["done"][entry.name].at("report").get<std::string>();
}

void Ledger::supply(BatchResults& results) const {
  for (const auto& [name, copy] : copies_) results.hold(name, copy);
}

RunRecord Ledger::run(const BatchJob& entry, Job job, const Hooks& hooks, RuntimeContext& context) {
  if (job.checkpoint == batch_.common.job.checkpoint) {
    job.checkpoint = folder_of(entry.name);
    job.keeps_checkpoint = true;
  }
  for (const std::string& name : reads_of(entry)) {
    if (!has_changed(name)) continue;
    book_["files"][hash_of(name)] = stamp_of(name);
    book_["writers"].erase(hash_of(name));
  }
  remove_copies("@" + entry.name);
  book_["started"][entry.name] = signature_of(entry, batch_);
  if (ranks_.is_first()) folder_.commit("batch", ledger_version, book_.dump());

  RunRecord record = outcore::run(job, hooks, context);
  try {
    ranks_.together([&] {
      note_done(entry, record, context);
      if (ranks_.is_first()) remove_checkpoint(entry.name);
    });
  } catch (const Error& error) {
    hooks.warn(fmt::format("{} is done, but the checkpoint may not say so: {}", entry.place, error.what()));
  }
  return record;
}

void Ledger::note_done(const BatchJob& entry, const RunRecord& record, RuntimeContext& context) {
  if (ranks_.is_first()) sync_results(record);
  for (const std::string& name : writes_of(entry)) {
    if (is_held(name)) continue;
    book_["files"][hash_of(name)] = stamp_of(name);
    book_["writers"][hash_of(name)] = entry.name;
  }
  for (const RunRecord::Result& result : record.results) {
    if (!result.source) continue;
    const std::string& name = result.source->info().name;
    const Job copy{.command = "convert",
                   .inputs = {result.source},
                   .outputs = {{"output", copy_of(name)}},
                   .limits = entry.job.limits};
    const RunRecord copied = outcore::run(copy, {}, context);
    if (!ranks_.is_first()) continue;
    sync_results(copied);
    book_["copies"][name] = digest(open_source(copy_of(name)));
  }
  book_["done"][entry.name] = {{"signature", signature_of(entry, batch_)},
                               {"report", to_json(record, Spelling::keys)}};
  book_["started"].erase(entry.name);
  if (ranks_.is_first()) folder_.commit("batch", ledger_version, book_.dump());
}

void Ledger::remove_checkpoint(const std::string& job) const {
  std::error_code not_empty;
  if (!fs::is_directory(folder_of(job), not_empty)) return;
  remove_checkpoint_in(CheckpointFolder(folder_of(job)));
  fs::remove(folder_of(job), not_empty);
}

void Ledger::remove_copies(const std::optional<std::string>& of_job) {
  for (const auto& [name, digest] : book_["copies"].get<std::map<std::string, Json>>()) {
    if (of_job && name != *of_job && !name.starts_with(*of_job + '.')) continue;
    book_["copies"].erase(name);
    if (std::error_code missing; ranks_.is_first()) fs::remove(copy_of(name), missing);
  }
}

void Ledger::close() {
  if (book_["done"].size() == batch_.jobs.size()) remove_copies(std::nullopt);
}

}  // namespace outcore::cli
