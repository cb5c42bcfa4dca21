// Reads the command line and runs the command that it names. CLI11 is slow to compile, so it stays
// in this file, and the commands describe themselves without it.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "client/fitctl/command.h"
#include "client/fitctl/terminal.h"
#include "client/fitctl/unicode.h"

namespace fitd::fitctl {
namespace {

Command Program() {
  return {.name = "fitctl",
          .summary = "Trains, scores and serves models on a fitd server.",
          .examples = {"fitctl train penguins.csv --model penguins --target species",
                       "fitctl predict penguins new_penguins.csv --probabilities",
                       "fitctl models promote penguins:1 prod", "fitctl train --help"},
          .subcommands = {TrainCommand(), PredictCommand(), EvaluateCommand(),
                          CrossValidateCommand(), DatasetsCommand(), JobsCommand(), ModelsCommand(),
                          LearnersCommand(), BackupCommand(), HealthCommand()}};
}

void Declare(const Parameter& parameter, CLI::App& app) {
  if (parameter.name.starts_with('-') && parameter.value.empty()) {
    app.add_flag(parameter.name, parameter.help)->disable_flag_override();
    return;
  }
  CLI::Option& option = *app.add_option(parameter.name, CLI::callback_t(), parameter.help);
  option.type_name(parameter.value)->required(parameter.occurs == Occurs::kRequired);
  if (parameter.occurs == Occurs::kRepeated) option.take_all();
}

void Declare(const Command& command, CLI::App& app) {
  for (const Parameter& parameter : Join({command.parameters, CommonFlags()})) {
    Declare(parameter, app);
  }
  std::string examples;
  for (const std::string& example : command.examples) examples += "\n  " + example;
  app.footer(examples.empty() ? "" : "Examples:" + examples);
  // At most one, so that a model or a dataset may be called "train".
  app.require_subcommand(0, 1);
  for (const Command& subcommand : command.subcommands) {
    Declare(subcommand, *app.add_subcommand(subcommand.name, subcommand.summary));
  }
}

// Gathers what was given at each level, down to the command that was named.
void Run(const Command& command, const CLI::App& app, Arguments& arguments) {
  for (const Parameter& parameter : Join({command.parameters, CommonFlags()})) {
    for (const std::string& value : app.get_option(parameter.name)->results()) {
      arguments.Add(parameter.name, value);
    }
  }
  if (command.run != nullptr) return command.run(arguments);
  for (const Command& subcommand : command.subcommands) {
    if (app.got_subcommand(subcommand.name)) {
      return Run(subcommand, *app.get_subcommand(subcommand.name), arguments);
    }
  }
  std::cerr << app.help(app.get_parent() != nullptr ? app.get_parent()->get_name() : "");
  FailUsage("name one of these commands");
}

// "fitctl models promote", as far as the command line got.
std::string NamedCommand(const CLI::App& app) {
  const std::vector<CLI::App*> named = app.get_subcommands();
  return app.get_name() + (named.empty() ? "" : " " + NamedCommand(*named.front()));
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
  CLI::App app(program.summary, program.name);
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", "fitctl " FITD_VERSION);
  Declare(program, app);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& help) {
    Exit(app.exit(help));
  } catch (const CLI::ParseError& error) {
    FailUsage(error.what(), {"See: " + NamedCommand(app) + " --help"});
  }
  Arguments arguments;
  Run(program, app, arguments);
  Exit(EXIT_SUCCESS);
}

}  // namespace
}  // namespace fitd::fitctl

int main(int count, char** words) { fitd::fitctl::Main(count, words); }
