#include "engine/evaluation/metrics/classification_metrics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/evaluation/metrics/decision.h"
#include "engine/evaluation/metrics/ranking.h"
#include "engine/evaluation/metrics/reporting.h"

namespace fitd {
namespace {

// One class against the rest.
struct ClassCounts {
  double actual = 0;
  double predicted = 0;
  double correct = 0;
  RankingScores ranking;

  std::optional<double> precision() const { return Ratio(correct, predicted); }
  std::optional<double> recall() const { return Ratio(correct, actual); }
  std::optional<double> f1() const { return Ratio(2 * correct, actual + predicted); }
};

std::vector<ClassCounts> CountClasses(const OutputSpec& output_spec, const Labels& ground_truth,
                                      const Predictions& predictions, bool ranks,
                                      v1::ConfusionMatrix& confusion) {
  const size_t classes = output_spec.labels.size() + ground_truth.unknown_labels.size();
  for (const auto* labels : {&output_spec.labels, &ground_truth.unknown_labels}) {
    for (const std::string& label : *labels) {
      confusion.add_labels(label);
      confusion.add_rows()->mutable_counts()->Resize(static_cast<int>(classes), 0);
    }
  }
  std::vector<ClassCounts> class_counts(classes);
  for (size_t row = 0; row < ground_truth.rows(); ++row) {
    const int32_t actual = ground_truth.classes[row];
    const int32_t predicted = output_spec.Decide(predictions[row]);
    ++(*confusion.mutable_rows(actual)->mutable_counts())[predicted];
    ++class_counts[actual].actual;
    ++class_counts[predicted].predicted;
    class_counts[actual].correct += actual == predicted;
  }
  ParallelFor(ranks ? output_spec.labels.size() : 0, [&](size_t k) {
    class_counts[k].ranking = ScoreRanking(RankedScores::Of(ground_truth, predictions, k));
  });
  return class_counts;
}

// The mean distance between probability and frequency in ten equal ranges of probability (Naeini
// and others, 2015): that of the positive class, or of more classes that of the most probable.
double CalibrationError(const OutputSpec& output_spec, const Labels& ground_truth,
                        const Predictions& predictions) {
  std::array<double, 10> excess{};
  for (size_t row = 0; row < ground_truth.rows(); ++row) {
    const std::span<const double> own = predictions[row];
    const ptrdiff_t label = output_spec.positive >= 0 ? output_spec.positive
                                                      : std::ranges::max_element(own) - own.begin();
    excess[static_cast<size_t>(std::clamp(10 * own[label], 0.0, 9.0))] +=
        own[label] - (ground_truth.classes[row] == label ? 1 : 0);
  }
  double sum = 0;
  for (const double own : excess) sum += std::abs(own);
  return sum / static_cast<double>(ground_truth.rows());
}

// The correlation of predicted and actual classes (Gorodkin, 2004); 0 if either never varies.
double MatthewsCorrelation(std::span<const ClassCounts> class_counts, double rows) {
  double covariance = 0;
  double predicted = 0;
  double actual = 0;
  for (const ClassCounts& counts : class_counts) {
    covariance += counts.correct * rows - counts.predicted * counts.actual;
    predicted += counts.predicted * (rows - counts.predicted);
    actual += counts.actual * (rows - counts.actual);
  }
  return Ratio(covariance, std::sqrt(predicted * actual)).value_or(0);
}

std::set<double> TopPercentages(const v1::DecisionOptions& decision) {
  return {1, 5, 10, decision.has_top_percent() ? decision.top_percent() : 10};
}

void MeasureTop(const RankedScores& scores, const v1::DecisionOptions& decision,
                v1::Evaluation& out) {
  const SpillVector<Cut> cuts = CutsOf(scores);
  for (const double percent : TopPercentages(decision)) {
    const double precision = PrecisionAtTop(cuts, percent / 100);
    PutMetric(out, fmt::format("precision_top_{}", percent), precision);
    PutMetric(out, fmt::format("lift_top_{}", percent), Ratio(precision, PrecisionAtTop(cuts, 1)),
              "no row is positive");
  }
}

void MeasureProbabilities(const OutputSpec& output_spec, const Labels& ground_truth,
                          const Predictions& predictions, v1::Evaluation& out) {
  double doubt = 0;
  for (size_t row = 0; row < ground_truth.rows(); ++row)
    doubt += 1 - std::ranges::max(predictions[row]);
  PutMetric(out, "log_loss",
            Mean::Of(RowLosses(RowLoss::kLog, output_spec, ground_truth, predictions)).value);
  PutMetric(out, "brier",
            Mean::Of(RowLosses(RowLoss::kSquared, output_spec, ground_truth, predictions)).value);
  PutMetric(out, "calibration_error", CalibrationError(output_spec, ground_truth, predictions));
  PutMetric(out, "bayes_error", doubt / static_cast<double>(ground_truth.rows()));
}

// The mean over the classes for which `score` gives a value.
template <typename Score>
std::optional<double> MeanOver(std::span<const ClassCounts> class_counts, Score score) {
  double sum = 0;
  double count = 0;
  for (const ClassCounts& counts : class_counts) {
    if (const std::optional<double> value = std::invoke(score, counts)) {
      sum += *value;
      ++count;
    }
  }
  return Ratio(sum, count);
}

constexpr std::string_view kOneClass = "all rows are of one class";

void MeasureTwoClasses(const OutputSpec& output_spec, std::span<const ClassCounts> class_counts,
                       const v1::DecisionOptions& decision, v1::Evaluation& out) {
  const ClassCounts& positive = class_counts[output_spec.positive];
  const ClassCounts& negative = class_counts[1 - output_spec.positive];
  const std::string label = Quote(output_spec.labels[output_spec.positive]);
  // A row of a class that the model lacks is no positive, and is wrong whatever its prediction.
  const double others = out.rows() - positive.actual;
  const double false_positives = others - negative.correct;
  const double false_negatives = positive.actual - positive.correct;
  PutMetric(out, "precision", positive.precision(), "no row was predicted as " + label);
  PutMetric(out, "recall", positive.recall(), "no row is " + label);
  PutMetric(out, "f1", positive.f1(), "no row is, or was predicted as, " + label);
  PutMetric(out, "specificity", Ratio(negative.correct, others), "every row is " + label);
  PutMetric(out, "false_positive_rate", Ratio(false_positives, others), "every row is " + label);
  PutMetric(out, "roc_auc", positive.ranking.roc_auc, kOneClass);
  PutMetric(out, "pr_auc", positive.ranking.average_precision, "no row is " + label);
  if (const std::optional<Costs> costs = Costs::Of(decision)) {
    const double correct = positive.correct + negative.correct;
    const double cost =
        false_positives * costs->false_positive + false_negatives * costs->false_negative;
    PutMetric(out, "cost_sensitive_accuracy", Ratio(correct, correct + cost),
              "no row is right, and no mistake has a cost");
  }
  out.set_positive_label(output_spec.labels[output_spec.positive]);
  if (output_spec.threshold) out.set_threshold(*output_spec.threshold);
}

// Macro averages are over the classes that occur or are predicted, and count 0/0 as 0 there.
void MeasureManyClasses(std::span<const ClassCounts> class_counts, double accuracy,
                        v1::Evaluation& out) {
  const auto macro = [&](auto score) {
    return MeanOver(class_counts, [&](const ClassCounts& counts) {
      return counts.f1() ? std::optional(std::invoke(score, counts).value_or(0)) : std::nullopt;
    });
  };
  PutMetric(out, "precision_macro", macro(&ClassCounts::precision));
  PutMetric(out, "recall_macro", macro(&ClassCounts::recall));
  PutMetric(out, "f1_macro", macro(&ClassCounts::f1));
  // Each mistake is one false positive and one false negative, so these three are the accuracy.
  for (const char* name : {"precision_micro", "recall_micro", "f1_micro"})
    PutMetric(out, name, accuracy);
  PutMetric(out, "roc_auc",
            MeanOver(class_counts, [](const auto& counts) { return counts.ranking.roc_auc; }),
            kOneClass);
  PutMetric(out, "pr_auc", MeanOver(class_counts, [](const auto& counts) {
              return counts.ranking.average_precision;
            }));
}

}  // namespace

void MeasureClasses(const OutputSpec& output_spec, const Labels& ground_truth,
                    const Predictions& predictions, const v1::DecisionOptions& decision, bool ranks,
                    v1::Evaluation& out) {
  const std::vector<ClassCounts> class_counts =
      CountClasses(output_spec, ground_truth, predictions, ranks, *out.mutable_confusion());
  double correct = 0;
  for (size_t k = 0; k < class_counts.size(); ++k) {
    const ClassCounts& counts = class_counts[k];
    correct += counts.correct;
    v1::ClassScores& scores = *out.add_classes();
    scores.set_label(out.confusion().labels(static_cast<int>(k)));
    scores.set_rows(static_cast<uint32_t>(counts.actual));
    for (const auto& [name, value] : {std::pair("precision", counts.precision()),
                                      {"recall", counts.recall()},
                                      {"f1", counts.f1()},
                                      {"roc_auc", counts.ranking.roc_auc},
                                      {"pr_auc", counts.ranking.average_precision}}) {
      if (value) (*scores.mutable_metrics())[name] = *value;
    }
  }
  const double accuracy = correct / static_cast<double>(ground_truth.rows());
  PutMetric(out, "accuracy", accuracy);
  PutMetric(out, "balanced_accuracy", MeanOver(class_counts, &ClassCounts::recall));
  PutMetric(out, "mcc", MatthewsCorrelation(class_counts, out.rows()));
  MeasureProbabilities(output_spec, ground_truth, predictions, out);
  if (output_spec.labels.size() == 2) {
    MeasureTwoClasses(output_spec, class_counts, decision, out);
    if (ranks)
      MeasureTop(RankedScores::Of(ground_truth, predictions, output_spec.positive), decision, out);
  } else {
    MeasureManyClasses(class_counts, accuracy, out);
  }
}

std::vector<std::string> TopMetrics(const v1::DecisionOptions& decision) {
  std::vector<std::string> names;
  for (const double percent : TopPercentages(decision)) {
    for (const char* metric : {"precision", "lift"})
      names.push_back(fmt::format("{}_top_{}", metric, percent));
  }
  return names;
}

}  // namespace fitd
