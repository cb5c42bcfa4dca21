#include "engine/evaluation/model_selection.h"

#include "engine/evaluation/metrics/decision.h"

namespace fitd {

std::optional<double> TimeLimitOf(const v1::Search& search) {
  if (!search.has_time_limit()) return std::nullopt;
  return static_cast<double>(search.time_limit().seconds()) + 1e-9 * search.time_limit().nanos();
}

bool ChoosesThreshold(const v1::Spec& spec) {
  const v1::DecisionOptions& decision = spec.decision();
  return decision.has_min_precision() || decision.has_min_recall() ||
         (Costs::Of(decision) && !decision.has_threshold());
}

absl::Status CheckSelection(const v1::Spec& spec) {
  constexpr double kMaxSeconds = 7 * 24 * 3600;
  const v1::Search& search = spec.search();
  if (!v1::SearchMethod_IsValid(search.method())) {
    return Error(reason::kInvalidRequest, "there is no search method {}",
                 static_cast<int>(search.method()));
  }
  if (search.has_trials() &&
      (search.trials() < 1 || static_cast<size_t>(search.trials()) > kMaxTrials)) {
    return Error(reason::kInvalidRequest, "a search may have from 1 to {} trials, not {}",
                 kMaxTrials, search.trials());
  }
  if (const auto seconds = TimeLimitOf(search);
      seconds && !(*seconds > 0 && *seconds <= kMaxSeconds)) {
    return Error(reason::kInvalidRequest,
                 "the time limit must be above 0 and at most {} seconds, not {}", kMaxSeconds,
                 *seconds);
  }
  if (spec.learner() == AutoMlListing().name &&
      (search.method() != v1::SEARCH_METHOD_UNSPECIFIED || !search.space().empty())) {
    return Error(reason::kInvalidRequest,
                 "auto picks its own trials; leave out `spec.search.method` and "
                 "`spec.search.space`, or name a learner");
  }
  return CheckDecisionRanges(spec.decision());
}

bool HasInnerFolds(const v1::Spec& spec) {
  return spec.has_search() || spec.learner() == AutoMlListing().name || ChoosesThreshold(spec) ||
         spec.decision().calibrate();
}

void ApplyDecision(const Choice& choice, Pipeline& pipeline) {
  pipeline.output_spec.threshold = choice.threshold;
  if (!choice.calibrator) return;
  const std::span<const ModelGraph::Member> members = pipeline.graph.members();
  pipeline.graph = ModelGraph({members.begin(), members.end()}, choice.calibrator);
  pipeline.output_spec.has_probabilities = true;
  pipeline.output_spec.class_weights.clear();  // Calibration has undone them.
}

std::vector<double> TargetRanges(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  std::vector<double> ranges;
  for (const std::span<const double> target : plan.ground_truth.targets) {
    const auto [lowest, highest] =
        std::ranges::minmax(rows, {}, [&](RowIndex row) { return target[row]; });
    ranges.insert(ranges.end(), {target[lowest], target[highest]});
  }
  return ranges;
}

absl::StatusOr<FittedPipeline> FitChoice(const TrainingPlan& plan, const Choice& choice,
                                         std::span<const RowIndex> rows, const WorkContext& context,
                                         std::span<FittedPipeline* const> ready) {
  std::vector<FittedPipeline> fits(choice.parts.size());
  std::vector<size_t> to_fit;
  for (size_t i = 0; i < fits.size(); ++i) {
    if (ready.empty() || ready[i] == nullptr) to_fit.push_back(i);
  }
  FITD_RETURN_IF_ERROR(ForEachFit(
      to_fit.size(), "model", FitOrder::kSideBySide, context,
      [&](size_t i, const WorkContext& own) -> absl::Status {
        FITD_ASSIGN_OR_RETURN(fits[to_fit[i]], FitPipeline(plan, choice.parts[to_fit[i]].resolved,
                                                           rows, own.ForFit(plan)));
        return absl::OkStatus();
      }));
  std::vector<ModelGraph::Member> members;
  for (size_t i = 0; i < fits.size(); ++i) {
    const Choice::Part& part = choice.parts[i];
    if (!ready.empty() && ready[i] != nullptr) fits[i] = std::move(*ready[i]);
    // An average of several folds' models has had each one's own adjustment.
    Adjustment adjustment;
    if (!fits[i].pipeline.graph.is_ensemble())
      adjustment = {part.is_bounded ? TargetRanges(plan, rows) : std::vector<double>(),
                    part.sharpness};
    for (const ModelGraph::Member& member : fits[i].pipeline.graph.members()) {
      members.emplace_back(member).weight *= part.weight;
      members.back().model = Adjust(member.model, plan.output_spec.outputs(), adjustment);
    }
  }
  FittedPipeline& fitted = fits.front();
  fitted.pipeline.graph = ModelGraph(std::move(members));
  ApplyDecision(choice, fitted.pipeline);
  // Where a hyperparameter was "auto", the value that it became is kept.
  fitted.params.insert(choice.parts[0].hyperparameters.begin(),
                       choice.parts[0].hyperparameters.end());
  return std::move(fitted);
}

}  // namespace fitd
