#pragma once

#include "job/job.hpp"

namespace outcore {

/// A job, and what the front end does around it.
struct Request {
  Job job;
  std::optional<std::filesystem::path> report;
  std::optional<std::filesystem::path> trace;
  bool quiet = false;
  bool keep_going = false;
  std::map<std::string, std::string> given;  ///< The options are kept as text too, by their flags' names.
};

struct Option : OptionSpec {
  /// This is empty for an operation's own option, whose role and type say where its value goes.
  std::function<void(Request& request, std::string_view text)> set;
};

using Options = std::vector<Option>;

// These sets of options belong to no single operation.
const Options& machine_options();
const Options& limit_options();    ///< These are the machine's options and the tile size.
const Options& runtime_options();  ///< A runtime or a batch, which runs several jobs, also takes keep_on_gpu.
const Options& file_options();
const Options&
common_options();  ///< Every operation takes these, which include the limits and those for files.

/// Returns the key with - for _, as the command line has it after its two dashes.
std::string flag_of(std::string_view key);

/// Throws for an unknown key, with a suggestion. `owner` says whose options they are.
const Option& find_option(const Options& options, std::string_view key, std::string_view owner);

/// Parses the text and stores its value. A switch takes "true" or "false".
void set_option(const Option& option, Request& request, std::string_view text);

/// Returns a sentence such as "Did you mean 'jitter'?", or else the whole list.
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

enum class Spelling : std::uint8_t { flags, keys };

/// Writes out the options that a message has marked with OPTION(). The rest, such as file names, stays as it
/// is.
std::string spell_options(std::string_view message, Spelling spelling);
inline std::string in_keys(std::string_view message) { return spell_options(message, Spelling::keys); }
inline std::string in_flags(std::string_view message) { return spell_options(message, Spelling::flags); }

}  // namespace outcore
