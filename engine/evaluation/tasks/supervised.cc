#include "engine/evaluation/tasks/supervised.h"

#include <numeric>

#include "engine/evaluation/diagnosis/verdict.h"
#include "engine/features/category_index.h"

namespace fitd {
namespace {

const SupervisedEvaluation& SupervisedOf(const OutputSpec& spec) {
  return dynamic_cast<const SupervisedEvaluation&>(EvaluationOf(spec));
}

v1::Evaluation MetricsOf(const ScoredRows& rows, bool ranks) {
  v1::Evaluation out;
  out.set_rows(rows.ground_truth.rows());
  SupervisedOf(rows.spec).AddMetrics(rows, ranks, out);
  return out;
}

class SupervisedAssessment final : public Assessment {
 public:
  SupervisedAssessment(const Pipeline& pipeline, v1::DecisionOptions decision)
      : pipeline_(pipeline), decision_(std::move(decision)) {}

  absl::Status Add(const KnownRows& known, std::span<const double> scores) override {
    scores_.insert(scores_.end(), scores.begin(), scores.end());
    ground_truth_.Append(known.ground_truth, known.rows);
    return absl::OkStatus();
  }

  v1::Evaluation Finish(Depth depth) const override {
    return Measure(pipeline_.output_spec, ground_truth_, scores_, pipeline_.baseline, decision_,
                   depth);
  }

  std::optional<ScoredRows> scored_rows() const override {
    const OutputSpec& spec = pipeline_.output_spec;
    return ScoredRows{spec, ground_truth_, Predictions::Of(scores_, spec.outputs()), decision_};
  }

 private:
  const Pipeline& pipeline_;
  v1::DecisionOptions decision_;
  Labels ground_truth_;
  SpillVector<double> scores_;
};

// Both versions are judged with the class weights of the candidate.
class LossCriterion final : public Criterion {
 public:
  LossCriterion(ComparisonLoss loss, const OutputSpec& candidate)
      : loss_(loss), candidate_(candidate) {}

  std::string metric() const override { return MetricOf(loss_.kind, candidate_); }
  double MetricValue(std::span<const double> losses) const override {
    return fitd::MetricValue(loss_.kind, candidate_, losses);
  }

  SpillVector<double> Losses(const Pipeline& pipeline, const Labels& ground_truth,
                             std::optional<std::vector<double>> scores) const override {
    const OutputSpec spec = AsIfTrainedForThis(pipeline.output_spec);
    if (!scores) {
      return WeightedLosses(
          loss_.kind, spec, ground_truth,
          BaselinePredictions(WithClassWeights(pipeline.baseline, spec), ground_truth).view());
    }
    if (loss_.kind == RowLoss::kLog)
      ChangeClassWeights(pipeline.output_spec.class_weights, spec.class_weights, *scores);
    return WeightedLosses(loss_.kind, spec, ground_truth, Predictions::Of(*scores, spec.outputs()));
  }

 private:
  // The versions may have different labels.
  OutputSpec AsIfTrainedForThis(OutputSpec own) const {
    own.loss = loss_.quantile_of->loss;
    own.class_weights.clear();
    if (candidate_.class_weights.empty()) return own;
    const CategoryIndex labels(candidate_.labels);
    for (const std::string& label : own.labels) {
      const int32_t id = labels.Find(label);
      own.class_weights.push_back(id < 0 ? 1 : candidate_.class_weights[id]);
    }
    return own;
  }

  ComparisonLoss loss_;
  const OutputSpec& candidate_;
};

}  // namespace

std::unique_ptr<Assessment> SupervisedEvaluation::NewAssessment(
    const Pipeline& pipeline, const v1::DecisionOptions& decision) const {
  return std::make_unique<SupervisedAssessment>(pipeline, decision);
}

absl::Status SupervisedEvaluation::AddDiagnosis(const HoldoutFit& fit, const WorkContext& context,
                                                v1::ModelVersion& record) const {
  v1::Diagnosis& diagnosis = *record.mutable_diagnosis() =
      Diagnose(fit, record.holdout(), context.Part(0, 0, "scoring"));
  const auto checked = CheckLaterRows(fit.plan, fit.model, fit.held_out,
                                      context.Part(0, 1, "scoring on later rows"));
  WarnIfIncomplete(InContext("scoring on later rows", checked.status()),
                   *record.mutable_warnings());
  const std::optional<LaterRowsCheck> later = checked.value_or(std::nullopt);
  if (later) *record.mutable_later_rows() = later->scores;
  Reconsider(fit.plan, later, diagnosis);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Criterion>> SupervisedEvaluation::NewCriterion(
    const Pipeline& candidate, const Pipeline* incumbent) const {
  FITD_ASSIGN_OR_RETURN(const ComparisonLoss loss,
                        LossToCompare(candidate.output_spec,
                                      (incumbent != nullptr ? *incumbent : candidate).output_spec));
  return std::make_unique<LossCriterion>(loss, candidate.output_spec);
}

v1::Evaluation Measure(const OutputSpec& spec, const Labels& ground_truth,
                       std::span<const double> scores, std::span<const double> baseline,
                       const v1::DecisionOptions& decision, Depth depth) {
  const ScoredRows rows{spec, ground_truth, Predictions::Of(scores, spec.outputs()), decision};
  v1::Evaluation out = MetricsOf(rows, /*ranks=*/true);
  SupervisedOf(spec).DescribeModel(spec, out);
  *out.mutable_baseline() =
      MetricsOf({spec, ground_truth, BaselinePredictions(baseline, ground_truth).view(), decision},
                /*ranks=*/true)
          .metrics();
  SupervisedOf(spec).ChooseMainMetric(spec, baseline, out);
  if (depth == Depth::kMetrics) return out;

  const bool is_defined = !out.undefined_metrics().contains(MetricOf(TrainedLoss(spec), spec));
  const auto losses = [&](const Predictions& predictions) {
    return WeightedLosses(is_defined ? TrainedLoss(spec) : RowLoss::kSquared, spec, ground_truth,
                          predictions);
  };
  const bool is_better = IsClearlyLower(
      losses(rows.predictions),
      losses(BaselinePredictions(WithClassWeights(baseline, spec), ground_truth).view()),
      ground_truth.DesignEffect());
  SupervisedOf(spec).AddDetails(rows, baseline, is_better, out);
  return out;
}

std::optional<double> MeasureOne(const std::string& metric, const ScoredRows& rows) {
  if (metric == "log_loss" || metric == "mse" || (metric == "rmse" && rows.spec.outputs() == 1)) {
    const SpillVector<double> losses =
        RowLosses(metric == "log_loss" ? RowLoss::kLog : RowLoss::kSquared, rows.spec,
                  rows.ground_truth, rows.predictions);
    const double mean =
        std::reduce(losses.begin(), losses.end()) / static_cast<double>(losses.size());
    if (std::isfinite(mean)) return metric == "rmse" ? std::sqrt(mean) : mean;
  }
  for (const RowLoss loss : kRatioLosses) {
    if (metric == MetricOf(loss, rows.spec))
      return MetricValue(loss, rows.spec,
                         RowLosses(loss, rows.spec, rows.ground_truth, rows.predictions));
  }
  const v1::Evaluation all =
      MetricsOf(rows, metric.ends_with("_auc") || metric.find("_top_") != std::string::npos);
  const auto found = all.metrics().find(metric);
  return found == all.metrics().end() ? std::nullopt : std::optional(found->second);
}

}  // namespace fitd
