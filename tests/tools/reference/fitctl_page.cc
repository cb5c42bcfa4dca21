#include <fmt/format.h>

#include "client/fitctl/command.h"
#include "tests/tools/reference/pages.h"

namespace fitd {
namespace {

using fitctl::Command;
using fitctl::Occurs;
using fitctl::Parameter;

std::string Spelled(const Parameter& parameter) {
  return parameter.value.empty() ? parameter.name : parameter.name + ' ' + parameter.value;
}

void PrintArguments(const fitctl::Parameters& parameters) {
  if (!parameters.empty()) fmt::print("\n| Argument | Meaning |\n| --- | --- |\n");
  for (const Parameter& parameter : parameters)
    fmt::print("| `{}` | {} |\n", TableCell(Spelled(parameter)), TableCell(parameter.help));
}

void PrintCommand(const Command& command, const std::string& path) {
  for (const Command& subcommand : command.subcommands)
    PrintCommand(subcommand, path + ' ' + subcommand.name);
  if (command.run == nullptr) return;
  std::string usage = path;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.occurs == Occurs::kRequired) {
      usage += ' ' + Spelled(parameter);
    } else if (!parameter.is_flag()) {
      usage += parameter.occurs == Occurs::kRepeated ? ' ' + parameter.name + "..."
                                                     : " [" + parameter.name + ']';
    }
  }
  fmt::print("\n## {}\n\n`{}`\n\n{}.\n", path, usage, command.summary);
  PrintArguments(command.parameters);
}

}  // namespace

void PrintFitctlPage() {
  fmt::print(
      "# The commands of fitctl\n\n[The command line](../cli.md) has the conventions. Every "
      "command takes these flags:\n");
  PrintArguments(fitctl::CommonFlags());
  PrintCommand(fitctl::Program(), "fitctl");
}

}  // namespace fitd
