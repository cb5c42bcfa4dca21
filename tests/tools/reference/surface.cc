// Each line is a fact that a later release may add to, but never take back.
#include <fmt/format.h>

#include "client/fitctl/command.h"
#include "engine/base/wording.h"
#include "engine/features/column_options.h"
#include "engine/runtime/steps.h"
#include "engine/store/digest.h"
#include "engine/store/migrations.h"
#include "engine/training/spec/automl_spec.h"
#include "tests/tools/reference/pages.h"

namespace fitd {
namespace {

void PrintFacts(const std::string& owner, std::span<const ParamSpec> table) {
  for (const ParamSpec& param : table) {
    fmt::print("{} {} defaults to {}\n", owner, param.name, Quote(Spell(param.default_value)));
    for (const std::string& choice : param.choices)
      fmt::print("{} {} takes {}\n", owner, param.name, Quote(choice));
    ParamSpec without_words = param;
    without_words.choices.clear();
    if (param.type != ParamType::kChoice)
      fmt::print("{} {} takes {}\n", owner, param.name, DescribeAllowed(without_words));
  }
}

void PrintFacts(const LearnerListing& learner) {
  const std::string owner = "learner " + learner.name;
  const LearnerTraits& traits = learner.traits;
  for (const Task task : traits.tasks) fmt::print("{} does {}\n", owner, NameOf(task));
  if (traits.several_targets) fmt::print("{} takes several targets\n", owner);
  if (traits.row_weights) fmt::print("{} takes row weights\n", owner);
  if (traits.warm_starts) fmt::print("{} continues\n", owner);
  PrintFacts(owner, learner.params);
}

void PrintFacts(const std::string& path, const fitctl::Command& command) {
  int words = 0;
  int required = 0;
  for (const fitctl::Parameter& parameter : command.parameters) {
    required += parameter.occurs == fitctl::Occurs::kRequired ? 1 : 0;
    if (!parameter.is_flag()) {
      fmt::print("{} takes word {}\n", path, ++words);
      continue;
    }
    fmt::print("{} {} {}\n", path, parameter.name,
               parameter.value.empty() ? "is a switch" : "takes a value");
    if (parameter.occurs == fitctl::Occurs::kRepeated)
      fmt::print("{} {} repeats\n", path, parameter.name);
  }
  fmt::print("{} requires {}\n", path, Count(required, "argument"));
  for (const fitctl::Command& subcommand : command.subcommands)
    PrintFacts(path + ' ' + subcommand.name, subcommand);
}

}  // namespace

void PrintSurface() {
  for (const LearnerListing& learner : ListedLearners()) PrintFacts(learner);
  for (const StepSpec& step : AllSteps()) PrintFacts("step " + step.name, step.options);
  for (const ColumnType type : kColumnTypes)
    PrintFacts(fmt::format("column {}", NameOf(type)), ColumnOptionTable(type));
  fitctl::Command program = fitctl::Program();
  program.parameters = fitctl::CommonFlags();
  PrintFacts("fitctl", program);
  for (size_t i = 0; i < Migrations().size(); ++i)
    fmt::print("catalog migration {} has the hash {}\n", i + 1, Sha256(Migrations()[i]));
}

}  // namespace fitd
