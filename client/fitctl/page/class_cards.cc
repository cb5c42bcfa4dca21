#include "client/fitctl/page/class_cards.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "client/fitctl/page/layout.h"
#include "client/fitctl/page/plot.h"
#include "client/fitctl/report/score_tables.h"
#include "client/fitctl/text/unicode.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

// Up to these many classes, the matrix fits half of the page, and all of it.
constexpr int kFewClasses = 5;
constexpr int kMostConfusedClasses = 26;
constexpr size_t kWidestLabel = 18;
constexpr size_t kListedMistakes = 20;

Html ConfusionRow(const v1::ConfusionMatrix& confusion, int actual) {
  constexpr int kShades = 5;
  const auto& counts = confusion.rows(actual).counts();
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  const std::string& label = confusion.labels(actual);
  Html cells =
      Html::Of(R"(<th scope="row" title="{}">{}</th>)", label, Shortened(label, kWidestLabel));
  for (int predicted = 0; predicted < counts.size(); ++predicted) {
    const double fraction = total > 0 ? counts[predicted] / total : 0;
    cells +=
        Html::Of(R"(<td class="s{}{}" title="{} of its row">{}</td>)",
                 std::to_string(static_cast<int>(std::ceil(fraction * kShades))),
                 predicted == actual ? "" : " miss", Percent(fraction), Grouped(counts[predicted]));
  }
  return Html::Of("<tr>{}</tr>\n", cells);
}

Card ConfusionCard(const v1::ConfusionMatrix& confusion) {
  const int classes = std::min(confusion.labels_size(), confusion.rows_size());
  if (classes == 0) return {};
  if (classes > kMostConfusedClasses) {
    return {"Most common misclassifications", "There are too many classes for a confusion matrix.",
            TableOf(MistakesTable(confusion), kListedMistakes)};
  }
  Html labels;
  Html rows;
  size_t widest = 0;
  for (int i = 0; i < classes; ++i) {
    const std::string shown = Shortened(confusion.labels(i), kWidestLabel);
    widest = std::max(widest, Width(shown));
    labels += Html::Of(R"(<th scope="col" class="label" title="{}"><span>{}</span></th>)",
                       confusion.labels(i), shown);
    rows += ConfusionRow(confusion, i);
  }
  const bool dense = classes > kFewClasses;
  const bool upright = dense ? widest > 3 : widest * classes > 45;
  return {"Confusion matrix",
          "Rows by actual and predicted class, shaded by fraction of the actual class.",
          Html::Of(R"(<div class="scroll"><table class="matrix{}{}"><thead>)"
                   R"(<tr><th></th><th colspan="{}">predicted</th></tr>)"
                   R"(<tr><th>actual</th>{}</tr></thead><tbody>{}</tbody></table></div>)",
                   dense ? " dense" : "", upright ? " upright" : "", std::to_string(classes),
                   labels, rows)};
}

// A series of `points` for each class that has any, in a colour that it keeps in every plot.
void AddClasses(const v1::Evaluation& evaluation, Mark mark,
                std::vector<Point> (*points)(const v1::ClassScores&), Plot& plot) {
  int colour = 0;
  for (const v1::ClassScores& scores : evaluation.classes()) {
    if (!scores.has_curve() && !scores.has_calibration()) continue;
    plot.series.push_back({scores.label(), mark, colour++, points(scores)});
  }
}

// Where the predictions lie on a curve of two classes.
void AddPredictions(const Metrics& metrics, const std::string& x, const std::string& y,
                    Plot& plot) {
  if (!metrics.contains(x) || !metrics.contains(y)) return;
  plot.series.push_back({"as predicted", Mark::kRings, 0, {{metrics.at(x), metrics.at(y)}}});
}

Axis Fractions(const std::string& title) { return {.title = title, .includes = {0, 1}}; }

Series Diagonal(const std::string& name) { return {name, Mark::kGuide, 0, {{0, 0}, {1, 1}}}; }

std::vector<Point> Zip(const google::protobuf::RepeatedField<double>& x,
                       const google::protobuf::RepeatedField<double>& y) {
  std::vector<Point> points;
  for (int i = 0; i < std::min(x.size(), y.size()); ++i) points.push_back({x[i], y[i]});
  return points;
}

std::vector<Point> RocPoints(const v1::ClassScores& scores) {
  std::vector<Point> points = Zip(scores.curve().false_positive_rate(), scores.curve().recall());
  if (!points.empty()) points.insert(points.begin(), {0, 0});
  return points;
}

