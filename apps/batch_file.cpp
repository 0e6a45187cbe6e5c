#include "apps/batch_file.hpp"

#include <toml++/toml.h>
#include <algorithm>
#include <set>

#include "apps/command_line.hpp"
#include "io/formats.hpp"
#include "job/option_text.hpp"

namespace outcore::cli {
namespace {

namespace fs = std::filesystem;

/// The message of this error already names its line in the batch file.
struct Located : Error {
  explicit Located(const std::string& message) : Error(ErrorKind::usage, message) {}
};

bool is_for_whole_batch(const Option& option) {
  return option.key == "report" || option.key == "trace" || option.key == "quiet" || option.key == "dry_run";
}

class Reader {
 public:
  explicit Reader(const Request& command) : command_(command), path_(command.job.inputs.front().name) {}

  Batch read() && {
    const toml::table root = parse();
    const std::vector<std::string> sections{"runtime", "job", "format_version"};
    for (const auto& [key, value] : root) {
      if (std::count(sections.begin(), sections.end(), key.str()) == 0)
        refuse(value, fmt::format("there is no section '{}'. {}", key.str(), suggest(key.str(), sections)));
    }
    if (const toml::node* version = root.get("format_version");
        version != nullptr && version->value<int>() != 1)
      refuse(*version, "this Outcore reads format_version 1 only");
    if (const toml::node* runtime = root.get("runtime")) {
      if (!runtime->is_table()) refuse(*runtime, "runtime must be a section: write [runtime]");
      defaults_ = *runtime->as_table();
      for (const auto& [key, value] : *runtime->as_table())
        set(batch_options(), "[runtime]", key.str(), value, batch_.common);
    }
    override_with_command_line(batch_options(), batch_.common);

    const toml::node* const jobs = root.get("job");
    if (jobs == nullptr)
      fail(ErrorKind::usage, "{} has no jobs: start each with a line [[job]]", path_.string());
    if (!jobs->is_array_of_tables()) refuse(*jobs, "start each job with a line [[job]], in double brackets");
    for (const toml::node& job : *jobs->as_array()) {
      try {
        read_job(*job.as_table());
      } catch (const Located& fault) {
        batch_.faults.emplace_back(fault.what());
      }
    }
    return std::move(batch_);
  }

 private:
  [[nodiscard]] toml::table parse() const {
    std::string text;
    try {
      const File file = File::open_input(path_);
      if (file.size() > largest_batch_file)
        fail(ErrorKind::usage, "{} is too large for a batch file: the limit is {}", path_.string(),
             format_bytes(largest_batch_file));
      text = read_string(file, 0, file.size());
    } catch (const Error& error) {
      throw Error(ErrorKind::usage, error.what());
    }
    refuse_deep_keys(text);
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      fail(ErrorKind::usage, "{}:{}: {}", path_.string(), error.source().begin.line, error.description());
    }
  }

  /// The parser limits nested values, but would overflow the stack on a.b.c… without end.
  void refuse_deep_keys(std::string_view text) const {
    constexpr int most_dots = 256;
    int line = 1;
    int dots = 0;
    for (const char letter : text) {
      if (letter == '\n') {
        dots = 0;
        ++line;
      }
      if (letter == '.' && ++dots > most_dots)
        fail(ErrorKind::usage, "{}:{}: a line may have at most {} dots", path_.string(), line, most_dots);
    }
  }

  [[nodiscard]] std::string place_of(const toml::node& node) const {
    return fmt::format("{}:{}", path_.string(), node.source().begin.line);
  }

  [[noreturn]] void refuse(const toml::node& node, std::string_view message) const {
    throw Located(fmt::format("{}: {}", place_of(node), message));
  }

  [[nodiscard]] std::string text_of(const toml::node& node, std::string_view key) const {
    if (const auto* text = node.as_string()) {
      if (text->get().find('\0') != std::string::npos)
        refuse(node, fmt::format("{} has a NUL character", key));
      return text->get();
    }
    if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
    if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
    if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
    refuse(node, fmt::format("{} takes one string, number, true or false", key));
  }

  /// Returns the numbers with commas between them, as the command line has them.
  [[nodiscard]] std::string list_of(const toml::array& numbers, std::string_view key) const {
    std::string text;
    for (const toml::node& number : numbers)
      text.append(text.empty() ? "" : ",").append(text_of(number, key));
    return text;
  }

  [[nodiscard]] std::string beside_file(const std::string& name) const {
    if (name == standard_stream)
      fail(ErrorKind::usage,
           "the jobs of a batch cannot use - for the standard input or output: name a file");
    return name.empty() ? name : (path_.parent_path() / name).string();
  }

