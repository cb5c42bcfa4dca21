#include "engine/evaluation/diagnosis/later_rows.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/assessment.h"
#include "engine/evaluation/diagnosis/scorer.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr double kLeastReliance = 0.05;  // The loss's relative rise when the date is shuffled.
constexpr double kMuchMoreLoss = 1.2;
constexpr double kMuchLessSkill = 0.1;

bool IsDate(const ResolvedColumn& input) { return input.field.type == ColumnType::kDatetime; }

// A date, with the numbers that rise or fall with it and so can stand in for it, as a row number
// does.
std::vector<size_t> WithStandIns(size_t date, const Table& table, std::span<const RowIndex> rows) {
  constexpr double kLeastCorrelation = 0.95;
  const Column& dates = table.columns[date];
  std::vector<size_t> inputs = {date};
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    if (i == date || column.type != ColumnType::kNumber) continue;
    std::vector<double> times;
    std::vector<double> values;
    for (const RowIndex row : rows) {
      if (dates.IsMissing(row) || column.IsMissing(row)) continue;
      times.push_back(dates.numbers[row]);
      values.push_back(column.numbers[row]);
    }
    const Mean time = Mean::Of(times);
    const Mean value = Mean::Of(values);
    double sum = 0;
    for (size_t k = 0; k < times.size(); ++k)
      sum += (times[k] - time.value) * (values[k] - value.value);
    const double most = time.spread * value.spread * static_cast<double>(times.size());
    if (times.size() >= kFewestHeldOutRows && std::abs(sum) > kLeastCorrelation * most)
      inputs.push_back(i);
  }
  return inputs;
}

// The input of dates whose shuffling costs most, if it clearly costs anything.
absl::StatusOr<std::optional<size_t>> DateReliedOn(const TrainingPlan& plan,
                                                   const Pipeline& pipeline,
                                                   std::span<const RowIndex> held_out) {
  const ErrorScorer scorer(plan, pipeline.output_spec);
  const std::vector<RowIndex> rows = Thin(held_out, kMaxScoredTrainingRows);
  FITD_ASSIGN_OR_RETURN(const SpillVector<double> intact, scorer.Losses(pipeline, rows));
  std::optional<size_t> found;
  double highest = (1 + kLeastReliance) * Mean::Of(intact).value;
  for (size_t i = 0; i < plan.resolved.inputs.size(); ++i) {
    if (!IsDate(plan.resolved.inputs[i])) continue;
    Random random(plan.resolved.spec.seed(), kShuffleStream + i);
    FITD_ASSIGN_OR_RETURN(
        const SpillVector<double> shuffled,
        scorer.LossesShuffling(WithStandIns(i, plan.table, rows), pipeline, rows, random));
    if (Mean::Of(shuffled).value <= highest || !scorer.IsClearlyLower(rows, intact, shuffled))
      continue;
    highest = Mean::Of(shuffled).value;
    found = i;
  }
  return found;
}

TrainingPlan OrderedBy(size_t input, TrainingPlan plan) {
  const Column& dates = plan.table.columns[input];
  plan.times.assign(dates.numbers.begin(), dates.numbers.end());
  plan.groups = {};
  for (std::vector<RowIndex>* rows : {&plan.rows, &plan.unlabelled})
    std::erase_if(*rows, [&](RowIndex row) { return dates.IsMissing(row); });
  return plan;
}

struct Standing {
  double error;
  Mean loss;
  double skill;  // Against the best constant for these very rows, as in r2.
};

absl::StatusOr<Standing> StandingOn(const TrainingPlan& plan, const Pipeline& pipeline,
                                    std::span<const RowIndex> rows) {
  const ErrorScorer scorer(plan, pipeline.output_spec);
  FITD_ASSIGN_OR_RETURN(const SpillVector<double> losses, scorer.Losses(pipeline, rows));
  const std::vector<double> constant = BestConstant(pipeline.output_spec, LabelsOfRows(plan, rows));
  return Standing{scorer.ErrorOf(losses), Mean::Of(losses),
                  SkillOf(losses, scorer.BaselineLosses(constant, rows))};
}

}  // namespace

bool MayRelyOnDate(const TrainingPlan& plan) {
  return plan.output_spec.is_supervised() && plan.times.empty() &&
         std::ranges::any_of(plan.resolved.inputs, IsDate);
}

absl::StatusOr<std::optional<LaterRowsCheck>> CheckLaterRows(const TrainingPlan& plan,
                                                             const Selected& model,
                                                             std::span<const RowIndex> held_out,
                                                             const WorkContext& context) {
  if (!MayRelyOnDate(plan) || held_out.size() < kFewestHeldOutRows) return std::nullopt;
  const Pipeline& pipeline = model.fitted.pipeline;
  FITD_ASSIGN_OR_RETURN(const std::optional<size_t> date, DateReliedOn(plan, pipeline, held_out));
  if (!date) return std::nullopt;
  const TrainingPlan ordered = OrderedBy(*date, plan);
  const size_t count = held_out.size() * ordered.rows.size() / plan.rows.size();
  const RowSplit split = ToRows(SetAside(ordered, ordered.rows, count, Random(0)), ordered.rows);
  if (split.held_out.size() < kFewestHeldOutRows) return std::nullopt;
  FITD_ASSIGN_OR_RETURN(const FittedPipeline earlier,
                        FitChoice(ordered, model.choice, split.train, context));

  LaterRowsCheck check;
  const std::string& column = plan.resolved.inputs[*date].field.name;
  check.scores.set_column(column);
  check.scores.set_training_rows(earlier.rows.size());
  FITD_ASSIGN_OR_RETURN(*check.scores.mutable_evaluation(),
                        Assess(ordered, earlier.pipeline, split.held_out, Depth::kFull));
  FITD_ASSIGN_OR_RETURN(const Standing random, StandingOn(plan, pipeline, held_out));
  FITD_ASSIGN_OR_RETURN(const Standing later, StandingOn(plan, earlier.pipeline, split.held_out));
  const double rise = later.loss.value - random.loss.value;
  const bool errs_more =
      later.loss.value > kMuchMoreLoss * random.loss.value &&
      rise > kOneSidedZ * std::hypot(later.loss.std_error(), random.loss.std_error());
  const bool has_no_skill = later.skill < kNegligibleSkill;
  check.is_much_worse = (errs_more || has_no_skill) && later.skill < random.skill - kMuchLessSkill;
  check.summary = fmt::format(
      "It relies on the date {}: its {} is {} on rows held out at random, and {} on the latest {} "
      "when it is fitted on those before them{}",
      Quote(column), ErrorScorer(plan, pipeline.output_spec).metric(), Rounded(random.error),
      Rounded(later.error), Count(split.held_out.size(), "row"),
      has_no_skill ? ", where a constant could do as well" : "");
  check.advice = fmt::format(
      "if it is to predict rows with later dates, expect the second score, and {}name {} with "
      "`spec.splitting.time_column`{} so that all scores and choices rest on later rows",
      ordered.rows.size() < plan.rows.size() ? "remove the rows without a date and " : "",
      Quote(column), plan.groups.names.empty() ? "" : " in place of `spec.splitting.group_column`");
  return check;
}

}  // namespace fitd
