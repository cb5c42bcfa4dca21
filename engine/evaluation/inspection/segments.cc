#include "engine/evaluation/inspection/segments.h"

#include <algorithm>
#include <cmath>

#include "engine/base/cancellation.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/evaluation/inspection/grouping.h"
#include "engine/evaluation/tasks/supervised.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

constexpr GroupLimits kAskedLimits{.most_numbers = 50, .ranges = 10, .most_categories = 200};
constexpr GroupLimits kUnaskedLimits{.most_numbers = 10, .ranges = 5, .most_categories = 50};

v1::Segment MeasureSegment(const ScoredRows& scored, std::span<const double> baseline,
                           std::span<const RowIndex> rows, const Field& field,
                           const std::string& value) {
  Labels ground_truth;
  ground_truth.Append(scored.ground_truth, Rows::List(rows));
  SpillVector<double> scores;
  for (const RowIndex row : rows)
    std::ranges::copy(scored.predictions[row], std::back_inserter(scores));
  const v1::Evaluation own = Measure(scored.spec, ground_truth, scores, baseline, scored.decision);
  v1::Segment segment;
  segment.set_column(field.name);
  segment.set_value(value);
  segment.set_rows(rows.size());
  *segment.mutable_metrics() = own.metrics();
  *segment.mutable_baseline() = own.baseline();
  return segment;
}

struct LossSums {
  double rows = 0;
  double sum = 0;
  double squares = 0;

  void Add(double loss) { *this = {rows + 1, sum + loss, squares + loss * loss}; }
  LossSums Without(const LossSums& part) const {
    return {rows - part.rows, sum - part.sum, squares - part.squares};
  }
  double mean() const { return sum / rows; }
  double variance_of_mean() const { return (squares / rows - mean() * mean()) / (rows - 1); }
};

struct WeakGroup {
  size_t column = 0;
  std::string name;
  std::vector<RowIndex> rows;
  double mean_loss = 0;
};

// The group with the highest mean loss among those that are clearly worse than the other rows.
// Welch's test uses the group's own variance, so one outlier does not make it so; and its bar is
// high, because many groups are tried.
WeakGroup WeakestGroup(const Grouping& grouping, std::span<const double> losses,
                       std::span<const RowIndex> numbers, double design_effect) {
  constexpr double kFewestRows = 30;
  constexpr double kLeastRatio = 1.5;
  constexpr double kLeastRatioToAll = 1.25;
  constexpr double kLeastZ = 3;
  std::vector<LossSums> groups(grouping.names.size());
  LossSums all;
  for (size_t i = 0; i < numbers.size(); ++i) {
    groups[grouping.of_row[i]].Add(losses[numbers[i]]);
    all.Add(losses[numbers[i]]);
  }
  WeakGroup weakest;
  size_t found = groups.size();
  for (size_t group = 0; group < groups.size(); ++group) {
    const LossSums& own = groups[group];
    const LossSums rest = all.Without(own);
    if (std::min(own.rows, rest.rows) < kFewestRows || grouping.names[group] == kOtherGroup)
      continue;
    const double error =
        std::sqrt(design_effect * std::max(own.variance_of_mean() + rest.variance_of_mean(), 0.0));
    if (own.mean() > std::max({weakest.mean_loss, kLeastRatio * rest.mean(),
                               kLeastRatioToAll * all.mean(), rest.mean() + kLeastZ * error})) {
      weakest = {.name = grouping.names[group], .mean_loss = own.mean()};
      found = group;
    }
  }
  for (size_t i = 0; i < numbers.size() && found < groups.size(); ++i) {
    if (grouping.of_row[i] == found) weakest.rows.push_back(numbers[i]);
  }
  return weakest;
}

// The actual and the predicted value of a row.
std::pair<double, double> ValuesOver(const ScoredRows& scored, size_t row) {
  const OutputSpec& spec = scored.spec;
  const std::span<const double> own = scored.predictions[row];
  if (!spec.classifies()) return {scored.ground_truth.targets[0][row], own[0]};
  const int32_t label = spec.positive >= 0 ? spec.positive : spec.Decide(own);
  const double predicted = spec.has_probabilities ? own[label] : spec.Decide(own) == label ? 1 : 0;
  return {scored.ground_truth.classes[row] == label ? 1 : 0, predicted};
}

