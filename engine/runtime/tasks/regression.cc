// A number for each target.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/math/weighted_quantile.h"
#include "engine/runtime/tasks/tasks.h"

namespace fitd {
namespace {

class RegressionTask final : public SupervisedTask {
 public:
  RegressionTask()
      : SupervisedTask({.needs_target = true, .is_supervised = true, .has_numeric_targets = true}) {
  }

  const std::vector<std::string>& ScoreNames(const OutputSpec& spec) const override {
    return spec.targets;
  }

  void AddPrediction(const OutputSpec& spec, std::span<const double> scores,
                     OutputTable& out) const override {
    if (spec.targets.size() > 1)
      return out.AddMatrix("prediction", "prediction_", spec.targets, scores);
    std::ranges::copy(scores, out.AddNumbers("prediction").begin());
  }

  absl::Status CheckProbabilities(const OutputSpec& spec) const override {
    return Error(reason::kInvalidRequest,
                 "the model predicts {} as a number, so it has no probabilities",
                 QuoteAll(spec.targets));
  }

  absl::StatusOr<ExplainedScore> DescribeScore(const OutputSpec& /*spec*/) const override {
    return ExplainedScore{"target", "the prediction"};
  }

  size_t ScoreToExplain(const OutputSpec& /*spec*/, size_t prediction,
                        std::span<const double> /*scores*/) const override {
    return prediction;
  }

  std::optional<size_t> MonitoredScore(const OutputSpec& /*spec*/) const override { return 0; }

  std::vector<double> Baseline(const TrainingData& data, const TrainingLoss& loss) const override {
    if (!loss.predicts_quantile()) return BaselinePrediction(data);
    std::vector<double> quantiles;
    for (size_t first = 0; first < data.targets.size(); first += data.rows())
      quantiles.push_back(
          WeightedQuantile(data.targets.subspan(first, data.rows()), data.weights, loss.quantile));
    return quantiles;
  }

  double Nonconformity(const OutputSpec& spec, std::span<const double> scores, const Labels& labels,
                       size_t row, size_t prediction) const override {
    const double actual = labels.targets[prediction][row];
    const double predicted = scores[prediction];
    return std::abs(spec.log_target ? std::log(predicted) - std::log(actual) : predicted - actual);
  }

  void AddIntervals(const OutputSpec& spec, std::span<const double> bounds,
                    std::span<const double> scores, OutputTable& out) const override {
    const size_t width = spec.targets.size();
    for (size_t k = 0; k < width; ++k) {
      const double least =
          !spec.never_negative.empty() && spec.never_negative[k] != 0 ? 0 : -DBL_MAX;
      for (const auto& [name, sign] : {std::pair{"lower", -1.0}, {"upper", 1.0}}) {
        const std::span<double> column = out.AddNumbers(name + spec.SuffixOf(k));
        for (size_t row = 0; row < out.rows; ++row) {
          const double predicted = scores[row * width + k];
          const double reach = sign * bounds[row * width + k];
          column[row] = std::clamp(
              spec.log_target ? predicted * std::exp(reach) : predicted + reach, least, DBL_MAX);
        }
      }
    }
  }
};

}  // namespace

const TaskDefinition* NewRegressionTask() { return new RegressionTask; }

}  // namespace fitd
