// Reads the command line and runs the command that it names. CLI11 is slow to compile, so it stays
// in this file, and the commands describe themselves without it.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <span>

#include "client/fitctl/command.h"
#include "client/fitctl/completion.h"
#include "client/fitctl/session.h"
#include "client/fitctl/text/terminal.h"
#include "client/fitctl/text/unicode.h"

namespace fitd::fitctl {
namespace {

void Declare(const Parameter& parameter, CLI::App& app) {
  if (parameter.is_flag() && parameter.value.empty()) {
    app.add_flag(parameter.name, parameter.help)->disable_flag_override();
    return;
  }
  CLI::Option& option = *app.add_option(parameter.name, CLI::callback_t(), parameter.help);
  option.type_name(parameter.value)->required(parameter.occurs == Occurs::kRequired);
  if (parameter.is_flag()) {
    option.take_all();
  } else if (parameter.occurs == Occurs::kRepeated) {
    option.required()->expected(1, -1)->allow_extra_args();
  }
}

// Declaring every command's flags would take longer than many a call, so it does that only for
// commands that are among the `words`.
void Declare(const Command& command, std::span<char* const> words, CLI::App& app) {
  for (const Parameter& parameter : Join({command.parameters, CommonFlags()})) {
    Declare(parameter, app);
  }
  std::string examples;
  for (const std::string& example : command.examples) examples += "\n  " + example;
  app.footer(examples.empty() ? "" : "Examples:" + examples);
  // At most one, so that a model or a dataset may be called "train".
  app.require_subcommand(0, 1);
  for (const Command& subcommand : command.subcommands) {
    CLI::App& own = *app.add_subcommand(subcommand.name, subcommand.summary);
    if (std::ranges::any_of(words, [&](const char* word) { return word == subcommand.name; }))
      Declare(subcommand, words, own);
  }
}

// Gathers what was given at each level, down to the command that was named.
void Run(const Command& command, const CLI::App& app, Arguments& arguments) {
  for (const Parameter& parameter : Join({command.parameters, CommonFlags()})) {
    const std::vector<std::string>& values = app.get_option(parameter.name)->results();
    if (values.size() > 1 && parameter.occurs != Occurs::kRepeated && !parameter.value.empty())
      FailUsage(parameter.name + " may be given only once");
    for (const std::string& value : values) arguments.Add(parameter.name, value);
  }
  if (arguments.Has("--json")) PrintErrorsAsJson();
  if (command.run != nullptr) return command.run(arguments);
  for (const Command& subcommand : command.subcommands) {
    if (app.got_subcommand(subcommand.name)) {
      return Run(subcommand, *app.get_subcommand(subcommand.name), arguments);
    }
  }
  std::cerr << app.help(app.get_parent() != nullptr ? app.get_parent()->get_name() : "");
  FailUsage("name one of these commands");
}

// Says what is wrong with a command line, of the command that it got as far as.
[[noreturn]] void Refuse(const Command& command, const CLI::App& app, const std::string& path,
                         const CLI::ParseError& error) {
  const std::vector<std::string> see = {"See: " + path + " --help"};
  // A misspelled flag comes first, since it is often why another seems to be missing.
  if (!app.remaining().empty())
    FailUsage(DescribeStray(command, path, app.remaining().front()), see);
  for (const Command& subcommand : command.subcommands) {
    if (app.got_subcommand(subcommand.name))
      Refuse(subcommand, *app.get_subcommand(subcommand.name), path + ' ' + subcommand.name, error);
  }
  FailUsage(error.what(), see);
}

[[noreturn]] void Main(int count, char** words) {
  for (int i = 1; i < count; ++i) {
    if (IsUtf8(words[i])) continue;
    FailUsage("the argument \"" + std::string(words[i]) + "\" is not valid UTF-8",
              {"Set the terminal to UTF-8. A file with such a name can be given as: - < FILE"});
  }
  // So that a limit on the size of files fails the write, which is then cleaned up and reported.
  std::signal(SIGXFSZ, SIG_IGN);
  const Command program = Program();
  if (count > 2 && words[1] == kCompleteFlag) PrintCompletions(program, {words + 2, words + count});
  CLI::App app(program.summary, program.name);
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", "fitctl " FITD_VERSION);
  Declare(program, {words, words + count}, app);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& help) {
    Exit(app.exit(help));
  } catch (const CLI::ParseError& error) {
    Refuse(program, app, program.name, error);
  }
  Arguments arguments;
  Run(program, app, arguments);
  Exit(EXIT_SUCCESS);
}

}  // namespace
}  // namespace fitd::fitctl

int main(int count, char** words) { fitd::fitctl::Main(count, words); }
