#include "client/fitctl/report/service_reports.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "client/fitctl/report/score_tables.h"
#include "client/fitctl/text/terminal.h"
#include "client/fitctl/text/wording.h"
#include "fitd/client.h"

namespace fitd::fitctl {
namespace {

constexpr size_t kMostColumns = 30;

std::string Change(double before, double after) {
  return fmt::format("{} to {}", Percent(before), Percent(after));
}

void AddRow(const std::string& name, const v1::ColumnDrift& column, TextTable& table) {
  const auto grown = std::ranges::max_element(column.bins(), {}, [](const v1::DriftBin& bin) {
    return bin.fraction() - bin.training_fraction();
  });
  table.AddRow({name, column.drifted() ? "drifted" : "", fmt::format("{:.3f}", column.score()),
                column.drifted()
                    ? fmt::format("{}: from {}", grown->name(),
                                  Change(grown->training_fraction(), grown->fraction()))
                    : "",
                column.gap_fraction() + column.training_gap_fraction() > 0
                    ? Change(column.training_gap_fraction(), column.gap_fraction())
                    : "",
                column.unseen_fraction() > 0 ? Percent(column.unseen_fraction()) : ""});
}

std::string RivalText(const v1::Comparison& comparison) {
  return comparison.present().empty() ? "the baseline" : comparison.present();
}

std::string ErrorsText(const v1::Comparison& found) {
  const bool paired = found.present_rows() == 0;
  return fmt::format(
      "{} {}{} against {} on {} (p = {:.2g})", found.metric(), Figure(found.candidate_score()),
      paired ? "" : " on " + Count(found.rows(), "row"), Figure(found.present_score()),
      Count(paired ? found.rows() : found.present_rows(), "row"), found.p_value());
}

// As in "prod, shadow of staging (10.0%)".
std::string RolesText(const v1::ModelOverview& model, int version) {
  google::protobuf::RepeatedPtrField<std::string> roles;
  for (const v1::AliasOverview& alias : model.aliases()) {
    if (alias.version() == version) *roles.Add() = alias.alias();
    if (const v1::Experiment& experiment = alias.experiment(); experiment.version() == version) {
      roles.Add(fmt::format(
          "{} of {} ({})", EnumText(v1::ExperimentKind_Name(experiment.kind()), "EXPERIMENT_KIND_"),
          alias.alias(), Percent(experiment.fraction())));
    }
  }
  return roles.empty() ? "newest" : CommaList(roles);
}

std::string LiveScoreText(const v1::VersionPerformance& live) {
  const std::string score = ScoreText(live.metrics(), live.main_metric());
  if (score.empty()) return "";
  return fmt::format("{} {} on {}", live.main_metric(), score, Count(live.rows(), "row"));
}

}  // namespace

void PrintOverview(const std::vector<v1::ModelOverview>& models) {
  TextTable table({"version", "serves as", ">rows in 24 h", "holdout score", "live score"});
  std::vector<std::string> warnings;
  for (const v1::ModelOverview& model : models) {
    for (const v1::VersionOverview& version : model.versions()) {
      const v1::ModelVersion& brief = version.model_version();
      const auto& hours = version.hourly_rows();
      table.AddRow({client::ReferenceTo(brief), RolesText(model, brief.version()),
                    hours.empty()
                        ? ""
                        : Grouped(std::llround(std::accumulate(hours.begin(), hours.end(), 0.0))),
                    Headline(brief.holdout()), LiveScoreText(version.live())});
    }
    for (const v1::Warning& warning : model.warnings()) warnings.push_back(warning.message());
  }
  Print(table);
  if (warnings.empty()) return;
  Say();
  Say("Needs attention:");
  for (const std::string& warning : warnings) Say("  " + warning);
}

void PrintDrift(const v1::Drift& drift) {
  const std::string answered =
      fmt::format("{} has recently predicted {}", drift.model(), Count(drift.rows(), "row"));
  if (!drift.has_verdict()) return Say(answered + ", too few to judge.");
  const size_t drifted = std::ranges::count_if(drift.columns(), &v1::ColumnDrift::drifted);
  Say(drifted == 0 ? answered + ". No column has drifted."
                   : fmt::format("{}. {} of {} drifted.", answered, drifted,
                                 Count(drift.columns_size(), "column")));
  std::vector<const v1::ColumnDrift*> columns(drift.columns().pointer_begin(),
                                              drift.columns().pointer_end());
  std::ranges::stable_sort(columns, std::greater(), [](const v1::ColumnDrift* column) {
    return std::pair(column->drifted(), column->score());
  });
  TextTable table({"column", "verdict", ">score", "grew most", "missing", ">unseen"});
  if (drift.has_prediction()) AddRow("(the prediction)", drift.prediction(), table);
  for (const v1::ColumnDrift* column : columns) AddRow(column->name(), *column, table);
  const size_t hidden = table.KeepFirst(kMostColumns);
  Say();
  Print(table);
  if (hidden > 0)
    Say(fmt::format("--json also has the {} that moved less.", Count(hidden, "column")));
}

std::string ExperimentText(const std::string& name, const v1::Experiment& experiment) {
  return fmt::format("{}:{} as a {} on {} of its calls", name, experiment.version(),
                     EnumText(v1::ExperimentKind_Name(experiment.kind()), "EXPERIMENT_KIND_"),
                     Percent(experiment.fraction()));
}

void PrintExperiment(const v1::ExperimentReport& report) {
  const std::string& alias = report.model();
  Say(fmt::format("{} has {}.", alias,
                  ExperimentText(alias.substr(0, alias.find('@')), report.experiment())));
  TextTable table({"version", ">calls", ">errors", ">ms per call"});
  for (const v1::ExperimentSide* side : {&report.present(), &report.candidate()}) {
    table.AddRow({side->model(), Grouped(side->calls()), Grouped(side->errors()),
                  FigureIf(side->calls() > 0, 1e3 * side->mean_seconds())});
  }
  Say();
  Print(table);
  const std::string rows = Count(report.compared_rows(), "row");
  if (report.has_disagreement())
    Say(fmt::format("They disagree on {} of {}.", Percent(report.disagreement()), rows));
  if (report.has_mean_difference())
    Say(fmt::format("Their predictions differ by {} on average, over {}.",
                    Figure(report.mean_difference()), rows));
  if (report.skipped_calls() > 0)
    Say(fmt::format("Skipped as too large or too many: {}.",
                    Count(report.skipped_calls(), "call")));
}

std::string VictoryText(const v1::Comparison& comparison) {
  return fmt::format("{} beats {}: {}.", comparison.candidate(), RivalText(comparison),
                     ErrorsText(comparison));
}

std::string ComparisonText(const v1::Comparison& comparison) {
  return fmt::format("{} compared with {}: {}.", comparison.candidate(), RivalText(comparison),
                     ErrorsText(comparison));
}

void PrintRetraining(const v1::Job& job) {
  const v1::Retraining& retraining = job.retraining();
  const std::string trained = client::ReferenceTo(job.model_version());
  const std::string alias = job.model() + "@" + retraining.alias();
  Say(fmt::format("Retrained {} as {}.", retraining.source(), trained));
  if (retraining.promoted()) {
    if (retraining.has_comparison()) Say(VictoryText(retraining.comparison()));
    // In the past tense, since the alias may have moved again after the job.
    return Say(fmt::format("Promoted: the job moved {} to {}.", alias, trained));
  }
  // That refusal gives the scores itself.
  if (retraining.has_comparison() && retraining.refusal().reason() != "NOT_BETTER")
    Say(ComparisonText(retraining.comparison()));
  if (retraining.has_refusal())
    Say(fmt::format("Not promoted to {}: {}", alias, retraining.refusal().message()));
}

}  // namespace fitd::fitctl
