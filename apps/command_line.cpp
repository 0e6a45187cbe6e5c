#include "apps/command_line.hpp"

#include <algorithm>
#include <boost/program_options.hpp>

#include "support/fail.hpp"

namespace outcore::cli {
namespace {

namespace po = boost::program_options;

std::string overview() {
  std::string text = "Dense linear algebra on matrices larger than GPU memory, or than RAM.\n\nUsage:\n";
  for (const CommandInfo& command : commands()) {
    text += fmt::format("  outcore {:<30}{}\n", fmt::format("{} {}", command.name, command.arguments),
                        command.summary);
  }
  return text +
         "\nAn input is a file: .npy, .npz, .mtx, .csv, .tsv, .txt, .safetensors, .h5, .mat, .grm.bin or raw "
         "binary,\n"
         "with :NAME after one that holds several matrices. Or it is gen:KIND:N[xM][:SEED], with KIND one of "
         "random,\n"
         "symmetric, spd, minij and ones-plus-identity.\n`outcore COMMAND --help` lists a command's "
         "options.\n";
}

std::string help(const CommandInfo& command) {
  std::string text =
      fmt::format("Usage: outcore {} {}\nGives {}.\n\n", command.name, command.arguments, command.summary);
  for (const Option& option : command.options) {
    const std::string form =
        fmt::format("{}--{} {}", option.name == "output" ? "-o, " : "", option.name, option.value);
    text += fmt::format("  {:<24} {}\n", form, option.help);
  }
  return text;
}

std::vector<po::option> split(const CommandInfo& command, const std::vector<std::string>& arguments) {
  po::options_description known;
  known.add_options()("help,h", "");
  for (const Option& option : command.options) {
    const std::string name = option.name == "output" ? "output,o" : std::string(option.name);
    if (option.value.empty()) {
      known.add_options()(name.c_str(), "");
    } else {
      known.add_options()(name.c_str(), po::value<std::string>(), "");
    }
  }
  // An abbreviation that works today could become ambiguous with the next option.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(arguments).options(known).style(style).run().options;
  } catch (const po::error& error) {
    fail(ErrorKind::usage, "{}. See `outcore {} --help`", error.what(), command.name);
  }
}

std::variant<Request, Answer> parse(const CommandInfo& command, const std::vector<std::string>& arguments) {
  const std::vector<po::option> given = split(command, arguments);
  if (std::any_of(given.begin(), given.end(),
                  [](const po::option& item) { return item.string_key == "help"; })) {
    return Answer{help(command)};
  }
  Request request{.job = {.command = std::string(command.name)}};
  for (const po::option& item : given) {
    const std::string value = item.value.empty() ? "" : item.value.front();
    const auto option =
        std::find_if(command.options.begin(), command.options.end(),
                     [&](const Option& candidate) { return candidate.name == item.string_key; });
    if (option == command.options.end()) {
      request.job.inputs.emplace_back(value);
      continue;
    }
    if (!option->value.empty() && (value.empty() || value.starts_with("--"))) {
      fail(ErrorKind::usage, "--{} needs a value: {}", option->name, option->value);
    }
    if (!request.given.emplace(item.string_key, value).second)
      fail(ErrorKind::usage, "--{} is given twice", option->name);
    option->set(request, option->name, value);
  }
  return request;
}

}  // namespace

std::variant<Request, Answer> parse_command_line(const std::vector<std::string>& arguments) {
  if (arguments.empty()) fail(ErrorKind::usage, "no command given\n\n{}", overview());
  const std::string& first = arguments.front();
  if (first == "--help" || first == "-h" || first == "help") return Answer{overview()};
  if (first == "--version") return Answer{"outcore " OUTCORE_VERSION "\n"};
  for (const CommandInfo& command : commands()) {
    if (command.name == first) return parse(command, {arguments.begin() + 1, arguments.end()});
  }
  fail(ErrorKind::usage, "there is no command '{}'. `outcore --help` lists them", first);
}

}  // namespace outcore::cli
