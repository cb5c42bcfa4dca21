#include "client/fitctl/completion.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

#include "client/fitctl/session.h"
#include "shell_scripts.h"

namespace fitd::fitctl {
namespace {

using Candidates = std::set<std::string>;

constexpr int kCompletesPath = 3;
constexpr size_t kOfferedJobs = 20;

// How far a command line has got.
struct TypedLine {
  TypedLine(const Command& program, const std::vector<std::string>& words) : command(&program) {
    for (size_t i = 0; i + 1 < words.size(); ++i) Take(words[i]);
    word = words.back();
    if (const size_t equals = word.find('=');
        !open_flag && word.starts_with("--") && equals != std::string::npos) {
      Take(word.substr(0, equals));
      before_word = word.substr(0, equals + 1);
      word.erase(0, equals + 1);
    }
  }

  Parameters parameters() const { return Join({command->parameters, CommonFlags()}); }

  // What help calls the value that `word` is; empty if no value can stand there.
  std::string Kind() const {
    if (open_flag) return open_flag->value;
    size_t position = 0;
    for (const Parameter& parameter : command->parameters) {
      if (parameter.is_flag() || word.starts_with('-')) continue;
      if (position++ == words_in_place || parameter.occurs == Occurs::kRepeated)
        return parameter.name;
    }
    return "";
  }

  void Take(const std::string& typed) {
    if (open_flag) return arguments.Add(std::exchange(open_flag, std::nullopt)->name, typed);
    const auto subcommand = std::ranges::find(command->subcommands, typed, &Command::name);
    if (subcommand != command->subcommands.end()) {
      command = &*subcommand;
    } else if (!typed.starts_with("--")) {
      ++words_in_place;
    }
    for (const Parameter& flag : parameters()) {
      if (flag.value.empty()) continue;
      if (typed == flag.name) open_flag = flag;
      if (typed.starts_with(flag.name + '='))
        arguments.Add(flag.name, typed.substr(flag.name.size() + 1));
    }
  }

