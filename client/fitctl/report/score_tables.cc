#include "client/fitctl/report/score_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "client/fitctl/report/search_tables.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

struct KnownMetric {
  const char* name;
  bool main;
};

// In the order that reports show them.
constexpr KnownMetric kKnownMetrics[] = {{"accuracy", true},
                                         {"balanced_accuracy", true},
                                         {"roc_auc", true},
                                         {"log_loss", true},
                                         {"precision", true},
                                         {"recall", true},
                                         {"f1", true},
                                         {"f1_macro", true},
                                         {"cost_sensitive_accuracy", true},
                                         {"pinball_loss", true},
                                         {"rmse", true},
                                         {"mae", true},
                                         {"mape", true},
                                         {"r2", true},
                                         {"silhouette", true},
                                         {"inertia", true},
                                         {"log_likelihood", true},
                                         {"adjusted_rand_index", true},
                                         {"explained_variance", true},
                                         {"reconstruction_error", true},
                                         {"outlier_fraction", true},
                                         {"policy_value", true},
                                         {"coverage", true},
                                         {"normalized_mutual_info", false},
                                         {"mean_score", false},
                                         {"predicted_value", false},
                                         {"action_agreement", false},
                                         {"bellman_rmse", false},
                                         {"mse", false},
                                         {"rmsle", false},
                                         {"poisson_deviance", false},
                                         {"gamma_deviance", false},
                                         {"tweedie_deviance", false},
                                         {"mcc", false},
                                         {"specificity", false},
                                         {"false_positive_rate", false},
                                         {"pr_auc", false},
                                         {"brier", false},
                                         {"calibration_error", false},
                                         {"bayes_error", false},
                                         {"precision_macro", false},
                                         {"recall_macro", false},
                                         {"precision_micro", false},
                                         {"recall_micro", false},
                                         {"f1_micro", false}};

constexpr std::string_view kTop = "_top_";

// The k of a metric in the top k%, and else 0.
double PercentageOf(const std::string& name) {
  const size_t at = name.find(kTop);
  return at == std::string::npos ? 0 : std::strtod(&name[at + kTop.size()], nullptr);
}

bool IsInSummary(const std::string& name, const std::string& main_metric) {
  // Where a class is rare, it matters most how many of its rows come first.
  if (main_metric == "pr_auc" && (name == "precision_top_10" || name == "lift_top_10")) return true;
  return name == main_metric || std::ranges::any_of(kKnownMetrics, [&](const KnownMetric& known) {
           return known.main && name == known.name;
         });
}

}  // namespace

std::vector<std::string> MetricNames(const Metrics& metrics, Detail detail,
                                     const std::string& main_metric) {
  std::vector<std::string> names;
  for (const auto& [name, value] : Sorted(metrics)) names.push_back(name);
  std::ranges::stable_sort(names, {}, [&](const std::string& name) {
    const auto* known = std::ranges::find(
        kKnownMetrics, name, [](const KnownMetric& each) { return std::string(each.name); });
    return std::tuple(name != main_metric, known, PercentageOf(name));
  });
  std::vector<std::string> summary = names;
  std::erase_if(summary, [&](const std::string& name) { return !IsInSummary(name, main_metric); });
  // A relative error means little where values can be negative.
  if (!metrics.contains("rmsle")) std::erase(summary, "mape");
  return detail == Detail::kSummary && !summary.empty() ? summary : names;
}

std::string ScoreText(const Metrics& metrics, const std::string& name) {
  if (!metrics.contains(name)) return "";
  // Predicting the mean has an r2 of 0, which rounding leaves as something like -3e-19.
  return name == "r2" && std::abs(metrics.at(name)) < 1e-12 ? "0" : Figure(metrics.at(name));
}

std::string IntervalText(const google::protobuf::Map<std::string, v1::Interval>& intervals,
                         const std::string& name) {
  if (!intervals.contains(name)) return "";
  const v1::Interval& interval = intervals.at(name);
  return Figure(interval.lower()) + " to " + Figure(interval.upper());
}

std::string IntervalText(const v1::Evaluation& evaluation, const std::string& name) {
  return IntervalText(evaluation.intervals(), name);
}

std::string Headline(const v1::Evaluation& evaluation) {
  const std::vector<std::string> names =
      MetricNames(evaluation.metrics(), Detail::kSummary, evaluation.main_metric());
  if (names.empty()) return "";
  // It rests on the few rows of a rare class.
  const std::string interval = names[0] == "pr_auc" ? IntervalText(evaluation, names[0]) : "";
  return names[0] + " " + ScoreText(evaluation.metrics(), names[0]) +
         (interval.empty() ? "" : " (" + interval + ")");
}

TextTable ScoresTable(const v1::Evaluation& evaluation, Detail detail) {
  TextTable table({"metric", ">model", ">95% interval", ">baseline"});
  for (const std::string& name :
       MetricNames(evaluation.metrics(), detail, evaluation.main_metric())) {
    table.AddRow({name, ScoreText(evaluation.metrics(), name), IntervalText(evaluation, name),
                  ScoreText(evaluation.baseline(), name)});
  }
  return table;
}

std::string LaterRowsText(const v1::LaterRows& later) {
  return fmt::format("Scores on the latest {} by {}, of a second fit on the {} before them",
                     Count(later.evaluation().rows(), "row"), later.column(),
                     Grouped(later.training_rows()));
}