std::string SubjectOver(const OutputSpec& spec) {
  if (!spec.classifies()) return "the mean of " + Quote(spec.targets[0]);
  return spec.positive >= 0 ? "the fraction of " + Quote(spec.labels[spec.positive])
                            : "the accuracy";
}

}  // namespace

void AddSegments(const ScoredRows& scored, std::span<const double> baseline, const Field& field,
                 const Column& column, v1::Evaluation& out) {
  const Grouping grouping = GroupRows(field.type, column, kAskedLimits);
  std::vector<std::vector<RowIndex>> members(grouping.names.size());
  for (RowIndex row = 0; row < grouping.of_row.size(); ++row)
    members[grouping.of_row[row]].push_back(row);
  for (size_t group = 0; group < members.size(); ++group) {
    ThrowIfCancelled();
    if (!members[group].empty())
      *out.add_segments() =
          MeasureSegment(scored, baseline, members[group], field, grouping.names[group]);
  }
}

void AddWorstSegments(const ScoredRows& scored, std::span<const double> baseline,
                      std::span<const Field> fields, const Table& sample,
                      std::span<const RowIndex> numbers, v1::Evaluation& out) {
  constexpr size_t kMostSegments = 5;
  const SpillVector<double> losses =
      RowLosses(TrainedLoss(scored.spec), scored.spec, scored.ground_truth, scored.predictions);
  const double design_effect = scored.ground_truth.DesignEffect();
  std::vector<WeakGroup> groups(fields.size());
  ParallelFor(fields.size(), [&](size_t i) {
    groups[i] = WeakestGroup(GroupRows(fields[i].type, sample.columns[i], kUnaskedLimits), losses,
                             numbers, design_effect);
    groups[i].column = i;
  });
  std::erase_if(groups, [](const WeakGroup& group) { return group.rows.empty(); });
  std::ranges::stable_sort(groups, std::greater(), &WeakGroup::mean_loss);
  groups.erase(std::ranges::unique(groups, {}, &WeakGroup::rows).begin(), groups.end());
  groups.resize(std::min(groups.size(), kMostSegments));
  for (const WeakGroup& group : groups)
    *out.add_worst_segments() =
        MeasureSegment(scored, baseline, group.rows, fields[group.column], group.name);
}

void AddTimeCurve(const ScoredRows& scored, const Field& field, std::span<const double> times,
                  v1::Evaluation& out) {
  constexpr size_t kPeriods = 20;
  struct PeriodSums {
    double start = HUGE_VAL;
    size_t rows = 0;
    long double actual = 0;
    long double predicted = 0;
  };
  const NumberSummary range = SummarizeNumbers(times, Rows::All(times.size()));
  const double half_length = range.max / 2 - range.min / 2;
  std::vector<PeriodSums> periods(kPeriods);
  for (size_t row = 0; row < times.size(); ++row) {
    if (std::isnan(times[row])) continue;
    const double place = half_length > 0 ? (times[row] / 2 - range.min / 2) / half_length : 0;
    PeriodSums& period = periods[std::min(static_cast<size_t>(place * kPeriods), kPeriods - 1)];
    const auto [actual, predicted] = ValuesOver(scored, row);
    period = {std::min(period.start, times[row]), period.rows + 1, period.actual + actual,
              period.predicted + predicted};
  }
  v1::TimeCurve& curve = *out.mutable_over_time();
  curve.set_column(field.name);
  curve.set_subject(SubjectOver(scored.spec));
  for (const PeriodSums& sums : periods) {
    if (sums.rows == 0) continue;
    v1::Period& period = *curve.add_periods();
    period.set_start(ValueText(field.type, sums.start));
    period.set_rows(sums.rows);
    period.set_actual(static_cast<double>(sums.actual / sums.rows));
    period.set_predicted(static_cast<double>(sums.predicted / sums.rows));
  }
}

}  // namespace fitd
