#include "engine/evaluation/metrics/confidence_intervals.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/evaluation/metrics/ranking.h"

namespace fitd {
namespace {

// Each range below takes z, which is this for independent rows. Copies count for fewer rows, and z
// grows with the root of their design effect.
constexpr double kNormalZ = 1.959963984540054;

struct Range {
  double low = NAN;
  double high = NAN;

  template <typename Rising>
  Range Through(Rising function) const {
    return {function(low), function(high)};
  }
};

// Wilson's (1927) interval for a proportion, which stays honest near 0 and 1.
Range FractionRange(double z, double hits, double count) {
  const double center = (hits + z * z / 2) / (count + z * z);
  const double half = z * std::sqrt(hits * (count - hits) / count + z * z / 4) / (count + z * z);
  return {hits == 0 ? 0 : center - half, hits == count ? 1 : center + half};
}

// Losses are positive and skewed, so the logarithm of their mean is nearer to normal than the mean.
Range LogRange(double z, double value, double relative_error) {
  return {value * std::exp(-z * relative_error), value * std::exp(z * relative_error)};
}

Range MeanRange(double z, std::span<const double> losses) {
  const Mean mean = Mean::Of(losses);
  return LogRange(z, mean.value, mean.std_error() / mean.value);
}

// 1 - r2 is the ratio of two means, whose logarithm varies as each row's difference of relative
// losses.
Range ExplainedRange(double z, std::span<const double> actual,
                     std::span<const double> squared_errors) {
  const Mean target = Mean::Of(actual);
  const double variance =
      target.spread * target.spread * (1 - 1 / static_cast<double>(target.count));
  const double error = Mean::Of(squared_errors).value;
  SpillVector<double> influences(actual.size());
  for (size_t row = 0; row < actual.size(); ++row) {
    influences[row] =
        squared_errors[row] / error - std::pow(actual[row] - target.value, 2) / variance;
  }
  const Range left = LogRange(z, error / variance, Mean::Of(influences).std_error());
  return {1 - left.high, 1 - left.low};
}

// Normal in the log-odds, which keeps it between 0 and 1.
Range OddsRange(double z, double fraction, double std_error) {
  if (std_error == 0) return {};
  return LogRange(z, fraction / (1 - fraction), std_error / (fraction * (1 - fraction)))
      .Through([](double odds) { return odds / (1 + odds); });
}

// Several classes' areas come from the same rows. The mean of their errors bounds their mean's
// error, however they are related.
Range AreaRange(double z, const OutputSpec& output_spec, const Labels& ground_truth,
                const Predictions& predictions) {
  std::vector<RankingScores> rankings(output_spec.positive < 0 ? output_spec.outputs() : 1);
  ParallelFor(rankings.size(), [&](size_t k) {
    rankings[k] = ScoreRanking(RankedScores::Of(
        ground_truth, predictions, output_spec.positive < 0 ? k : output_spec.positive));
  });
  std::vector<double> areas;
  std::vector<double> errors;
  for (const RankingScores& ranking : rankings) {
    if (!ranking.roc_auc) continue;
    areas.push_back(*ranking.roc_auc);
    errors.push_back(std::sqrt(ranking.roc_auc_variance.value_or(NAN)));
  }
  return OddsRange(z, Mean::Of(areas).value, Mean::Of(errors).value);
}

// The classes' recalls are independent, so the distances to their own intervals' ends add in
// squares (Newcombe, 1998).
Range BalancedRange(double z, const v1::Evaluation& out) {
  double sum = 0;
  double classes = 0;
  Range reach{0, 0};
  for (int k = 0; k < out.classes_size(); ++k) {
    const double rows = out.classes(k).rows();
    if (rows == 0) continue;
    const double hits = out.confusion().rows(k).counts(k);
    const Range own = FractionRange(z, hits, rows);
    reach = {std::hypot(reach.low, hits / rows - own.low),
             std::hypot(reach.high, own.high - hits / rows)};
    sum += hits / rows;
    ++classes;
  }
  return {(sum - reach.low) / classes, (sum + reach.high) / classes};
}

void Put(const std::string& metric, const Range& range, v1::Evaluation& out) {
  if (!out.metrics().contains(metric) || !std::isfinite(range.low) || !std::isfinite(range.high))
    return;
  v1::Interval& interval = (*out.mutable_intervals())[metric];
  interval.set_lower(range.low);
  interval.set_upper(range.high);
}

void AddForCounts(double z, const OutputSpec& output_spec, v1::Evaluation& out) {
  const auto count = [&](int32_t actual, int32_t predicted) -> double {
    return out.confusion().rows(actual).counts(predicted);
  };
  double correct = 0;
  for (int32_t k = 0; k < out.confusion().rows_size(); ++k) correct += count(k, k);
  Put("accuracy", FractionRange(z, correct, out.rows()), out);
  Put("balanced_accuracy", BalancedRange(z, out), out);
  if (output_spec.positive < 0) return;
  const int32_t yes = output_spec.positive;
  const int32_t no = 1 - yes;
  const double hits = count(yes, yes);
  const double positives = out.classes(yes).rows();
  double alarms = 0;
  for (int32_t k = 0; k < out.confusion().rows_size(); ++k) alarms += count(k, yes);
  Put("precision", FractionRange(z, hits, alarms), out);
  Put("recall", FractionRange(z, hits, positives), out);
  Put("specificity", FractionRange(z, count(no, no), out.rows() - positives), out);
  // As a proportion of the positive rows, in the log-odds (Boyd, Eng and Page, 2013).
  if (const auto area = out.metrics().find("pr_auc"); area != out.metrics().end()) {
    const double value = area->second;
    Put("pr_auc", OddsRange(z, value, std::sqrt(value * (1 - value) / positives)), out);
  }
  // F1 = 2 J / (1 + J), where J = TP / (TP + FP + FN) is a plain proportion.
  Put("f1", FractionRange(z, hits, positives + alarms - hits).Through([](double j) {
    return 2 * j / (1 + j);
  }),
      out);
}

}  // namespace

void AddRocAucInterval(const RankingScores& ranking, v1::Evaluation& evaluation) {
  if (!ranking.roc_auc || !ranking.roc_auc_variance) return;
  Put("roc_auc", OddsRange(kNormalZ, *ranking.roc_auc, std::sqrt(*ranking.roc_auc_variance)),
      evaluation);
}

void AddClassificationIntervals(const OutputSpec& output_spec, const Labels& ground_truth,
                                const Predictions& predictions, v1::Evaluation& evaluation) {
  if (ground_truth.rows() < 2) return;
  const double z = kNormalZ * std::sqrt(ground_truth.DesignEffect());
  AddForCounts(z, output_spec, evaluation);
  for (const RowLoss loss : {RowLoss::kSquared, RowLoss::kLog})
    Put(MetricOf(loss, output_spec),
        MeanRange(z, RowLosses(loss, output_spec, ground_truth, predictions)), evaluation);
  Put("roc_auc", AreaRange(z, output_spec, ground_truth, predictions), evaluation);
}

void AddRegressionIntervals(const OutputSpec& output_spec, const Labels& ground_truth,
                            const Predictions& predictions, v1::Evaluation& evaluation) {
  if (ground_truth.rows() < 2) return;
  const double z = kNormalZ * std::sqrt(ground_truth.DesignEffect());
  const auto losses = [&](RowLoss loss) {
    return RowLosses(loss, output_spec, ground_truth, predictions);
  };
  const SpillVector<double> squared = losses(RowLoss::kSquared);
  Put("mse", MeanRange(z, squared), evaluation);
  Put("mae", MeanRange(z, losses(RowLoss::kAbsolute)), evaluation);
  if (output_spec.loss.kind == RowLoss::kPinball)
    Put("pinball_loss", MeanRange(z, losses(RowLoss::kPinball)), evaluation);
  for (const RowLoss loss : kRatioLosses) {
    const std::string metric = MetricOf(loss, output_spec);
    // Where the target passes through 0, the relative error has no finite expectation.
    const auto is_signed = [](const auto& target) { return std::ranges::min(target) < 0; };
    if (!evaluation.metrics().contains(metric) ||
        std::ranges::any_of(ground_truth.targets, is_signed))
      continue;
    Put(metric, MeanRange(z, losses(loss)).Through([&](double mean) {
      return MetricValue(loss, output_spec, {&mean, 1});
    }),
        evaluation);
  }
  if (output_spec.outputs() > 1) return;
  Put("rmse", MeanRange(z, squared).Through([](double mse) { return std::sqrt(mse); }), evaluation);
  Put("r2", ExplainedRange(z, ground_truth.targets[0], squared), evaluation);
}

}  // namespace fitd
