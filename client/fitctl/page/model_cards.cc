#include "client/fitctl/page/model_cards.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/fitctl/page/hyperparameter_axis.h"
#include "client/fitctl/page/layout.h"
#include "client/fitctl/page/plot.h"
#include "client/fitctl/report/model_tables.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

// The same in every plot.
constexpr int kUnseenColour = 0;
constexpr int kTrainingColour = 1;
constexpr int kBaselineColour = 9;

constexpr size_t kMostBars = 20;
constexpr size_t kMostRules = 200;
constexpr size_t kListedLearnedRows = 20;

Card TrainingCurveCard(const v1::TrainingCurve& curve) {
  const auto series = [&curve](const std::string& name, int colour, const auto& losses) {
    Series line{name, Mark::kLine, colour};
    for (int i = 0; i < std::min(curve.iterations_size(), losses.size()); ++i) {
      line.points.push_back({static_cast<double>(curve.iterations(i)), losses[i]});
    }
    return line;
  };
  return {
      "Training curve", "The learner's loss during training.",
      Draw(Plot{{"iteration", Spacing::kWhole},
                {"loss"},
                {series("training", kTrainingColour, curve.training_loss()),
                 series("early-stopping validation", kUnseenColour, curve.validation_loss())}})};
}

Plot ErrorPlot(const v1::ErrorCurve& curve, const std::string& metric, const std::string& unseen) {
  std::vector<google::protobuf::Value> values;
  for (const v1::ErrorPoint& point : curve.points()) values.push_back(point.value());
  const HyperparameterAxis hyperparameter(curve.key(), values);
  // Between words there is nothing for a line to pass through.
  const Mark mark = hyperparameter.axis().names.empty() ? Mark::kLineAndDots : Mark::kDots;
  Plot plot{hyperparameter.axis(),
            {metric},
            {{"training", mark, kTrainingColour}, {unseen, mark, kUnseenColour}}};
  for (const v1::ErrorPoint& point : curve.points()) {
    const double x = hyperparameter.Place(point.value());
    const std::string at = ShortValueText(point.value()) + ": ";
    plot.series[0].points.push_back(
        {x, point.training_error(), at + Figure(point.training_error())});
    plot.series[1].points.push_back(
        {x, point.held_out_error(), at + Figure(point.held_out_error())});
  }
  for (Series& series : plot.series) {
    std::stable_sort(series.points.begin(), series.points.end(),
                     [](const Point& a, const Point& b) { return a.x < b.x; });
  }
  return plot;
}

Card ErrorsCard(const v1::Diagnosis& diagnosis) {
  if (!diagnosis.has_held_out_error()) return {};
  std::vector<Bar> bars;
  const auto add = [&bars](const std::string& label, double error, int colour) {
    bars.push_back({label, error, Figure(error), 0, colour});
  };
  if (diagnosis.has_training_error()) add("training", diagnosis.training_error(), kTrainingColour);
  add("held out", diagnosis.held_out_error(), kUnseenColour);
  if (diagnosis.has_baseline_error()) add("baseline", diagnosis.baseline_error(), kBaselineColour);
  return {
      "Training against held-out error",
      fmt::format("In {}. A wide gap between the two suggests overfitting.", diagnosis.metric()),
      Draw(bars)};
}

Card BiasVarianceCard(const v1::Diagnosis& diagnosis) {
  if (!diagnosis.has_bias_variance()) return {};
  const v1::BiasVariance& parts = diagnosis.bias_variance();
  return {
      "Bias and variance",
      fmt::format("The squared error of fits on {}.", Count(parts.samples(), "bootstrap sample")),
      Draw(std::vector<Bar>{
          {"bias and noise", parts.bias_and_noise(), Figure(parts.bias_and_noise()), 0, 4},
          {"variance", parts.variance(), Figure(parts.variance()), 0, 2}})};
}

Html LongestBars(std::vector<Bar> bars) {
  const size_t rest = bars.size() - std::min(bars.size(), kMostBars);
  bars.resize(bars.size() - rest);
  return Draw(bars) + Notes({rest > 0 ? fmt::format("And {} more.", Grouped(rest)) : ""});
}

Html Rules(const v1::ModelVersion& version) {
  if (version.rules().empty()) return {};
  const int shown = std::min<int>(version.rules_size(), kMostRules);
  Html lines;
  for (int i = 0; i < shown; ++i) lines += Html::Of("{}\n", version.rules(i));
  const int rest = version.rules_size() - shown;
  return Html::Of("<pre>{}</pre>", lines) +
         Notes({rest > 0 ? fmt::format("And {}.", Count(rest, "more line")) : ""});
}

}  // namespace

Html FitCards(const v1::ModelVersion& version) {
  const v1::Diagnosis& diagnosis = version.diagnosis();
  const std::string& metric = diagnosis.metric();
  return Cards({ErrorsCard(diagnosis), BiasVarianceCard(diagnosis)}) +
         Cards({TrainingCurveCard(version.training_curve()),
                {"Learning curve", "If the held-out error still falls, more rows will help.",
                 Draw(ErrorPlot(diagnosis.learning_curve(), metric, "held out"))},
                {"Validation curve", "Scored on a validation split of the training rows.",
                 Draw(ErrorPlot(diagnosis.validation_curve(), metric, "validation"))}});
}

Html ColumnCards(const v1::ModelVersion& version) {
  std::vector<Bar> fractions;
  for (const v1::InputColumn* input : InputsByImportance(version)) {
    if (!input->has_importance()) continue;
    fractions.push_back(
        {input->profile().name(), input->importance(), Percent(input->importance())});
  }
  std::vector<Bar> rises;
  for (const v1::ColumnImportance& shuffled : version.diagnosis().permutation_importances()) {
    rises.push_back({shuffled.column(), shuffled.increase(), Figure(shuffled.increase()),
                     shuffled.std_deviation()});
  }
  const auto& ignored = version.spec().ignored_columns();
  return Cards({{"Importance",
                 "Each column's relative feature importance, measured on the training rows.",
                 LongestBars(fractions)},
                {"Permutation importance",
                 fmt::format("The increase in held-out {} when a column is shuffled, ± one "
                             "standard deviation.",
                             version.diagnosis().metric()),
                 LongestBars(rises)}}) +
         Cards({{"How each column is encoded", "",
                 TableOf(InputsTable(version)) +
                     Notes({ignored.empty() ? "" : "Ignored: " + CommaList(ignored)})}});
}

Html ModelCards(const v1::ModelVersion& version) {
  Html cards = Cards({{"Coefficients, " + CoefficientsText(version), "",
                       TableOf(CoefficientsTable(version))}}) +
               Cards({{"Rules", "", Rules(version)}});
  for (const v1::LearnedTable& learned : version.learned()) {
    cards += Cards({{learned.title(), "", TableOf(LearnedTable(learned), kListedLearnedRows)}});
  }
  return cards + Cards({{"Parameters", "", TableOf(ParamsTable(version.params()))},
                        {"This version", "", TableOf(FactsTable(version))}});
}

}  // namespace fitd::fitctl
