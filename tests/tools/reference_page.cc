// Prints docs/reference.md from the tables that fitd itself checks requests against.
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "engine/features/column_options.h"
#include "engine/pipeline/auto_spec.h"
#include "engine/pipeline/steps.h"

namespace fitd {
namespace {

void PrintTable(std::string_view noun, std::span<const ParamSpec> table) {
  if (table.empty()) return;
  fmt::print("\n| {} | Default | Values | Meaning |\n| --- | --- | --- | --- |\n", noun);
  const auto cell = [](const std::string& text) {
    return absl::StrReplaceAll(text, {{"|", "\\|"}});
  };
  for (const ParamSpec& param : table) {
    const std::string value = Spell(param.default_value);
    fmt::print("| `{}` | {} | {} | {} |\n", param.name, value.empty() ? "" : "`" + value + "`",
               cell(DescribeAllowed(param)), cell(param.help));
  }
}

void PrintLearner(const LearnerSpec& learner) {
  std::vector<std::string> abilities;
  for (const Task task : learner.traits.tasks) {
    abilities.emplace_back(NameOf(task));
  }
  if (learner.traits.several_targets) abilities.emplace_back("several targets");
  if (learner.traits.continues) abilities.emplace_back("`--from`");
  if (learner.traits.row_weights) abilities.emplace_back("row weights");
  fmt::print("\n### {}\n\n{}\n\nSupports: {}.\n", learner.name, learner.summary,
             fmt::join(abilities, ", "));
  PrintTable("Parameter", learner.params);
  std::vector<std::string> ranges;
  for (const ParamSpec& param : learner.params) {
    if (param.search)
      ranges.push_back(
          fmt::format("`{}={}..{}`", param.name, param.search->low, param.search->high));
  }
  if (!ranges.empty()) fmt::print("\nA search varies {} by default.\n", fmt::join(ranges, ", "));
}

}  // namespace
}  // namespace fitd

int main() {
  fmt::print(
      "# Learners, steps and column options\n\n"
      "`scripts/update-reference` writes this page from the tables in the source. `fitctl learners "
      "NAME`\nshows the same for a running server.\n\n## Learners\n\n"
      "Choose one with `--learner NAME`, and set it with `--param KEY=VALUE`.\n");
  for (const fitd::LearnerSpec* learner : fitd::LearnersOnOffer()) fitd::PrintLearner(*learner);

  fmt::print("\n## Steps\n\nAdd them with `--step NAME:KEY=VALUE,...`. They apply in order.\n");
  for (const fitd::StepSpec& step : fitd::AllSteps()) {
    fmt::print("\n### {}\n\n{}\n", step.name, step.summary);
    fitd::PrintTable("Option", step.options);
  }

  fmt::print(
      "\n## Column options\n\nSet them with `--column NAME:KEY=VALUE,...`. The name `*` means "
      "every "
      "column that the option suits.\n\n### Numbers\n");
  fitd::PrintTable("Option", fitd::ColumnOptionTable(fitd::ColumnType::kNumber));
  fmt::print("\n### Categories\n");
  fitd::PrintTable("Option", fitd::ColumnOptionTable(fitd::ColumnType::kCategory));
  fmt::print("\n### Text\n");
  fitd::PrintTable("Option", fitd::ColumnOptionTable(fitd::ColumnType::kText));
  fmt::print("\n### Arrays\n");
  fitd::PrintTable("Option", fitd::ColumnOptionTable(fitd::ColumnType::kArray));
  fmt::print("\n### Dates\n");
  fitd::PrintTable("Option", fitd::ColumnOptionTable(fitd::ColumnType::kDatetime));
}
