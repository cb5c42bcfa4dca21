#include "client/fitctl/report/search_tables.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

// More hyperparameters than this share one column.
constexpr size_t kMostHyperparameterColumns = 4;

// Whether the trials are a leaderboard, and not in the order that they ran.
bool HasLeaderboard(const v1::ModelVersion& version) { return version.spec().learner() == "auto"; }

bool IsEnsemble(const v1::ModelVersion& version) {
  return std::count_if(version.trials().begin(), version.trials().end(),
                       [](const v1::Trial& trial) { return trial.weight() > 0; }) > 1;
}

// The hyperparameters that any trial varied, sorted.
std::vector<std::string> VariedKeys(const Trials& trials) {
  std::set<std::string> keys;
  for (const v1::Trial& trial : trials) {
    for (const auto& [key, value] : trial.params()) keys.insert(key);
  }
  return {keys.begin(), keys.end()};
}

// "alpha=0.1 l1_ratio=0.5".
std::string HyperparametersText(const v1::Trial& trial) {
  std::vector<std::string> hyperparameters;
  for (const auto& [key, value] : Sorted(trial.params())) {
    hyperparameters.push_back(key + "=" + ShortValueText(value));
  }
  return absl::StrJoin(hyperparameters, " ");
}

std::vector<int> BestFirst(const v1::ModelVersion& version) {
  const double sign = version.search().higher_is_better() ? -1 : 1;
  const auto rank = [&](int i) {
    const v1::Trial& trial = version.trials(i);
    return std::tuple(trial.weight() <= 0, !trial.has_score(), sign * trial.score());
  };
  std::vector<int> order(version.trials_size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return rank(a) < rank(b); });
  return order;
}

std::string ErrorText(const v1::Trial& trial) {
  if (trial.error().empty()) return "";
  return (trial.dropped() ? "dropped: " : "failed: ") + trial.error();
}

std::string DurationText(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} µs", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.1f} s", seconds);
}

// Each learner's total weight, the largest first.
std::string EnsembleText(const std::vector<const v1::Trial*>& parts) {
  std::map<std::string, double> totals;
  for (const v1::Trial* part : parts) totals[part->learner()] += part->weight();
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const auto& [learner, fraction] : totals) ranked.emplace(fraction, learner);
  std::vector<std::string> fractions;
  for (const auto& [fraction, learner] : ranked) {
    fractions.push_back(fmt::format("{:.0f}% {}", 100 * fraction, learner));
  }
  return fmt::format("an ensemble of {} models: {}", parts.size(), absl::StrJoin(fractions, ", "));
}

TextTable Leaderboard(const v1::ModelVersion& version) {
  TextTable table({"learner", ">" + version.search().metric(), ">weight", ">fit", ">predict",
                   "explainability", "hyperparameters"});
  for (const int i : BestFirst(version)) {
    const v1::Trial& trial = version.trials(i);
    std::string hyperparameters = HyperparametersText(trial);
    if (!trial.error().empty())
      hyperparameters += (hyperparameters.empty() ? "(" : " (") + ErrorText(trial) + ")";
    table.AddRow({trial.learner(), FigureIf(trial.has_score(), trial.score()),
                  trial.weight() > 0 ? Percent(trial.weight()) : "",
                  trial.has_training_seconds() ? DurationText(trial.training_seconds()) : "",
                  trial.has_prediction_microseconds()
                      ? DurationText(trial.prediction_microseconds() / 1e6)
                      : "",
                  ExplainabilityText(trial.explainability()), hyperparameters});
  }
  return table;
}

}  // namespace

std::string ChoiceText(const Trials& trials, const v1::Spec& spec) {
  std::vector<const v1::Trial*> chosen;
  for (const v1::Trial& trial : trials) {
    if (trial.weight() > 0) chosen.push_back(&trial);
  }
  if (chosen.empty()) return "";
  if (chosen.size() == 1) {
    const v1::Trial& trial = *chosen[0];
    if (trial.params().empty()) return trial.learner();
    const bool named = trial.learner() == spec.learner() || trial.params().contains("learner");
    return (named ? "" : trial.learner() + " with ") + HyperparametersText(trial);
  }
  return EnsembleText(chosen);
}

std::string SearchText(const v1::ModelVersion& version) {
  const v1::SearchSummary& search = version.search();
  if (search.folds() == 0) return "The first model, with no time to compare others";
  return fmt::format(
      "{}, compared by {} {} of the training rows",
      Count(version.trials_size(), HasLeaderboard(version) ? "candidate" : "trial"),
      search.metric(),
      search.folds() == 1 ? "on a validation split" : "over " + Count(search.folds(), "fold"));
}

std::vector<std::string> SearchNotes(const v1::ModelVersion& version) {
  if (version.search().folds() == 0) return {};
  std::vector<std::string> notes = {
      fmt::format("Chose {}.", ChoiceText(version.trials(), version.spec())),
      fmt::format("Its {} there is {}, which is optimistic because it is the best of many.",
                  version.search().metric(), Figure(version.search().score()))};
  if (IsEnsemble(version)) {
    notes.emplace_back(
        "The columns, parameters and coefficients shown are those of its highest-weighted member.");
  }
  size_t failed = 0;
  std::string first_error;
  for (const v1::Trial& trial : version.trials()) {
    if (!trial.has_score() && !trial.dropped() && failed++ == 0) first_error = trial.error();
  }
  if (failed > 0) {
    notes.push_back(fmt::format("{} failed{}: {}", Count(failed, "trial"),
                                failed > 1 ? ", the first with" : "", first_error));
  }
  return notes;
}

TextTable TrialsTable(const v1::ModelVersion& version) {
  if (HasLeaderboard(version)) return Leaderboard(version);
  const std::vector<std::string> keys = VariedKeys(version.trials());
  const bool own_columns = keys.size() <= kMostHyperparameterColumns;
  std::vector<std::string> headings = {">trial", ">" + version.search().metric(), ">std deviation"};
  for (const std::string& key : own_columns ? keys : std::vector<std::string>{"hyperparameters"}) {
    headings.push_back("<" + key);
  }
  headings.emplace_back("");
  TextTable table(headings);
  for (const int i : BestFirst(version)) {
    const v1::Trial& trial = version.trials(i);
    std::vector<std::string> cells = {Grouped(i + 1), FigureIf(trial.has_score(), trial.score()),
                                      FigureIf(trial.has_std_deviation(), trial.std_deviation())};
    if (own_columns) {
      for (const std::string& key : keys) {
        cells.push_back(trial.params().contains(key) ? ShortValueText(trial.params().at(key)) : "");
      }
    } else {
      cells.push_back(HyperparametersText(trial));
    }
    cells.push_back(ErrorText(trial));
    table.AddRow(cells);
  }
  return table;
}

std::string ExplainabilityText(v1::Explainability level) {
  if (level == v1::EXPLAINABILITY_UNSPECIFIED) return "";
  return EnumText(v1::Explainability_Name(level), "EXPLAINABILITY_");
}

std::string RangeText(const v1::Dimension& dimension) {
  if (dimension.has_low()) return fmt::format("{}..{}", dimension.low(), dimension.high());
  std::vector<std::string> values;
  for (const google::protobuf::Value& value : dimension.values())
    values.push_back(ValueText(value));
  return absl::StrJoin(values, ",");
}

}  // namespace fitd::fitctl
