#include "engine/evaluation/cross_validation/fold_results.h"

#include <numeric>

#include "engine/evaluation/assessment.h"
#include "engine/evaluation/cross_validation/fold_fitter.h"
#include "engine/evaluation/metrics/decision.h"
#include "engine/evaluation/task_distributor.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

// They pass through the catalog.
constexpr size_t kMaxSharedScores = size_t{1} << 24;

// A fold's own search has folds of the same kind, but neither repeats them nor leaves rows out
// singly.
v1::Splitting InnerSplitting(const TrainingPlan& plan) {
  v1::Splitting inner = plan.resolved.spec.splitting();
  inner.clear_leave_one_out();
  inner.clear_repeats();
  if (plan.folds.names.size() == 2) inner.clear_fold_column();
  return inner;
}

absl::StatusOr<FoldResult> RunFold(const TrainingPlan& plan, const Folds& folds,
                                   ModelSelector select, size_t fold, const WorkContext& context) {
  const RowSplit split = folds.Split(fold);
  FITD_ASSIGN_OR_RETURN(Selected model,
                        select(plan, split.train, InnerSplitting(plan), context, {}));
  const Pipeline& pipeline = model.fitted.pipeline;
  std::vector<double> scores;
  FITD_ASSIGN_OR_RETURN(v1::Evaluation evaluation,
                        Assess(plan, pipeline, split.held_out, Depth::kMetrics, &scores));
  FoldResult result{.has_probabilities = pipeline.output_spec.has_probabilities,
                    .threshold = pipeline.output_spec.threshold,
                    .warnings = std::move(model.fitted.report.warnings)};
  if (!folds.is_pooled()) {
    for (const v1::Warning& warning : evaluation.warnings())
      result.warnings.push_back({warning.reason(), warning.message(), warning.column()});
    evaluation.clear_warnings();
    evaluation.set_fold(folds.Name(fold));
    AddWarnings(result.warnings, *evaluation.mutable_warnings());
    for (const v1::Trial& trial : model.choice.trials) {
      if (trial.weight() > 0) *evaluation.add_chosen_trials() = trial;
    }
    result.evaluation = std::move(evaluation);
  }
  if (fold < folds.per_repeat()) result.scores = std::move(scores);
  return result;
}

absl::StatusOr<std::vector<FoldResult>> RunSome(const TrainingPlan& plan, const Folds& folds,
                                                ModelSelector select,
                                                std::span<const size_t> chosen,
                                                const WorkContext& context) {
  std::vector<FoldResult> results(chosen.size());
  // A search keeps the cores busy by itself, and its time limit counts on having them.
  const FitOrder order =
      HasInnerFolds(plan.resolved.spec) ? FitOrder::kOneByOne : FitOrder::kSideBySide;
  FITD_RETURN_IF_ERROR(
      ForEachFit(results.size(), "fold", order, context, [&](size_t i, const WorkContext& own) {
        absl::StatusOr<FoldResult> result = RunFold(plan, folds, select, chosen[i], own);
        if (!result.ok())
          return InContext(fmt::format("fold {} of {}", chosen[i] + 1, folds.count()),
                           result.status());
        results[i] = *std::move(result);
        return absl::OkStatus();
      }));
  return results;
}

void Encode(const FoldResult& result, ArchiveWriter out) {
  out.Put("scores", result.scores);
  out.PutScalar<uint8_t>("has_probabilities", result.has_probabilities);
  if (result.threshold) out.PutScalar("threshold", *result.threshold);
  std::vector<std::string> warnings;
  for (const Warning& warning : result.warnings) {
    warnings.insert(warnings.end(), {warning.reason, warning.message, warning.column});
  }
  out.PutStrings("warnings", warnings);
  out.PutText("evaluation", result.evaluation.SerializeAsString());
}

absl::StatusOr<FoldResult> Decode(const ArchiveReader& in) {
  FITD_RETURN_IF_ERROR(GetFailure(in));
  FITD_ASSIGN_OR_RETURN(const auto scores, in.Get<double>("scores"));
  FoldResult result{{scores.begin(), scores.end()}};
  FITD_ASSIGN_OR_RETURN(result.has_probabilities, in.GetScalar<uint8_t>("has_probabilities"));
  if (in.Has("threshold")) {
    FITD_ASSIGN_OR_RETURN(result.threshold, in.GetScalar<double>("threshold"));
  }
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> warnings, in.GetStrings("warnings"));
  for (size_t i = 0; i + 2 < warnings.size(); i += 3) {
    result.warnings.push_back({warnings[i], warnings[i + 1], warnings[i + 2]});
  }
  FITD_ASSIGN_OR_RETURN(const std::string_view evaluation, in.GetText("evaluation"));
  if (result.evaluation.ParseFromString(std::string(evaluation))) return result;
  return in.Damaged("evaluation", "is no evaluation");
}

absl::StatusOr<std::vector<FoldResult>> RunTogether(const TrainingPlan& plan, const Folds& folds,
                                                    ModelSelector select,
                                                    const WorkContext& context) {
  std::vector<FoldResult> results;
  const auto work = [&](std::span<const size_t> chosen) {
    const auto fraction = [&](size_t more) {
      return static_cast<double>(results.size() + more) / static_cast<double>(folds.count());
    };
    const auto own =
        RunSome(plan, folds, select, chosen,
                context.Part(fraction(0), fraction(chosen.size()),
                             fmt::format("fold {} of {}", chosen[0] + 1, folds.count())));
    std::vector<std::string> encoded;
    for (size_t i = 0; i < chosen.size(); ++i) {
      const ArchiveWriter out;
      PutFailure(own.status(), out);
      if (own.ok()) Encode((*own)[i], out);
      encoded.push_back(out.Bytes());
    }
    return encoded;
  };
  const size_t together = HasInnerFolds(plan.resolved.spec) ? 1 : folds.count();
  FITD_RETURN_IF_ERROR(context.distributor->Distribute(
      {"folds", folds.count(), together}, work, [&](size_t, const ArchiveReader& result) {
        FITD_ASSIGN_OR_RETURN(results.emplace_back(), Decode(result));
        return absl::OkStatus();
      }));
  FITD_RETURN_IF_ERROR(context.distributor->Dismiss());
  return results;
}

}  // namespace

absl::StatusOr<std::vector<FoldResult>> RunFolds(const TrainingPlan& plan, const Folds& folds,
                                                 ModelSelector select, const WorkContext& context) {
  const v1::Spec& spec = plan.resolved.spec;
  if (folds.is_pooled() && !HasInnerFolds(spec)) {
    FITD_ASSIGN_OR_RETURN(auto predictions,
                          FoldFitter(plan, folds).Predict(plan.resolved, {}, 0, 1, context));
    return std::vector<FoldResult>{{std::move(predictions[0].scores),
                                    predictions[0].has_probabilities,
                                    WithThreshold(plan.output_spec, spec.decision()).threshold,
                                    std::move(predictions[0].warnings)}};
  }
  FITD_RETURN_IF_ERROR(CheckPooledFits(folds.count()));
  if (context.distributor != nullptr &&
      plan.rows.size() * plan.output_spec.outputs() <= kMaxSharedScores) {
    return RunTogether(plan, folds, select, context);
  }
  std::vector<size_t> all(folds.count());
  std::iota(all.begin(), all.end(), 0);
  return RunSome(plan, folds, select, all, context);
}

}  // namespace fitd
