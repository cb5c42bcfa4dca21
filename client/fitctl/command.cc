#include "client/fitctl/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "client/fitctl/text/terminal.h"

namespace fitd::fitctl {
namespace {

template <typename Number>
bool Parse(const std::string& text, Number& number) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end;
}

// The first of the flags that start most like `word`, if any does.
std::string LikeliestFlag(const Command& command, const std::string& word) {
  std::string likeliest;
  ptrdiff_t longest = std::ssize("--x") - 1;
  for (const Parameter& flag : Join({command.parameters, CommonFlags()})) {
    const ptrdiff_t shared = std::ranges::mismatch(word, flag.name).in1 - word.begin();
    if (shared <= longest) continue;
    longest = shared;
    likeliest = flag.name;
  }
  return likeliest;
}

}  // namespace

std::string DescribeStray(const Command& command, const std::string& path,
                          const std::string& word) {
  if (word.starts_with('-')) {
    const std::string flag = word.substr(0, word.find('='));
    const std::string meant = LikeliestFlag(command, flag);
    return fmt::format("there is no flag {}{}", flag,
                       meant.empty() ? " here" : "; did you mean " + meant + '?');
  }
  if (command.subcommands.empty()) return fmt::format("unexpected argument \"{}\"", word);
  std::vector<std::string> names;
  std::vector<std::string> nested;
  for (const Command& subcommand : command.subcommands) {
    names.push_back(subcommand.name);
    if (std::ranges::count(subcommand.subcommands, word, &Command::name) > 0)
      nested.push_back(fmt::format("`{} {} {}`", path, subcommand.name, word));
  }
  return fmt::format("there is no command \"{}\"; {}", word,
                     nested.empty() ? fmt::format("choose from {}", fmt::join(names, ", "))
                                    : fmt::format("did you mean {}?", fmt::join(nested, " or ")));
}

Command Program() {
  return {
      .name = "fitctl",
      .summary = "Trains, scores and serves models on a fitd server.",
      .examples = {"fitctl train penguins.csv --model penguins --target species",
                   "fitctl predict penguins new_penguins.csv --probabilities",
                   "fitctl models promote penguins:1 prod", "fitctl train --help"},
      .subcommands = {TrainCommand(), PredictCommand(), EvaluateCommand(), CrossValidateCommand(),
                      DatasetsCommand(), JobsCommand(), ModelsCommand(), LogsCommand(),
                      LearnersCommand(), BackupCommand(), HealthCommand(), CompletionCommand()}};
}

Parameter Word(std::string name, std::string help) {
  return {std::move(name), "", std::move(help), Occurs::kRequired};
}

Parameters Join(const std::vector<Parameters>& lists) {
  Parameters all;
  for (const Parameters& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::optional<double> ParseNumber(const std::string& text) {
  double number = 0;
  return Parse(text, number) && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

bool Arguments::HasAny(const Parameters& parameters) const {
  return std::any_of(parameters.begin(), parameters.end(),
                     [this](const Parameter& parameter) { return Has(parameter.name); });
}

std::string Arguments::Text(const std::string& name) const {
  return Has(name) ? given_.at(name).back() : "";
}

std::vector<std::string> Arguments::All(const std::string& name) const {
  return Has(name) ? given_.at(name) : std::vector<std::string>();
}

std::optional<double> Arguments::Number(const std::string& name) const {
  if (!Has(name)) return std::nullopt;
  const std::optional<double> number = ParseNumber(Text(name));
  if (!number) {
    FailUsage(fmt::format("{} takes a number such as 0.25, not \"{}\"", name, Text(name)));
  }
  return number;
}

std::optional<uint64_t> Arguments::Whole(const std::string& name, uint64_t largest) const {
  if (!Has(name)) return std::nullopt;
  uint64_t number = 0;
  if (!Parse(Text(name), number) || number > largest) {
    FailUsage(
        fmt::format("{} takes a whole number from 0 to {}, not \"{}\"", name, largest, Text(name)));
  }
  return number;
}

}  // namespace fitd::fitctl
