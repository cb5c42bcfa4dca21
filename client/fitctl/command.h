// How a command declares itself. To add one, add an entry to the list in its family's file; to add
// a flag, add it to that entry and read it from the Arguments.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fitd::fitctl {

// A repeated word must be the last, and be given at least once.
enum class Occurs { kOptional, kRequired, kRepeated };

struct Parameter {
  // "--model" for a flag, or "DATA" for a word in its place.
  std::string name;
  // What help calls a flag's value. A flag without one is a switch. Completion offers the words of
  // "a|b", and knows kinds such as MODEL and FILE, also as the names of words.
  std::string value;
  std::string help;
  Occurs occurs = Occurs::kOptional;

  bool is_flag() const { return name.starts_with('-'); }
};
using Parameters = std::vector<Parameter>;

// A word that must be given.
Parameter Word(std::string name, std::string help);
Parameters Join(const std::vector<Parameters>& lists);

// The finite number that is all of `text`, if there is one.
std::optional<double> ParseNumber(const std::string& text);

// What was given for each parameter, by its name. A value of the wrong kind ends the program.
class Arguments {
 public:
  void Add(const std::string& name, const std::string& value) { given_[name].push_back(value); }

  bool Has(const std::string& name) const { return given_.contains(name); }
  bool HasAny(const Parameters& parameters) const;
  // Empty if it was not given.
  std::string Text(const std::string& name) const;
  std::vector<std::string> All(const std::string& name) const;
  std::optional<double> Number(const std::string& name) const;
  std::optional<uint64_t> Whole(const std::string& name, uint64_t largest = INT32_MAX) const;

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

struct Command {
  std::string name;
  std::string summary;
  Parameters parameters;
  std::vector<std::string> examples;
  // Returns only on success. A family such as `models` has subcommands instead.
  void (*run)(const Arguments&) = nullptr;
  std::vector<Command> subcommands;
};

// Why `word` has no place after `command`, which `path` names, and what may have been meant.
std::string DescribeStray(const Command& command, const std::string& path, const std::string& word);

// The flags that every command takes.
Parameters CommonFlags();

// fitctl itself, with all of these as its subcommands.
Command Program();
Command TrainCommand();
Command PredictCommand();
Command EvaluateCommand();
Command CrossValidateCommand();
Command DatasetsCommand();
Command LogsCommand();
Command JobsCommand();
Command ModelsCommand();
// Parts of that.
std::vector<Command> CatalogCommands();
std::vector<Command> AliasCommands();
Command PerformanceCommand();
Command RetrainCommand();

Command LearnersCommand();
Command HealthCommand();
Command BackupCommand();
Command CompletionCommand();

}  // namespace fitd::fitctl