  const Command* command;
  Arguments arguments;
  std::optional<Parameter> open_flag;  // One whose value is still to come.
  size_t words_in_place = 0;
  std::string before_word;  // The "--flag=" of "--flag=word".
  std::string word;
};

// Nobody waits long for a completion, and a failure only leaves it empty.
client::Client ImpatientServer(const TypedLine& line) {
  return Server(line.arguments).WithTimeout(absl::Seconds(1));
}

template <typename Item>
std::vector<Item> OrNone(absl::StatusOr<std::vector<Item>> items) {
  return std::move(items).value_or(std::vector<Item>());
}

// A model's versions and aliases are offered once its name is complete.
Candidates ModelCandidates(const TypedLine& line, const std::string& kind) {
  const size_t mark = line.word.find_first_of(":@");
  const bool is_named = mark != std::string::npos;
  Candidates found;
  for (const v1::ModelVersion& version :
       OrNone(ImpatientServer(line).ListVersions(is_named ? line.word.substr(0, mark) : ""))) {
    if (kind == "NAME" || kind == "MODEL") found.insert(version.name());
    if (kind == "MODEL" && is_named) found.insert(client::ReferenceTo(version));
    for (const std::string& alias : version.aliases()) {
      if (kind == "ALIAS") found.insert(alias);
      if (kind == "NAME@ALIAS" || is_named) found.insert(version.name() + '@' + alias);
    }
  }
  return found;
}

// Likewise a dataset's versions.
Candidates DatasetCandidates(const TypedLine& line, std::string_view prefix) {
  const std::string typed = line.word.substr(prefix.size());
  const size_t colon = typed.find(':');
  const bool is_named = colon != std::string::npos;
  const client::Client server = ImpatientServer(line);
  Candidates found;
  for (const v1::Dataset& dataset : OrNone(
           is_named ? server.ListDatasetVersions(typed.substr(0, colon)) : server.ListDatasets())) {
    found.insert(std::string(prefix) + (is_named ? client::ReferenceTo(dataset) : dataset.name()));
  }
  return found;
}

// The metrics or the tags that versions have. A tag's values are offered once its key is complete.
Candidates VersionFactCandidates(const TypedLine& line, const std::string& flag) {
  Candidates found;
  for (const v1::ModelVersion& version : OrNone(ImpatientServer(line).ListVersions())) {
    if (flag == "--sort") {
      for (const auto& metric : version.holdout().metrics()) found.insert(metric.first);
      continue;
    }
    for (const auto& [key, value] : version.tags()) {
      const std::string start = flag == "--remove" ? key : key + '=';
      found.insert(line.word.starts_with(key + '=') ? start + value : start);
    }
  }
  return found;
}

Candidates ParameterCandidates(const TypedLine& line) {
  const std::string learner = line.arguments.Text("--learner");
  Candidates found;
  for (const v1::Learner& described : OrNone(
           ImpatientServer(line).ListLearners(learner.empty() ? "gradient_boosting" : learner))) {
    for (const v1::Parameter& param : described.params()) {
      const std::string key = param.name() + '=';
      if (!line.word.starts_with(key)) {
        found.insert(key);
        continue;
      }
      for (const std::string& choice : param.choices()) found.insert(key + choice);
      if (param.type() == v1::PARAMETER_TYPE_BOOLEAN) found.insert({key + "true", key + "false"});
    }
  }
  return found;
}

Candidates ValueCandidates(const TypedLine& line, const std::string& kind) {
  if (kind == "MODEL" || kind == "NAME" || kind == "ALIAS" || kind == "NAME@ALIAS")
    return ModelCandidates(line, kind);
  if (kind == "DATASET" || kind == "DATA")
    return DatasetCandidates(line, kind == "DATA" ? kDatasetPrefix : "");
  const std::string flag = line.open_flag ? line.open_flag->name : "";
  if (flag == "--tag" || flag == "--remove" || flag == "--sort")
    return VersionFactCandidates(line, flag);
  if (kind == "KEY=VALUE") return ParameterCandidates(line);
  Candidates found;
  if (kind == "LEARNER") {
    for (const v1::Learner& learner : OrNone(ImpatientServer(line).ListLearners()))
      found.insert(learner.name());
  } else if (kind == "ID") {
    for (const v1::Job& job : OrNone(ImpatientServer(line).ListJobs(kOfferedJobs)))
      found.insert(job.id());
  } else {
    for (const std::string& choice : std::vector<std::string>(absl::StrSplit(kind, '|'))) {
      if (std::ranges::all_of(choice, absl::ascii_islower)) found.insert(choice);
    }
  }
  return found;
}

Candidates CommandsAndFlags(const TypedLine& line) {
  Candidates found;
  for (const Command& subcommand : line.command->subcommands) found.insert(subcommand.name);
  if (!found.empty() && !line.word.starts_with('-')) return found;
  for (const Parameter& parameter : line.parameters()) {
    if (parameter.is_flag()) found.insert(parameter.name);
  }
  found.insert("--help");
  return found;
}

void PrintScript(const Arguments& arguments) {
  const std::string shell = arguments.Text("bash|zsh|fish");
  if (shell == "bash") return Write(kBashScript);
  if (shell == "zsh") return Write(kZshScript);
  if (shell == "fish") return Write(kFishScript);
  FailUsage(fmt::format("completion is available for bash, zsh and fish, not for \"{}\"", shell));
}

}  // namespace

void PrintCompletions(const Command& program, const std::vector<std::string>& words) {
  const TypedLine line(program, words);
  const std::string kind = line.Kind();
  if (kind.starts_with("FILE") || kind == "FOLDER" ||
      (kind == "DATA" && !line.word.starts_with(kDatasetPrefix))) {
    Exit(kCompletesPath);
  }
  for (const std::string& candidate :
       kind.empty() ? CommandsAndFlags(line) : ValueCandidates(line, kind)) {
    if (candidate.starts_with(line.word)) Say(line.before_word + candidate);
  }
  Exit(EXIT_SUCCESS);
}

Command CompletionCommand() {
  return {"completion",
          "Print the script that lets a shell complete commands, flags and names",
          {Word("bash|zsh|fish", "The shell")},
          {"source <(fitctl completion bash)", "fitctl completion fish | source"},
          PrintScript};
}

}  // namespace fitd::fitctl
