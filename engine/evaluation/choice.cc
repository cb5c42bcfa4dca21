#include "engine/evaluation/choice.h"

namespace fitd {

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
  FittedPipeline& fitted = fits.front();
  for (size_t i = 0; i < fits.size(); ++i) {
    if (!ready.empty() && ready[i] != nullptr) fits[i] = std::move(*ready[i]);
    fits[i].pipeline.members[0].weight = choice.parts[i].weight;
    if (i > 0) fitted.pipeline.members.push_back(std::move(fits[i].pipeline.members[0]));
  }
  // What a setting of "auto" became says more than the setting.
  fitted.params.insert(choice.parts[0].hyperparameters.begin(),
                       choice.parts[0].hyperparameters.end());
  return std::move(fitted);
}

}  // namespace fitd
