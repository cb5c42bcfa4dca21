#include "engine/evaluation/metrics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/evaluation/ranking.h"
#include "engine/pipeline/predict.h"

namespace fitd {
namespace {

// A model's scores, or with a stride of 0 the baseline's one answer for every row.
struct Answers {
  const double* values;
  size_t outputs;
  size_t stride;

  std::span<const double> operator[](size_t row) const { return {values + row * stride, outputs}; }
};

std::optional<double> Ratio(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

void Put(v1::Evaluation& out, const std::string& name, std::optional<double> value,
         std::string_view why_undefined = "") {
  if (value && std::isfinite(*value)) {
    (*out.mutable_metrics())[name] = *value;
  } else {
    (*out.mutable_undefined_metrics())[name] = value ? "it is too large to hold" : why_undefined;
  }
}

// Several targets count alike.
void MeasureNumbers(const Truth& truth, const Answers& answers, v1::Evaluation& out) {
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
    for (size_t row = 0; row < actual.size(); ++row) {
      const long double error = static_cast<long double>(answers[row][k]) - actual[row];
      residual += error * error;
      total += (actual[row] - mean) * (actual[row] - mean);
      mae += std::abs(error) / rows / targets;
    }
    mse += residual / rows / targets;
    rmse += std::sqrt(residual / rows) / targets;
    if (std::adjacent_find(actual.begin(), actual.end(), std::not_equal_to()) == actual.end()) {
      r2.reset();
    }
    if (r2) *r2 += static_cast<double>((1 - residual / total) / targets);
  }
  Put(out, "mse", static_cast<double>(mse));
  Put(out, "rmse", static_cast<double>(rmse));
  Put(out, "mae", static_cast<double>(mae));
  Put(out, "r2", r2, "the target has the same value in every row");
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
                                     const Answers& answers, const v1::DecisionOptions& decision,
                                     v1::ConfusionMatrix& confusion) {
  const size_t classes = outcome.labels.size();
  for (const std::string& label : outcome.labels) {
    confusion.add_labels(label);
    confusion.add_rows()->mutable_counts()->Resize(static_cast<int>(classes), 0);
  }
  std::vector<ClassTally> tallies(classes);
  for (size_t row = 0; row < truth.rows(); ++row) {
    const int32_t actual = truth.classes[row];
    int32_t predicted = MostProbable(answers[row]);
    if (decision.has_threshold()) {
      const bool positive = answers[row][outcome.positive] >= decision.threshold();
      predicted = positive ? outcome.positive : 1 - outcome.positive;
    }
    ++(*confusion.mutable_rows(actual)->mutable_counts())[predicted];
    ++tallies[actual].actual;
    ++tallies[predicted].predicted;
    tallies[actual].correct += actual == predicted;
  }
  ParallelFor(classes, [&](size_t k) {
    std::vector<double> positives;
    std::vector<double> negatives;
    for (size_t row = 0; row < truth.rows(); ++row) {
      (static_cast<size_t>(truth.classes[row]) == k ? positives : negatives)
          .push_back(answers[row][k]);
    }
    tallies[k].ranking = ScoreRanking(std::move(positives), std::move(negatives));
  });
  return tallies;
}

void MeasureProbabilities(const Truth& truth, const Answers& answers, v1::Evaluation& out) {
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  double log_loss = 0;
  double brier = 0;
  double doubt = 0;
  for (size_t row = 0; row < truth.rows(); ++row) {
    const std::span<const double> chances = answers[row];
    const auto actual = static_cast<size_t>(truth.classes[row]);
    log_loss -= std::log(std::clamp(chances[actual], kLeast, 1 - kLeast));
    for (size_t k = 0; k < chances.size(); ++k) brier += std::pow(chances[k] - (k == actual), 2);
    doubt += 1 - chances[MostProbable(chances)];
  }
  const auto rows = static_cast<double>(truth.rows());
  Put(out, "log_loss", log_loss / rows);
  // With two classes, both terms are the same error, which by convention counts once.
  Put(out, "brier", brier / rows / (answers.outputs == 2 ? 2 : 1));
  Put(out, "bayes_error", doubt / rows);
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
  const double false_positives = positive.predicted - positive.correct;
  const double false_negatives = positive.actual - positive.correct;
  Put(out, "precision", positive.precision(), "no row was predicted as " + label);
  Put(out, "recall", positive.recall(), "no row is " + label);
  Put(out, "f1", positive.f1(), "no row is, or was predicted as, " + label);
  Put(out, "specificity", negative.recall(), "every row is " + label);
  Put(out, "false_positive_rate", Ratio(false_positives, negative.actual), "every row is " + label);
  Put(out, "roc_auc", positive.ranking.roc_auc, kOneClass);
  Put(out, "pr_auc", positive.ranking.average_precision, "no row is " + label);
  if (decision.has_false_positive_cost() || decision.has_false_negative_cost()) {
    const double correct = positive.correct + negative.correct;
    const double cost =
        false_positives *
            (decision.has_false_positive_cost() ? decision.false_positive_cost() : 1) +
        false_negatives * (decision.has_false_negative_cost() ? decision.false_negative_cost() : 1);
    Put(out, "cost_sensitive_accuracy", Ratio(correct, correct + cost),
        "no row is right, and no mistake has a cost");
  }
  out.set_positive_label(outcome.labels[outcome.positive]);
  if (decision.has_threshold()) out.set_threshold(decision.threshold());
}

// Macro averages are over the classes that occur or are predicted, and count 0/0 as 0 there.
void MeasureManyClasses(std::span<const ClassTally> tallies, double accuracy, v1::Evaluation& out) {
  const auto macro = [&](auto score) {
    return MeanOver(tallies, [&](const ClassTally& tally) {
      return tally.f1() ? std::optional(std::invoke(score, tally).value_or(0)) : std::nullopt;
    });
  };
  Put(out, "precision_macro", macro(&ClassTally::precision));
  Put(out, "recall_macro", macro(&ClassTally::recall));
  Put(out, "f1_macro", macro(&ClassTally::f1));
  // Each mistake is one false positive and one false negative, so these three are the accuracy.
  for (const char* name : {"precision_micro", "recall_micro", "f1_micro"}) Put(out, name, accuracy);
  Put(out, "roc_auc", MeanOver(tallies, [](const auto& tally) { return tally.ranking.roc_auc; }),
      kOneClass);
  Put(out, "pr_auc",
      MeanOver(tallies, [](const auto& tally) { return tally.ranking.average_precision; }));
}

void MeasureClasses(const Outcome& outcome, const Truth& truth, const Answers& answers,
                    const v1::DecisionOptions& decision, v1::Evaluation& out) {
  const std::vector<ClassTally> tallies =
      TallyClasses(outcome, truth, answers, decision, *out.mutable_confusion());
  double correct = 0;
  for (size_t k = 0; k < tallies.size(); ++k) {
    const ClassTally& tally = tallies[k];
    correct += tally.correct;
    v1::ClassScores& scores = *out.add_classes();
    scores.set_label(outcome.labels[k]);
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
  Put(out, "accuracy", accuracy);
  Put(out, "balanced_accuracy", MeanOver(tallies, &ClassTally::recall));
  MeasureProbabilities(truth, answers, out);
  if (tallies.size() == 2) {
    MeasureTwoClasses(outcome, tallies, decision, out);
  } else {
    MeasureManyClasses(tallies, accuracy, out);
  }
}

}  // namespace

absl::Status CheckDecision(const Outcome& outcome, const v1::DecisionOptions& decision) {
  const bool given = decision.has_threshold() || decision.has_false_positive_cost() ||
                     decision.has_false_negative_cost();
  if (given && outcome.labels.size() != 2) {
    return Error(reason::kInvalidRequest,
                 "a threshold and costs are for two classes, but the model predicts {}",
                 outcome.classifies() ? QuoteAll(outcome.labels) : "numbers");
  }
  if (decision.has_threshold() && !outcome.has_probabilities) {
    return Error(reason::kInvalidRequest, "a threshold is a probability, and {}", kNoProbabilities);
  }
  if (!(decision.threshold() >= 0 && decision.threshold() <= 1)) {
    return Error(reason::kInvalidRequest, "the threshold must be from 0 to 1, not {}",
                 decision.threshold());
  }
  for (const double cost : {decision.false_positive_cost(), decision.false_negative_cost()}) {
    if (!(cost >= 0) || std::isinf(cost)) {
      return Error(reason::kInvalidRequest, "a cost must be finite and 0 or more, not {}", cost);
    }
  }
  return absl::OkStatus();
}

v1::Evaluation Measure(const Outcome& outcome, const Truth& truth, std::span<const double> scores,
                       std::span<const double> baseline, const v1::DecisionOptions& decision) {
  const auto measure = [&](const Answers& answers) {
    v1::Evaluation out;
    out.set_rows(truth.rows());
    if (outcome.classifies()) {
      MeasureClasses(outcome, truth, answers, decision, out);
    } else {
      MeasureNumbers(truth, answers, out);
    }
    return out;
  };
  const size_t outputs = outcome.outputs();
  v1::Evaluation evaluation = measure({scores.data(), outputs, outputs});
  if (outcome.classifies() && !outcome.has_probabilities) {
    for (const char* name : {"log_loss", "brier", "bayes_error"}) {
      evaluation.mutable_metrics()->erase(name);
      (*evaluation.mutable_undefined_metrics())[name] = "the model gives no probabilities";
    }
  }
  *evaluation.mutable_baseline() = measure({baseline.data(), outputs, 0}).metrics();
  return evaluation;
}

}  // namespace fitd
