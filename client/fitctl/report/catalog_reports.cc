#include "client/fitctl/report/catalog_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "client/fitctl/report/model_tables.h"
#include "client/fitctl/report/score_tables.h"
#include "client/fitctl/text/terminal.h"
#include "client/fitctl/text/wording.h"
#include "fitd/client.h"

namespace fitd::fitctl {
namespace {

// More would wrap the lines of a list.
constexpr size_t kListedHyperparameters = 3;

// For each learner, the hyperparameters in which its versions differ, those with the most values
// first. Across learners nearly all would differ, which the learners' names already say.
std::map<std::string, std::vector<std::string>> VaryingHyperparameters(
    const std::vector<v1::ModelVersion>& versions) {
  std::map<std::string, std::map<std::string, std::set<std::string>>> values;
  for (const v1::ModelVersion& version : versions) {
    for (const auto& [name, value] : version.params())
      values[version.spec().learner()][name].insert(ValueText(value));
  }
  std::map<std::string, std::vector<std::string>> varying;
  for (const auto& learner : values) {
    std::vector<std::string>& names = varying[learner.first];
    for (const auto& [name, distinct] : learner.second) {
      if (distinct.size() > 1) names.push_back(name);
    }
    std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) {
      return learner.second.at(name).size();
    });
  }
  return varying;
}

std::string ListedValues(const v1::ModelVersion& version, const std::vector<std::string>& names) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(names.size(), kListedHyperparameters); ++i) {
    if (version.params().contains(names[i]))
      parts.push_back(names[i] + '=' + ShortValueText(version.params().at(names[i])));
  }
  if (names.size() > kListedHyperparameters) parts.emplace_back("...");
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string ListedScore(const v1::ModelVersion& version, const std::string& metric) {
  const std::string score =
      metric.empty() ? Headline(version.holdout()) : ScoreText(version.holdout().metrics(), metric);
  return score + (version.spec().refit() && !score.empty() ? ", before refit" : "");
}

// A table with a column for each version.
class VersionColumns {
 public:
  VersionColumns(const std::string& heading, const v1::CompareVersionsResponse& compared)
      : compared_(&compared), table_(Cells(heading, [](const v1::ModelVersion& version) {
          return client::ReferenceTo(version);
        })) {}

  // Adds a row, unless `cell` is empty for every version.
  template <typename Cell>
  void Add(const std::string& name, Cell cell) {
    std::vector<std::string> cells = Cells(name, cell);
    if (std::ranges::count(cells, "") < compared_->model_versions_size())
      table_.AddRow(std::move(cells));
  }

  TextTable& table() { return table_; }

 private:
  template <typename Cell>
  std::vector<std::string> Cells(const std::string& first, Cell cell) const {
    std::vector<std::string> cells = {first};
    for (const v1::ModelVersion& version : compared_->model_versions())
      cells.push_back(cell(version));
    return cells;
  }

  const v1::CompareVersionsResponse* compared_;
  TextTable table_;
};

void AddScores(const v1::CompareVersionsResponse& compared, VersionColumns& columns) {
  columns.Add("held-out rows", [](const v1::ModelVersion& version) {
    return version.has_holdout() ? Grouped(version.holdout().rows()) : "none";
  });
  std::set<std::string> shown;
  for (const v1::ModelVersion& each : compared.model_versions()) {
    const v1::Evaluation& scores = each.holdout();
    for (const std::string& name :
         MetricNames(scores.metrics(), Detail::kSummary, scores.main_metric())) {
      if (!shown.insert(name).second) continue;
      columns.Add(name, [&](const v1::ModelVersion& version) {
        const std::string interval = IntervalText(version.holdout(), name);
        // Intervals leave no room for more versions.
        const bool fits = compared.model_versions_size() <= 3 && !interval.empty();
        return ScoreText(version.holdout().metrics(), name) + (fits ? " (" + interval + ")" : "");
      });
    }
  }
}

