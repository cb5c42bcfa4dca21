#include "engine/evaluation/diagnosis/scorer.h"

#include <cmath>

#include "engine/evaluation/splits.h"

namespace fitd {

std::string ErrorScorer::metric() const {
  if (loss_ == RowLoss::kMistake) return "error_rate";
  return plan_.outcome.classifies() ? "brier" : "rmse";
}

std::vector<double> ErrorScorer::Losses(const Outcome& outcome, std::span<const RowIndex> rows,
                                        const Answers& answers) const {
  return RowLosses(loss_, outcome, TruthOf(plan_, rows), answers);
}

absl::StatusOr<std::vector<double>> ErrorScorer::Losses(const Pipeline& pipeline,
                                                        std::span<const RowIndex> rows) const {
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                        pipeline.Score(plan_.table, Rows::Ascending(rows)));
  return Losses(pipeline.outcome, rows, Answers::Of(scores, plan_.outcome.outputs()));
}

double ErrorScorer::ErrorOf(std::span<const double> losses) const {
  const double mean = Mean::Of(losses).value;
  return plan_.outcome.classifies() ? mean : std::sqrt(mean);
}

absl::StatusOr<double> ErrorScorer::ErrorOf(const Pipeline& pipeline,
                                            std::span<const RowIndex> rows) const {
  FITD_ASSIGN_OR_RETURN(const std::vector<double> losses, Losses(pipeline, rows));
  const double error = ErrorOf(losses);
  if (std::isfinite(error)) return error;
  return Error(reason::kUnsuitableData, "the errors are too large to square; rescale the target");
}

}  // namespace fitd
