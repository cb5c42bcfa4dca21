#include "client/fitctl/page/search_cards.h"

#include <algorithm>
#include <functional>
#include <map>

#include "client/fitctl/page/hyperparameter_axis.h"
#include "client/fitctl/page/layout.h"
#include "client/fitctl/page/plot.h"
#include "client/fitctl/report/search_tables.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

constexpr size_t kListedTrials = 30;
constexpr size_t kMostPlottedHyperparameters = 8;

// Where the trial of an index lies along a plot, if anywhere.
using Place = std::function<std::optional<double>(int)>;

// The scored trials, with a colour for each learner and the chosen ones ringed.
Plot TrialPlot(const v1::ModelVersion& version, const Axis& x, const Place& place) {
  // By every trial, so that a learner has one colour in all plots.
  std::map<std::string, int> colours;
  Plot plot{x, {version.search().metric()}};
  Series chosen{"chosen", Mark::kRings};
  std::vector<double> scores;
  for (int i = 0; i < version.trials_size(); ++i) {
    const v1::Trial& trial = version.trials(i);
    if (!trial.has_score()) continue;
    const auto [known, added] = colours.emplace(trial.learner(), colours.size());
    if (added) plot.series.push_back({trial.learner(), Mark::kDots, known->second});
    scores.push_back(trial.score());
    const std::optional<double> at = place(i);
    if (!at) continue;
    const Point point{*at, trial.score(),
                      Figure(trial.score()) + ": " + HyperparametersText(trial)};
    plot.series[known->second].points.push_back(point);
    if (trial.weight() > 0) chosen.points.push_back(point);
  }
  if (plot.series.size() == 1) plot.series[0].name.clear();
  plot.series.push_back(chosen);
  if (IsEnsemble(version)) {
    plot.series.push_back({"their ensemble", Mark::kLevel, 0, {{0, version.search().score()}}});
  }
  if (!version.search().higher_is_better()) plot.y.spacing = SpacingFor(scores);
  return plot;
}

std::string Direction(const v1::ModelVersion& version) {
  return version.search().higher_is_better() ? "Higher is better." : "Lower is better.";
}

Card ProgressCard(const v1::ModelVersion& version) {
  Plot plot = TrialPlot(version, {"trial", Spacing::kWhole}, [](int i) { return i + 1; });
  Series best{"best so far", Mark::kGuide};
  for (int i = 0; i < version.trials_size(); ++i) {
    const v1::Trial& trial = version.trials(i);
    if (!trial.has_score()) continue;
    const double before = best.points.empty() ? trial.score() : best.points.back().y;
    const double after = version.search().higher_is_better() ? std::max(before, trial.score())
                                                             : std::min(before, trial.score());
    best.points.insert(best.points.end(), {{i + 1.0, before}, {i + 1.0, after}});
  }
  plot.series.insert(plot.series.begin(), best);
  return {"Trials in order", Direction(version), Draw(plot)};
}

Card HyperparameterCard(const v1::ModelVersion& version, const std::string& key) {
  std::vector<google::protobuf::Value> values;
  for (const v1::Trial& trial : version.trials()) {
    if (trial.has_score() && trial.params().contains(key)) values.push_back(trial.params().at(key));
  }
  const HyperparameterAxis hyperparameter(key, values);
  return {"By " + key, "", Draw(TrialPlot(version, hyperparameter.axis(), [&](int i) {
            const auto& params = version.trials(i).params();
            return params.contains(key) ? std::optional(hyperparameter.Place(params.at(key)))
                                        : std::nullopt;
          }))};
}

std::vector<Card> CostCards(const v1::ModelVersion& version) {
  const Place fit = [&](int i) {
    const v1::Trial& trial = version.trials(i);
    return trial.has_training_seconds() ? std::optional(trial.training_seconds()) : std::nullopt;
  };
  const Place prediction = [&](int i) {
    const v1::Trial& trial = version.trials(i);
    return trial.has_prediction_microseconds() ? std::optional(trial.prediction_microseconds())
                                               : std::nullopt;
  };
  return {
      {"Score against training time", Direction(version),
       Draw(TrialPlot(version, {"seconds for one fit", Spacing::kLogarithmic}, fit))},
      {"Score against prediction latency", "Measured in the server, excluding the network.",
       Draw(TrialPlot(version, {"microseconds for one row", Spacing::kLogarithmic}, prediction))}};
}

std::vector<Card> HyperparameterCards(const v1::ModelVersion& version) {
  std::vector<std::string> keys = VariedKeys(version.trials());
  keys.resize(std::min(keys.size(), kMostPlottedHyperparameters));
  std::vector<Card> cards = {ProgressCard(version)};
  for (const std::string& key : keys) cards.push_back(HyperparameterCard(version, key));
  return cards;
}

}  // namespace

Html SearchCards(const v1::ModelVersion& version) {
  if (version.trials().empty()) return {};
  const bool leaderboard = HasLeaderboard(version);
  return Cards(leaderboard ? CostCards(version) : HyperparameterCards(version)) +
         Cards({{leaderboard ? "Leaderboard" : "Trials", SearchText(version) + ".",
                 TableOf(TrialsTable(version), kListedTrials) + Notes(SearchNotes(version))}});
}

}  // namespace fitd::fitctl
