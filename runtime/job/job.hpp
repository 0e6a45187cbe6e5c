#pragma once

#include <concepts>
#include "linalg/common/declaration.hpp"
#include "outcore/file_options.hpp"
#include "outcore/limits.hpp"

namespace outcore {

/// An input: a name for open_source(), or a source that is open already.
struct InputRef {
  template <std::convertible_to<std::string> Text>
  InputRef(const Text& text) : name(std::string(text)) {}
  InputRef(std::shared_ptr<const Source> open) : name(open->info().name), source(std::move(open)) {}

  std::string name;
  std::shared_ptr<const Source> source;
};

/// A result may go to any number of these places, or to none.
struct Destination {
  Destination() = default;
  template <std::convertible_to<std::filesystem::path> Path>
  Destination(const Path& path) : file(path) {}

  explicit operator bool() const { return file || buffer || held_as || is_wanted; }

  std::optional<std::filesystem::path> file;
  /// This makes a sink of the caller's memory.
  std::function<std::shared_ptr<Sink>(const MatrixSpec&)> buffer;
  std::optional<std::string> held_as;  ///< The result stays, under this name, for later jobs.
  bool is_wanted = false;              ///< The result is computed even if it goes nowhere.
};

/// One operation with its options, as any front end describes it. docs/reference/cli.md has their meanings.
struct Job {
  std::string command;
  std::vector<InputRef> inputs;
  // These three are filed under the keys of the operation's Declaration.
  OptionValues options;
  std::map<std::string, InputRef, std::less<>> further_inputs;
  std::map<std::string, Destination, std::less<>> outputs;

  std::optional<DType> dtype;
  Limits limits;
  FileOptions files;
  bool verify = false;
  bool labels = false;
  bool dry_run = false;
  std::optional<int> ranks;  ///< A dry run plans for this many ranks, each with the limits as they are given.
  std::optional<std::filesystem::path> checkpoint;
  std::optional<double> checkpoint_every;
  bool keeps_checkpoint = false;  ///< The checkpoint stays after success too, until the caller removes it.
  bool overwrite = false;  ///< A result's buffer may share memory with an input, though its address differs.
  int fallbacks = 0;       ///< This many methods have failed on these inputs.
};

/// Calls body(input) for each input of a Job, which may be const.
template <class AnyJob, class Body>
void for_each_input(AnyJob& job, Body body) {
  for (auto& input : job.inputs) body(input);
  for (auto& [key, input] : job.further_inputs) body(input);
}

}  // namespace outcore