// Steps, whose area is the average precision. Straight lines between the points would misstate it.
std::vector<Point> PrecisionSteps(const v1::ClassScores& scores) {
  std::vector<Point> steps;
  for (const Point& point : Zip(scores.curve().recall(), scores.curve().precision())) {
    steps.push_back({steps.empty() ? 0 : steps.back().x, point.y});
    steps.push_back(point);
  }
  return steps;
}

std::vector<Point> CalibrationPoints(const v1::ClassScores& scores) {
  const v1::CalibrationCurve& curve = scores.calibration();
  std::vector<Point> points = Zip(curve.predicted(), curve.actual());
  points.resize(std::min<size_t>(points.size(), curve.rows_size()));
  const double all = std::accumulate(curve.rows().begin(), curve.rows().end(), 1.0);
  for (int i = 0; i < std::ssize(points); ++i) {
    points[i].note = fmt::format("{}: {} of {}", scores.label(), Percent(points[i].y),
                                 Count(curve.rows(i), "row"));
    points[i].size = 0.6 + 1.6 * std::sqrt(curve.rows(i) / all);
  }
  return points;
}

const v1::ClassScores* PositiveClass(const v1::Evaluation& evaluation) {
  for (const v1::ClassScores& scores : evaluation.classes()) {
    if (scores.label() == evaluation.positive_label()) return &scores;
  }
  return nullptr;
}

Card RocCard(const v1::Evaluation& evaluation) {
  Plot plot{Fractions("false positive rate"), Fractions("recall"), {Diagonal("chance")}};
  AddClasses(evaluation, Mark::kLine, RocPoints, plot);
  AddPredictions(evaluation.metrics(), "false_positive_rate", "recall", plot);
  return {"ROC curve", "Nearer the top left is better.", Draw(plot)};
}

Card PrecisionCard(const v1::Evaluation& evaluation) {
  Plot plot{Fractions("recall"), Fractions("precision")};
  if (const v1::ClassScores* positive = PositiveClass(evaluation)) {
    const double fraction = positive->rows() / static_cast<double>(evaluation.rows());
    plot.series.push_back({"chance", Mark::kLevel, 0, {{0, fraction}}});
  }
  AddClasses(evaluation, Mark::kLine, PrecisionSteps, plot);
  AddPredictions(evaluation.metrics(), "recall", "precision", plot);
  return {"Precision and recall", "Nearer the top right is better.", Draw(plot)};
}

Card CalibrationCard(const v1::Evaluation& evaluation) {
  Plot plot{
      Fractions("predicted probability"), Fractions("observed frequency"), {Diagonal("ideal")}};
  // Among several classes, lines through bins of a few rows each would be a tangle.
  AddClasses(evaluation, evaluation.classes_size() > 2 ? Mark::kDots : Mark::kLineAndDots,
             CalibrationPoints, plot);
  return {"Calibration", "A larger dot stands for more rows.", Draw(plot)};
}

Card ThresholdCard(const v1::Evaluation& evaluation) {
  const v1::ClassScores* positive = PositiveClass(evaluation);
  if (positive == nullptr || positive->curve().thresholds_size() < 2) return {};
  const v1::ThresholdCurve& curve = positive->curve();
  Plot plot{{"threshold"},
            Fractions("fraction"),
            {{"precision", Mark::kLine, 2, Zip(curve.thresholds(), curve.precision())},
             {"recall", Mark::kLine, 1, Zip(curve.thresholds(), curve.recall())}}};
  if (evaluation.has_threshold()) {
    const double used = evaluation.threshold();
    plot.series.push_back({"in use", Mark::kGuide, 0, {{used, 0}, {used, 1}}});
  }
  return {"Choosing a threshold",
          fmt::format("If \"{}\" were predicted at or above each threshold.", positive->label()),
          Draw(plot)};
}

}  // namespace

Html ClassCards(const v1::Evaluation& evaluation) {
  const Card confusion = ConfusionCard(evaluation.confusion());
  const Card classes = {"Per-class metrics", "Each class is scored against the rest.",
                        TableOf(ClassesTable(evaluation))};
  const Html curves = Cards({RocCard(evaluation), PrecisionCard(evaluation),
                             CalibrationCard(evaluation), ThresholdCard(evaluation)});
  return evaluation.classes_size() <= kFewClasses ? Cards({confusion, classes}) + curves
                                                  : Cards({confusion}) + curves + Cards({classes});
}

}  // namespace fitd::fitctl
