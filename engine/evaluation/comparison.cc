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

struct Scored {
  SpillVector<double> losses;
  double seen = 0;
};

struct LabelledRows {
  Table table;
  Labels all;
  std::vector<RowIndex> known;  // Those with a target, if the task needs one.
};

absl::StatusOr<LabelledRows> ReadLabelled(const Pipeline& pipeline, RowReader read) {
  const bool has_labels = pipeline.output_spec.is_supervised();
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}));
  LabelledRows rows;
  FITD_ASSIGN_OR_RETURN(rows.table, read(has_labels ? evaluator.fields() : pipeline.inputs));
  FITD_ASSIGN_OR_RETURN(rows.all, has_labels ? evaluator.ReadGroundTruth(rows.table) : Labels());
  FITD_RETURN_IF_ERROR(evaluator.CheckLabels());
  for (RowIndex row = 0; row < rows.table.rows; ++row) {
    if (!has_labels || rows.all.IsKnown(row)) rows.known.push_back(row);
  }
  return rows;
}

absl::StatusOr<Scored> ScoreRows(const Pipeline& pipeline, bool of_baseline,
                                 const Criterion& criterion, RowReader read, Deadline deadline) {
  FITD_ASSIGN_OR_RETURN(const LabelledRows rows, ReadLabelled(pipeline, read));
  const auto& [table, all, known] = rows;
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

}  // namespace

absl::StatusOr<std::unique_ptr<Criterion>> CriterionFor(const Pipeline& model,
                                                        const Pipeline* incumbent) {
  const OutputSpec& output_spec = model.output_spec;
  if (incumbent != nullptr && (incumbent->output_spec.task != output_spec.task ||
                               incumbent->output_spec.targets != output_spec.targets)) {
    return Error(reason::kInvalidRequest,
                 "the versions cannot be compared: one is for {} of {}, and the other for {} of {}",
                 NameOf(output_spec.task), QuoteAll(output_spec.targets),
                 NameOf(incumbent->output_spec.task), QuoteAll(incumbent->output_spec.targets));
  }
  return EvaluationOf(output_spec).NewCriterion(model, incumbent);
}

absl::StatusOr<v1::Comparison> CompareLosses(const Criterion& criterion,
                                             std::span<const double> own,
                                             std::span<const double> other, Pairs pairs) {
  if (pairs == Pairs::kSameRows && own.size() != other.size()) {
    return Error(reason::kUnsuitableData,
                 "the versions differ on which rows have a target; leave out those with NA");
  }
  if (const size_t rows = std::min(own.size(), other.size()); rows < kFewestComparedRows) {
    return Error(reason::kUnsuitableData,
                 "a comparison needs at least {} rows with a target, not {}", kFewestComparedRows,
                 rows);
  }
  v1::Comparison comparison;
  comparison.set_metric(criterion.metric());
  comparison.set_rows(own.size());
  comparison.set_candidate_score(criterion.MetricValue(own));
  comparison.set_present_score(criterion.MetricValue(other));

  const Mean theirs = Mean::Of(other);
  double gain = 0;
  double error = 0;
  auto degrees = static_cast<double>(own.size() - 1);
  if (pairs == Pairs::kSameRows) {
    std::vector<double> gains(own.size());
    std::ranges::transform(other, own, gains.begin(), std::minus());
    const Mean mean = Mean::Of(gains);
    gain = mean.value;
    error = mean.std_error();
  } else {
    const Mean ours = Mean::Of(own);
    gain = theirs.value - ours.value;
    error = std::hypot(ours.std_error(), theirs.std_error());
    // Welch and Satterthwaite's, from the fraction of the variance that is this version's.
    const double share = error > 0 ? std::pow(ours.std_error() / error, 2) : 0.5;
    degrees = 1 / (share * share / degrees +
                   (1 - share) * (1 - share) / static_cast<double>(other.size() - 1));
    comparison.set_present_rows(other.size());
  }
  // Rounding alone must not set a model apart from its equal.
  const double statistic = gain / std::max(error, 1e-9 * std::abs(theirs.value) + 1e-300);
  if (!std::isfinite(statistic))
    return Error(reason::kUnsuitableData, "the errors are too large to compare");
  const double tail = TwoSidedPValue(statistic, degrees) / 2;
  comparison.set_p_value(statistic > 0 ? tail : 1 - tail);
  return comparison;
}

absl::StatusOr<Comparison> Compare(const Pipeline& model, const Pipeline* incumbent, RowReader read,
                                   Deadline deadline) {
  const Pipeline& other = incumbent == nullptr ? model : *incumbent;
  FITD_ASSIGN_OR_RETURN(const std::unique_ptr<Criterion> criterion, CriterionFor(model, incumbent));
  FITD_ASSIGN_OR_RETURN(const Scored candidate,
                        ScoreRows(model, false, *criterion, read, deadline));
  FITD_ASSIGN_OR_RETURN(const Scored present,
                        ScoreRows(other, incumbent == nullptr, *criterion, read, deadline));
  FITD_ASSIGN_OR_RETURN(v1::Comparison comparison, CompareLosses(*criterion, candidate.losses,
                                                                 present.losses, Pairs::kSameRows));
  return Comparison{std::move(comparison), candidate.seen, present.seen};
}

absl::StatusOr<std::vector<RowIndex>> UnseenRows(const Pipeline& pipeline, RowReader read,
                                                 size_t first_new,
                                                 std::span<const RowIndex> candidates) {
  FITD_ASSIGN_OR_RETURN(LabelledRows rows, ReadLabelled(pipeline, read));
  std::erase_if(rows.known, [&](RowIndex row) { return row < first_new; });
  std::vector<RowIndex> unseen;
  std::ranges::set_intersection(candidates, rows.known, std::back_inserter(unseen));
  // The filter also takes out rows that merely equal a training row, and in a table with few
  // distinct rows that is all of them. So it is applied only where more are equal than by chance.
  for (const SeenRows& seen : pipeline.seen_rows) {
    if (seen.FractionIn(rows.table, rows.all, rows.known) > 0)
      unseen = seen.Unseen(rows.table, rows.all, unseen);
  }
  return unseen;
}

}  // namespace fitd
