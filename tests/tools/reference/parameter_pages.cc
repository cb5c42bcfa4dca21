#include <fmt/format.h>

#include "engine/features/column_options.h"
#include "engine/runtime/steps.h"
#include "engine/training/spec/automl_spec.h"
#include "tests/tools/reference/pages.h"

namespace fitd {
namespace {

void PrintTable(std::string_view noun, std::span<const ParamSpec> table) {
  if (table.empty()) return;
  fmt::print("\n| {} | Default | Values | Meaning |\n| --- | --- | --- | --- |\n", noun);
  for (const ParamSpec& param : table) {
    const std::string value = Spell(param.default_value);
    fmt::print("| `{}` | {} | {} | {} |\n", param.name, value.empty() ? "" : "`" + value + "`",
               TableCell(DescribeAllowed(param)), TableCell(param.help));
  }
}

void PrintLearner(const LearnerListing& learner) {
  std::vector<std::string> abilities;
  for (const Task task : learner.traits.tasks) {
    abilities.emplace_back(NameOf(task));
  }
  if (learner.traits.several_targets) abilities.emplace_back("several targets");
  if (learner.traits.warm_starts) abilities.emplace_back("`--from`");
  if (learner.traits.row_weights) abilities.emplace_back("sample weights");
  fmt::print("\n## {}\n\n{}\n\nSupports: {}.\n", learner.name, learner.summary,
             fmt::join(abilities, ", "));
  PrintTable("Parameter", learner.params);
  std::vector<std::string> ranges;
  for (const ParamSpec& param : learner.params) {
    if (param.search)
      ranges.push_back(
          fmt::format("`{}={}..{}`{}", param.name, param.search->low, param.search->high,
                      param.search->unit == nullptr ? "" : " (scaled to a numeric target)"));
  }
  if (!ranges.empty()) fmt::print("\nA search varies {} by default.\n", fmt::join(ranges, ", "));
}

}  // namespace

void PrintLearnersPage() {
  fmt::print(
      "# Learners and their parameters\n\n"
      "Choose one with `--learner NAME`, and set it with `--param KEY=VALUE`. `fitctl learners "
      "NAME` shows the\n"
      "same for a running server, and [Learners](../learners.md) helps to choose.\n");
  for (const LearnerListing& learner : ListedLearners()) PrintLearner(learner);
}

void PrintFeaturesPage() {
  fmt::print(
      "# Column options and steps\n\n[Features](../features.md) says how they work.\n\n## Column "
      "options\n\n"
      "Set them with `--column COLUMN:KEY=VALUE,...`. The name `*` means every column that the "
      "option suits.\n");
  for (const ColumnType type : kColumnTypes) {
    fmt::print("\n### Type `{}`\n", NameOf(type));
    PrintTable("Option", ColumnOptionTable(type));
  }
  fmt::print("\n## Steps\n\nAdd them with `--step STEP:KEY=VALUE,...`. They apply in order.\n");
  for (const StepSpec& step : AllSteps()) {
    fmt::print("\n### {}\n\n{}\n", step.name, step.summary);
    PrintTable("Option", step.options);
  }
}

}  // namespace fitd