TextTable MeansTable(const v1::CrossValidation& result) {
  // The intervals are of the rows scored together, which is not what a mean over folds is.
  const bool one_set = result.folds_size() <= 1;
  TextTable table(
      {"metric", one_set ? ">model" : ">mean", ">std deviation", ">95% interval", ">baseline"});
  for (const std::string& name :
       MetricNames(result.metrics(), Detail::kFull, result.pooled().main_metric())) {
    table.AddRow({name, ScoreText(result.metrics(), name), ScoreText(result.std_deviation(), name),
                  one_set ? IntervalText(result.pooled(), name) : "",
                  ScoreText(result.baseline(), name)});
  }
  return table;
}

std::vector<std::string> ScoreNotes(const v1::Evaluation& evaluation, Detail detail) {
  std::map<std::string, google::protobuf::RepeatedPtrField<std::string>> undefined;  // By reason.
  for (const auto& [name, why] : Sorted(evaluation.undefined_metrics())) {
    // Nobody misses a relative error of a target that has zeros.
    if (detail == Detail::kFull || (IsInSummary(name, "") && name != "mape"))
      *undefined[why].Add() = name;
  }
  std::vector<std::string> notes;
  for (const auto& [why, names] : undefined)
    notes.push_back(fmt::format("{} {} undefined: {}", CommaList(names),
                                names.size() == 1 ? "is" : "are", why));
  if (!evaluation.baseline_meaning().empty()) notes.push_back(evaluation.baseline_meaning());
  if (!evaluation.positive_label().empty()) {
    notes.push_back(fmt::format(
        "The positive class is \"{}\"{}.", evaluation.positive_label(),
        evaluation.has_threshold()
            ? fmt::format(", predicted at a probability of {:.6g} or more", evaluation.threshold())
            : ""));
  }
  if (evaluation.has_best_threshold()) {
    // Every digit, since the row that has this very probability must reach it.
    notes.push_back(fmt::format("On these rows, --threshold {} would have cost least.",
                                evaluation.best_threshold()));
  }
  return notes;
}

TextTable ConfusionTable(const v1::ConfusionMatrix& confusion) {
  std::vector<std::string> headings = {"actual \\ predicted"};
  for (const std::string& label : confusion.labels()) headings.push_back(">" + label);
  TextTable table(headings);
  for (int actual = 0; actual < std::min(confusion.rows_size(), confusion.labels_size());
       ++actual) {
    std::vector<std::string> cells = {confusion.labels(actual)};
    for (const uint32_t count : confusion.rows(actual).counts()) cells.push_back(Grouped(count));
    table.AddRow(cells);
  }
  return table;
}

TextTable MistakesTable(const v1::ConfusionMatrix& confusion) {
  struct Mistake {
    int actual;
    int predicted;
    uint32_t rows;
  };
  std::vector<Mistake> mistakes;
  const int classes = confusion.labels_size();
  for (int actual = 0; actual < std::min(classes, confusion.rows_size()); ++actual) {
    const auto& counts = confusion.rows(actual).counts();
    for (int predicted = 0; predicted < std::min(classes, counts.size()); ++predicted) {
      if (predicted == actual || counts[predicted] == 0) continue;
      mistakes.push_back({actual, predicted, counts[predicted]});
    }
  }
  std::stable_sort(mistakes.begin(), mistakes.end(),
                   [](const Mistake& a, const Mistake& b) { return a.rows > b.rows; });
  TextTable table({"actual", "predicted", ">rows"});
  for (const auto& [actual, predicted, rows] : mistakes) {
    table.AddRow({confusion.labels(actual), confusion.labels(predicted), Grouped(rows)});
  }
  return table;
}

TextTable ClassesTable(const v1::Evaluation& evaluation) {
  TextTable table({"class", ">rows", ">precision", ">recall", ">f1", ">roc_auc"});
  for (const v1::ClassScores& scores : evaluation.classes()) {
    const Metrics& metrics = scores.metrics();
    table.AddRow({scores.label(), Grouped(scores.rows()), ScoreText(metrics, "precision"),
                  ScoreText(metrics, "recall"), ScoreText(metrics, "f1"),
                  ScoreText(metrics, "roc_auc")});
  }
  return table;
}

std::string FoldsText(const v1::CrossValidation& result) {
  const v1::Splitting& splitting = result.spec().splitting();
  const bool grouped = !splitting.group_column().empty();
  if (splitting.leave_one_out()) {
    return fmt::format("leaving out one {} at a time",
                       grouped ? "value of " + splitting.group_column() : "row");
  }
  const int repeats = std::max(1, splitting.repeats());
  std::string text = repeats > 1 ? fmt::format("over {} repeats of ", repeats) : "over ";
  text += splitting.has_validation_fraction()
              ? fmt::format("a validation set of {:.4g}%", 100 * splitting.validation_fraction())
              : Count(result.folds_size() / repeats, "fold");
  if (!splitting.fold_column().empty()) text += " by " + splitting.fold_column();
  if (grouped) text += ", grouped by " + splitting.group_column();
  if (!splitting.time_column().empty()) text += ", in the order of " + splitting.time_column();
  return text;
}

TextTable FoldsTable(const v1::CrossValidation& result) {
  constexpr size_t kMostMetrics = 4;
  std::vector<std::string> names =
      MetricNames(result.metrics(), Detail::kSummary, result.pooled().main_metric());
  names.resize(std::min(names.size(), kMostMetrics));
  std::vector<std::string> headings = {"fold", ">rows"};
  for (const std::string& name : names) headings.push_back(">" + name);
  headings.emplace_back("its search chose");
  TextTable table(headings);
  for (const v1::Evaluation& fold : result.folds()) {
    std::vector<std::string> cells = {fold.fold(), Grouped(fold.rows())};
    for (const std::string& name : names) cells.push_back(ScoreText(fold.metrics(), name));
    cells.push_back(ChoiceText(fold.chosen_trials(), result.spec()));
    table.AddRow(cells);
  }
  return table;
}

}  // namespace fitd::fitctl
