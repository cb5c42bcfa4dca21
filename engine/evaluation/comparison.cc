#include "engine/evaluation/comparison.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/evaluator.h"
#include "engine/evaluation/metrics/losses.h"
#include "engine/evaluation/tasks/task_evaluation.h"
#include "engine/math/distributions.h"

namespace fitd {
namespace {

// With fewer, the mean difference is too far from normal for a t test.
constexpr size_t kFewestRows = 30;

struct Scored {
  std::vector<double> losses;
  double seen = 0;
};

absl::StatusOr<Scored> ScoreRows(const Pipeline& pipeline, bool of_baseline,
                                 const Criterion& criterion, RowReader read, Deadline deadline) {
  const bool has_labels = pipeline.output_spec.is_supervised();
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}));
  FITD_ASSIGN_OR_RETURN(const Table table, read(has_labels ? evaluator.fields() : pipeline.inputs));
  FITD_ASSIGN_OR_RETURN(const Labels all, has_labels ? evaluator.ReadGroundTruth(table) : Labels());
  FITD_RETURN_IF_ERROR(evaluator.CheckLabels());
  std::vector<RowIndex> known;
  for (RowIndex row = 0; row < table.rows; ++row) {
    if (!has_labels || all.IsKnown(row)) known.push_back(row);
  }
  Labels ground_truth;
  ground_truth.Append(all, Rows::Ascending(known));
  if (of_baseline) return Scored{criterion.Losses(pipeline, ground_truth, std::nullopt)};
  Scored scored;
  for (const SeenRows& seen : pipeline.seen_rows)
    scored.seen = std::min(scored.seen + seen.FractionIn(table, all, known), 1.0);
  FITD_ASSIGN_OR_RETURN(std::vector<double> scores,
                        pipeline.Score(table, Rows::Ascending(known), nullptr, deadline));
  scored.losses = criterion.Losses(pipeline, ground_truth, std::move(scores));
  const auto undefined =
      std::ranges::find_if(scored.losses, [](double loss) { return std::isnan(loss); });
  if (undefined != scored.losses.end()) {
    return Error(reason::kMalformedValue, "row {}: {} has no value for its target {}",
                 known[undefined - scored.losses.begin()] + 1, criterion.metric(),
                 QuoteAll(pipeline.output_spec.targets));
  }
  return scored;
}

absl::Status CheckComparable(const Pipeline& model, const Pipeline* incumbent) {
  const OutputSpec& output_spec = model.output_spec;
  if (incumbent != nullptr && (incumbent->output_spec.task != output_spec.task ||
                               incumbent->output_spec.targets != output_spec.targets)) {
    return Error(reason::kInvalidRequest,
                 "the versions cannot be compared: one is for {} of {}, and the other for {} of {}",
                 NameOf(output_spec.task), QuoteAll(output_spec.targets),
                 NameOf(incumbent->output_spec.task), QuoteAll(incumbent->output_spec.targets));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Comparison> Compare(const Pipeline& model, const Pipeline* incumbent, RowReader read,
                                   Deadline deadline) {
  FITD_RETURN_IF_ERROR(CheckComparable(model, incumbent));
  const Pipeline& other = incumbent == nullptr ? model : *incumbent;
  FITD_ASSIGN_OR_RETURN(const std::unique_ptr<Criterion> criterion,
                        EvaluationOf(model.output_spec).NewCriterion(model, incumbent));
  FITD_ASSIGN_OR_RETURN(const Scored candidate,
                        ScoreRows(model, false, *criterion, read, deadline));
  FITD_ASSIGN_OR_RETURN(const Scored present,
                        ScoreRows(other, incumbent == nullptr, *criterion, read, deadline));
  const std::vector<double>& own = candidate.losses;
  std::vector<double> gains = present.losses;
  if (own.size() != gains.size()) {
    return Error(reason::kUnsuitableData,
                 "the versions differ on which rows have a target; leave out those with NA");
  }
  if (own.size() < kFewestRows) {
    return Error(reason::kUnsuitableData,
                 "a comparison needs at least {} rows with a target, not {}", kFewestRows,
                 own.size());
  }
  v1::Comparison comparison;
  comparison.set_metric(criterion->metric());
  comparison.set_rows(own.size());
  comparison.set_candidate_score(criterion->MetricValue(own));
  comparison.set_present_score(criterion->MetricValue(gains));
  // Rounding alone must not set a model apart from its equal.
  const double least_error = 1e-9 * std::abs(Mean::Of(gains).value) + 1e-300;
  std::ranges::transform(gains, own, gains.begin(), std::minus());
  const Mean gain = Mean::Of(gains);
  const double statistic = gain.value / std::max(gain.std_error(), least_error);
  if (!std::isfinite(statistic))
    return Error(reason::kUnsuitableData, "the errors are too large to compare");
  const double tail = TwoSidedPValue(statistic, static_cast<double>(gain.count - 1)) / 2;
  comparison.set_p_value(statistic > 0 ? tail : 1 - tail);
  return Comparison{comparison, candidate.seen, present.seen};
}

}  // namespace fitd