// "1 to 4, 7" for 1, 2, 3, 4, 7.
std::string RunsText(const google::protobuf::RepeatedField<int32_t>& numbers) {
  std::vector<std::string> runs;
  for (int first = 0; first < numbers.size();) {
    int last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    if (last - first < 2) last = first;
    runs.push_back(first == last ? std::to_string(numbers[first])
                                 : fmt::format("{} to {}", numbers[first], numbers[last]));
    first = last + 1;
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

}  // namespace

void PrintVersions(const std::vector<v1::ModelVersion>& versions, const ListColumns& columns) {
  std::map<std::string, std::vector<std::string>> varying;
  if (columns.hyperparameters) varying = VaryingHyperparameters(versions);
  TextTable table({"model", "aliases", "learner", "target",
                   "held-out " + (columns.metric.empty() ? "score" : columns.metric), "created",
                   ">size", "hyperparameters that differ", "tags"});
  std::set<std::string> data_hashes;
  for (const v1::ModelVersion& version : versions) {
    table.AddRow({client::ReferenceTo(version), CommaList(version.aliases()),
                  version.spec().learner(), CommaList(version.spec().targets()),
                  ListedScore(version, columns.metric), TimeText(version.create_time()),
                  ByteSize(static_cast<double>(version.size_bytes())),
                  ListedValues(version, varying[version.spec().learner()]), TagsText(version)});
    if (version.holdout().metrics().contains(columns.metric))
      data_hashes.insert(version.provenance().data_hash());
  }
  Print(table);
  if (std::ranges::any_of(
          varying, [](const auto& each) { return each.second.size() > kListedHyperparameters; }))
    Note("note: more hyperparameters differ; see: fitctl models compare MODEL MODEL");
  if (columns.metric.empty()) return;
  if (data_hashes.empty()) Warn(fmt::format("none of these has a held-out \"{}\"", columns.metric));
  if (data_hashes.size() > 1)
    Note("note: these were trained on different data, so their scores are from different rows");
}

void PrintSideBySide(const v1::CompareVersionsResponse& compared) {
  VersionColumns facts("", compared);
  facts.Add("aliases",
            [](const v1::ModelVersion& version) { return CommaList(version.aliases()); });
  facts.Add("learner", [](const v1::ModelVersion& version) { return version.spec().learner(); });
  facts.Add("trained on",
            [](const v1::ModelVersion& version) { return DataText(version.provenance()); });
  facts.Add("tags", TagsText);
  AddScores(compared, facts);
  Print(facts.table());

  Say();
  Say(compared.differences().empty() ? "Their settings and data are the same." : "They differ in:");
  VersionColumns settings("setting", compared);
  for (const v1::Difference& difference : compared.differences()) {
    std::vector<std::string> cells = {difference.key()};
    for (const google::protobuf::Value& value : difference.values())
      cells.push_back(value.has_null_value() ? "-" : ShortValueText(value));
    settings.table().AddRow(cells);
  }
  Print(settings.table());

  Say();
  Say(compared.same_holdout()
          ? "They were scored on the same held-out rows, so their scores are comparable."
          : "They were not scored on the same held-out rows, so their scores are not comparable.");
  for (const v1::Warning& warning : compared.warnings()) Say("  " + warning.message());
}

void PrintPruning(const std::string& name, const v1::Pruning& pruning, bool dry_run) {
  if (pruning.versions().empty()) {
    Say(fmt::format("{} has no version to delete.", name));
  } else {
    Say(fmt::format("{} {} of {} ({}): {}.", dry_run ? "Would delete" : "Deleted",
                    Count(pruning.versions_size(), "version"), name,
                    ByteSize(static_cast<double>(pruning.size_bytes())),
                    RunsText(pruning.versions())));
  }
  if (pruning.spared().empty()) return;
  Say("Older versions that stay:");
  TextTable spared({"", ""});
  for (const v1::SparedVersion& version : pruning.spared())
    spared.AddRow({fmt::format("{}:{}", name, version.version()), version.reason()});
  Print(spared);
}

}  // namespace fitd::fitctl
