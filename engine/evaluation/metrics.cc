#include "engine/evaluation/metrics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/evaluation/decision.h"
#include "engine/evaluation/ranking.h"

namespace fitd {
namespace {

std::optional<double> Ratio(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

// Several targets count alike.
void MeasureNumbers(const Outcome& outcome, const Truth& truth, const Answers& answers,
                    v1::Evaluation& out) {
  const long double rows = truth.rows();
  const long double targets = truth.targets.size();
  long double mse = 0;
  long double rmse = 0;
  long double mae = 0;
  std::optional<double> r2 = 0;
  for (size_t k = 0; k < truth.targets.size(); ++k) {
    const std::vector<double>& actual = truth.targets[k];
    const long double mean = std::accumulate(actual.begin(), actual.end(), 0.0L) / rows;
    long double residual = 0;
    long double total = 0;
    long double absolute = 0;
    for (size_t row = 0; row < actual.size(); ++row) {
      const long double error = static_cast<long double>(answers[row][k]) - actual[row];
      residual += error * error;
      total += (actual[row] - mean) * (actual[row] - mean);
      absolute += std::abs(error);
    }
    mae += absolute / rows / targets;
    mse += residual / rows / targets;
    rmse += std::sqrt(residual / rows) / targets;
    if (std::adjacent_find(actual.begin(), actual.end(), std::not_equal_to()) == actual.end()) {
      r2.reset();
    }
    if (r2) *r2 += static_cast<double>((1 - residual / total) / targets);
  }
  PutMetric(out, "mse", static_cast<double>(mse));
  PutMetric(out, "rmse", static_cast<double>(rmse));
  PutMetric(out, "mae", static_cast<double>(mae));
  PutMetric(out, "r2", r2, "the target has the same value in every row");
  if (outcome.loss.kind == RowLoss::kPinball) {
    PutMetric(out, "pinball_loss",
              Mean::Of(RowLosses(RowLoss::kPinball, outcome, truth, answers)).value);
  }
}

// One class against the rest.
struct ClassTally {
  double actual = 0;
  double predicted = 0;
  double correct = 0;
  RankingScores ranking;

  std::optional<double> precision() const { return Ratio(correct, predicted); }
  std::optional<double> recall() const { return Ratio(correct, actual); }
  std::optional<double> f1() const { return Ratio(2 * correct, actual + predicted); }
};

std::vector<ClassTally> TallyClasses(const Outcome& outcome, const Truth& truth,
                                     const Answers& answers, bool ranks,
                                     v1::ConfusionMatrix& confusion) {
  const size_t classes = outcome.labels.size() + truth.unknown_labels.size();
  for (const auto* labels : {&outcome.labels, &truth.unknown_labels}) {
    for (const std::string& label : *labels) {
      confusion.add_labels(label);
      confusion.add_rows()->mutable_counts()->Resize(static_cast<int>(classes), 0);
    }
  }
  std::vector<ClassTally> tallies(classes);
  for (size_t row = 0; row < truth.rows(); ++row) {
    const int32_t actual = truth.classes[row];
    const int32_t predicted = outcome.Decide(answers[row]);
    ++(*confusion.mutable_rows(actual)->mutable_counts())[predicted];
    ++tallies[actual].actual;
    ++tallies[predicted].predicted;
    tallies[actual].correct += actual == predicted;
  }
  ParallelFor(ranks ? outcome.labels.size() : 0, [&](size_t k) {
    tallies[k].ranking = ScoreRanking(RankedScores::Of(truth, answers, k));
  });
  return tallies;
}

void MeasureProbabilities(const Outcome& outcome, const Truth& truth, const Answers& answers,
                          v1::Evaluation& out) {
  double doubt = 0;
  for (size_t row = 0; row < truth.rows(); ++row) doubt += 1 - std::ranges::max(answers[row]);
  PutMetric(out, "log_loss", Mean::Of(RowLosses(RowLoss::kLog, outcome, truth, answers)).value);
  PutMetric(out, "brier", Mean::Of(RowLosses(RowLoss::kSquared, outcome, truth, answers)).value);
  PutMetric(out, "bayes_error", doubt / static_cast<double>(truth.rows()));
}

// The mean over the classes for which `score` gives a value.
template <typename Score>
std::optional<double> MeanOver(std::span<const ClassTally> tallies, Score score) {
  double sum = 0;
  double count = 0;
  for (const ClassTally& tally : tallies) {
    if (const std::optional<double> value = std::invoke(score, tally)) {
      sum += *value;
      ++count;
    }
  }
  return Ratio(sum, count);
}

constexpr std::string_view kOneClass = "all rows are of one class";

void MeasureTwoClasses(const Outcome& outcome, std::span<const ClassTally> tallies,
                       const v1::DecisionOptions& decision, v1::Evaluation& out) {
  const ClassTally& positive = tallies[outcome.positive];
  const ClassTally& negative = tallies[1 - outcome.positive];
  const std::string label = Quote(outcome.labels[outcome.positive]);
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
  out.set_positive_label(outcome.labels[outcome.positive]);
  if (outcome.threshold) out.set_threshold(*outcome.threshold);
}

// Macro averages are over the classes that occur or are predicted, and count 0/0 as 0 there.
void MeasureManyClasses(std::span<const ClassTally> tallies, double accuracy, v1::Evaluation& out) {
  const auto macro = [&](auto score) {
    return MeanOver(tallies, [&](const ClassTally& tally) {
      return tally.f1() ? std::optional(std::invoke(score, tally).value_or(0)) : std::nullopt;
    });
  };
  PutMetric(out, "precision_macro", macro(&ClassTally::precision));
  PutMetric(out, "recall_macro", macro(&ClassTally::recall));
  PutMetric(out, "f1_macro", macro(&ClassTally::f1));
  // Each mistake is one false positive and one false negative, so these three are the accuracy.
  for (const char* name : {"precision_micro", "recall_micro", "f1_micro"})
    PutMetric(out, name, accuracy);
  PutMetric(out, "roc_auc",
            MeanOver(tallies, [](const auto& tally) { return tally.ranking.roc_auc; }), kOneClass);
  PutMetric(out, "pr_auc",
            MeanOver(tallies, [](const auto& tally) { return tally.ranking.average_precision; }));
}

void MeasureClasses(const Outcome& outcome, const Truth& truth, const Answers& answers,
                    const v1::DecisionOptions& decision, bool ranks, v1::Evaluation& out) {
  const std::vector<ClassTally> tallies =
      TallyClasses(outcome, truth, answers, ranks, *out.mutable_confusion());
  double correct = 0;
  for (size_t k = 0; k < tallies.size(); ++k) {
    const ClassTally& tally = tallies[k];
    correct += tally.correct;
    v1::ClassScores& scores = *out.add_classes();
    scores.set_label(out.confusion().labels(static_cast<int>(k)));
    scores.set_rows(static_cast<uint32_t>(tally.actual));
    for (const auto& [name, value] : {std::pair("precision", tally.precision()),
                                      {"recall", tally.recall()},
                                      {"f1", tally.f1()},
                                      {"roc_auc", tally.ranking.roc_auc},
                                      {"pr_auc", tally.ranking.average_precision}}) {
      if (value) (*scores.mutable_metrics())[name] = *value;
    }
  }
  const double accuracy = correct / static_cast<double>(truth.rows());
  PutMetric(out, "accuracy", accuracy);
  PutMetric(out, "balanced_accuracy", MeanOver(tallies, &ClassTally::recall));
  MeasureProbabilities(outcome, truth, answers, out);
  if (outcome.labels.size() == 2) {
    MeasureTwoClasses(outcome, tallies, decision, out);
  } else {
    MeasureManyClasses(tallies, accuracy, out);
  }
}

// Without `ranks` it spares the sorting that the areas under curves need.
v1::Evaluation MeasureAnswers(const Outcome& outcome, const Truth& truth, const Answers& answers,
                              const v1::DecisionOptions& decision, bool ranks) {
  v1::Evaluation out;
  out.set_rows(truth.rows());
  if (outcome.classifies()) {
    MeasureClasses(WithThreshold(outcome, decision), truth, answers, decision, ranks, out);
  } else {
    MeasureNumbers(outcome, truth, answers, out);
  }
  return out;
}

}  // namespace

void PutMetric(v1::Evaluation& out, const std::string& name, std::optional<double> value,
               std::string_view why_undefined) {
  if (value && std::isfinite(*value)) {
    (*out.mutable_metrics())[name] = *value;
  } else {
    (*out.mutable_undefined_metrics())[name] = value ? "it is too large to hold" : why_undefined;
  }
}

std::string StatisticOf(const Outcome& outcome) {
  if (!outcome.loss.predicts_quantile()) return "mean";
  return outcome.loss.quantile == 0.5 ? "median"
                                      : fmt::format("{} quantile", outcome.loss.quantile);
}

v1::Evaluation Measure(const Outcome& outcome, const Truth& truth, std::span<const double> scores,
                       std::span<const double> baseline, const v1::DecisionOptions& decision) {
  v1::Evaluation evaluation = MeasureAnswers(outcome, truth, Answers::Of(scores, outcome.outputs()),
                                             decision, /*ranks=*/true);
  if (outcome.classifies() && !outcome.has_probabilities) {
    for (const char* name : {"log_loss", "brier", "bayes_error"}) {
      evaluation.mutable_metrics()->erase(name);
      (*evaluation.mutable_undefined_metrics())[name] = "the model gives no probabilities";
    }
  }
  evaluation.set_baseline_meaning(
      outcome.classifies()
          ? "The baseline always answers the training rows' class shares."
          : fmt::format("The baseline always answers the training {}.", StatisticOf(outcome)));
  *evaluation.mutable_baseline() =
      MeasureAnswers(outcome, truth, Answers::Constant(baseline), decision, /*ranks=*/true)
          .metrics();
  return evaluation;
}

std::optional<double> MeasureOne(const std::string& metric, const Outcome& outcome,
                                 const Truth& truth, const Answers& answers,
                                 const v1::DecisionOptions& decision) {
  if (metric == "log_loss" || metric == "mse" || (metric == "rmse" && outcome.outputs() == 1)) {
    const std::vector<double> losses = RowLosses(
        metric == "log_loss" ? RowLoss::kLog : RowLoss::kSquared, outcome, truth, answers);
    const double mean =
        std::reduce(losses.begin(), losses.end()) / static_cast<double>(losses.size());
    if (std::isfinite(mean)) return metric == "rmse" ? std::sqrt(mean) : mean;
  }
  const v1::Evaluation all =
      MeasureAnswers(outcome, truth, answers, decision, metric.ends_with("_auc"));
  const auto found = all.metrics().find(metric);
  return found == all.metrics().end() ? std::nullopt : std::optional(found->second);
}

}  // namespace fitd
