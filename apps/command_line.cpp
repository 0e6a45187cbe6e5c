#include "apps/command_line.hpp"

#include <algorithm>
#include <boost/program_options.hpp>

#include "job/option_text.hpp"

namespace outcore::cli {
namespace {

namespace po = boost::program_options;

std::vector<Command> commands() {
  std::vector<Command> all = operations();
  all.push_back({{"info", 1, "IN", "shape, type and size"}, file_options()});
  all.push_back({{"run", 1, "JOBS.toml", "the results of a batch of jobs"}, batch_options()});
  all.push_back({{"doctor", 0, "", "devices, budgets and libraries, and a checked run of each kernel"},
                 machine_options()});
  return all;
}

std::string overview() {
  std::string text = "Dense linear algebra on matrices larger than GPU memory, or than RAM.\n\nUsage:\n";
  for (const Command& command : commands()) {
    text += fmt::format("  outcore {:<30}{}\n",
                        fmt::format("{} {}", command.declared.name, in_flags(command.declared.usage)),
                        command.declared.summary);
  }
  return text +
         "\nAn input is a file: .npy, .npz, .mtx, .csv, .tsv, .txt, .safetensors, HDF5, .mat, PLINK's .bed, "
         ".rel or .grm,\n"
         "or raw binary, with :NAME after one that holds several matrices. Text may be compressed, and - is "
         "the\n"
         "standard input or output. Or an input is gen:KIND:N[xM][:SEED], with KIND one of random, "
         "symmetric, spd,\n"
         "kernel, minij and ones-plus-identity.\n`outcore COMMAND --help` lists a command's options.\n";
}

std::string help(const Command& command) {
  std::string text = fmt::format("Usage: outcore {} {}\nGives {}.\n\n", command.declared.name,
                                 in_flags(command.declared.usage), command.declared.summary);
  for (const Option& option : command.options) {
    const std::string form = fmt::format("{}--{} {}", option.key == "output" ? "-o, " : "",
                                         flag_of(option.key), option.value_name);
    text += fmt::format("  {:<24} {}\n", form, in_flags(option.help));
  }
  return text;
}

std::vector<po::option> split(const Command& command, const std::vector<std::string>& arguments) {
  po::options_description known;
  known.add_options()("help,h", "");
  for (const Option& option : command.options) {
    const std::string name = option.key == "output" ? "output,o" : flag_of(option.key);
    if (option.value_name.empty()) {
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
    fail(ErrorKind::usage, "{}. See `outcore {} --help`", error.what(), command.declared.name);
  }
}

std::variant<Request, Answer> parse(const Command& command, const std::vector<std::string>& arguments) {
  const std::vector<po::option> given = split(command, arguments);
  if (std::any_of(given.begin(), given.end(),
                  [](const po::option& item) { return item.string_key == "help"; })) {
    return Answer{help(command)};
  }
  Request request{.job = {.command = std::string(command.declared.name)}};
  for (const po::option& item : given) {
    const std::string value = item.value.empty() ? "" : item.value.front();
    const auto option =
        std::find_if(command.options.begin(), command.options.end(),
                     [&](const Option& candidate) { return flag_of(candidate.key) == item.string_key; });
    if (option == command.options.end()) {
      request.job.inputs.emplace_back(value);
      continue;
    }
    if (!option->value_name.empty() && (value.empty() || value.starts_with("--"))) {
      fail(ErrorKind::usage, "--{} needs a value: {}", item.string_key, option->value_name);
    }
    if (request.given.contains(item.string_key))
      fail(ErrorKind::usage, "--{} is given twice", item.string_key);
    set_flag(*option, value, request);
  }
  return request;
}

}  // namespace

const Options& batch_options() {
  static const Options all = [] {
    const auto set = [](Request& request, std::string_view text) {
      request.keep_going = parse_switch("keep_going", text);
    };
    Options options{{{"keep_going", "", "after a job fails, run those that do not need it"}, set}};
    options.push_back(runtime_options().back());
    options.insert(options.end(), common_options().begin(), common_options().end());
    return options;
  }();
  return all;
}

void set_flag(const Option& option, const std::string& text, Request& request) {
  set_option(option, request, option.value_name.empty() ? "true" : text);
  request.given[flag_of(option.key)] = text;
}

std::variant<Request, Answer> parse_command_line(const std::vector<std::string>& arguments) {
  if (arguments.empty()) fail(ErrorKind::usage, "no command given\n\n{}", overview());
  const std::string& first = arguments.front();
  if (first == "--help" || first == "-h" || first == "help") return Answer{overview()};
  if (first == "--version") return Answer{"outcore " OUTCORE_VERSION "\n"};
  for (const Command& command : commands()) {
    if (command.declared.name == first) return parse(command, {arguments.begin() + 1, arguments.end()});
  }
  fail(ErrorKind::usage, "there is no command '{}'. `outcore --help` lists them", first);
}

}  // namespace outcore::cli