  [[nodiscard]] std::string input_name(const std::string& name) const {
    return name.starts_with('@') || name.starts_with("gen:") ? name : beside_file(name);
  }

  void set(const Options& options, std::string_view owner, std::string_view key, const toml::node& value,
           Request& request) const {
    try {
      const Option& option = find_option(options, key, owner);
      const bool may_be_vector = option.is_side_input && option.role == Option::Role::value;
      std::string text =
          may_be_vector && value.is_array() ? list_of(*value.as_array(), key) : text_of(value, key);
      if (option.role == Option::Role::input || (may_be_vector && names_matrix(text)))
        text = input_name(text);
      if (option.value_name == "FILE" || option.value_name == "DIR") text = beside_file(text);
      if (owner != "[runtime]" && is_for_whole_batch(option))
        fail(ErrorKind::usage, "{} applies to the whole batch: move it to [runtime]", key);
      set_option(option, request, text);
      request.given[flag_of(option.key)] = text;
    } catch (const Located&) {
      throw;
    } catch (const Error& error) {
      refuse(value, in_keys(error.what()));
    }
  }

  void override_with_command_line(const Options& options, Request& request,
                                  const toml::table& own = {}) const {
    for (const Option& option : options) {
      const auto given = command_.given.find(flag_of(option.key));
      if (given != command_.given.end() && !own.contains(option.key))
        set_flag(option, given->second, request);
    }
  }

  [[nodiscard]] std::vector<InputRef> read_inputs(const toml::table& table) const {
    const toml::node* const inputs = table.get("inputs");
    if (inputs == nullptr || !inputs->is_array())
      refuse(inputs == nullptr ? table : *inputs,
             R"(a job needs a list of inputs, such as inputs = ["K.npy"])");
    std::vector<InputRef> origins;
    for (const toml::node& input : *inputs->as_array()) {
      if (!input.is_string() || input.as_string()->get().empty())
        refuse(input, "each input is a name in quotes");
      origins.emplace_back(input_name(text_of(input, "inputs")));
    }
    return origins;
  }

  void read_job(const toml::table& table) {
    const toml::node* const name_node = table.get("name");
    ++count_;
    const std::string name = name_node == nullptr ? std::to_string(count_) : text_of(*name_node, "name");
    if (name.empty() || !names_.insert(name).second)
      refuse(table, fmt::format("each job needs a name of its own, and '{}' is not", name));

    const std::vector<std::string> own_keys{"name", "command", "inputs"};
    for (const auto& [key, value] : table) {
      const std::string hint = suggest(key.str(), own_keys);
      const bool lacks_meant_key = std::any_of(own_keys.begin(), own_keys.end(), [&](const std::string& own) {
        return hint == fmt::format("Did you mean '{}'?", own) && !table.contains(own);
      });
      if (lacks_meant_key) refuse(value, fmt::format("a job has no key '{}'. {}", key.str(), hint));
    }
    const toml::node* const command = table.get("command");
    if (command == nullptr) refuse(table, R"(a job needs a command, such as command = "cholesky")");
    const Command* info = nullptr;
    try {
      info = &find_operation(text_of(*command, "command"));
    } catch (const Error& error) {
      refuse(*command, error.what());
    }

    Request request{.job = {.command = std::string(info->declared.name), .inputs = read_inputs(table)}};
    for (const auto& [key, value] : defaults_) {
      if (!table.contains(key)) set(batch_options(), "[runtime]", key.str(), value, request);
    }
    override_with_command_line(common_options(), request, table);
    request.job.limits.keep_on_gpu = batch_.common.job.limits.keep_on_gpu;
    for (const auto& [key, value] : table) {
      if (std::count(own_keys.begin(), own_keys.end(), key.str()) == 0)
        set(info->options, info->declared.name, key.str(), value, request);
    }
    batch_.jobs.push_back({name, fmt::format("{}: job '{}'", place_of(table), name), std::move(request.job),
                           std::move(request.given)});
  }

  const Request& command_;
  fs::path path_;
  toml::table defaults_;
  std::set<std::string> names_;
  int count_ = 0;
  Batch batch_;
};

}  // namespace

Batch read_batch(const Request& command) {
  if (command.job.inputs.size() != 1)
    fail(ErrorKind::usage, "run takes 1 batch file, and got {}", command.job.inputs.size());
  return Reader(command).read();
}

}  // namespace outcore::cli
