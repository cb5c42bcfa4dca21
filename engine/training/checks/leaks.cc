// A sample of the rows is sorted by the column. If the column decides the target, the target then
// hardly changes from one row to the next, far less than it does in random order. That holds
// whatever the shape of the relation, and for missing values as for others.
#include "engine/training/checks/leaks.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr size_t kSampleRows = 2048;
// The most of the random order's change that is left. For two classes of equal size it means about
// 99% accuracy, and for a straight line an R2 of about 0.998.
constexpr double kLeftOver = 0.04;
// Where random order changes less than this, a column can look perfect by luck.
constexpr double kLeastChange = 10;

// The sampled rows in random order, with their class or the rank of their number.
struct Sample {
  std::vector<RowIndex> rows;
  std::vector<double> targets;
  bool ranked = false;
  double distinct = 0;
  double random_change = 0;  // From one row to the next, on average.

  double Change(size_t a, size_t b) const {
    return ranked ? std::abs(targets[a] - targets[b]) : targets[a] != targets[b];
  }
};

Sample TakeSample(const TrainingPlan& plan, size_t target) {
  Sample sample{.ranked = !plan.output_spec.classifies()};
  Random random(0);
  const std::vector<RowIndex> drawn = DrawSpread(Rows::List(plan.rows), kSampleRows, random);
  // Copies of a row would lie side by side in any column's order.
  const SpillVector<RowIndex> first_copies = plan.ground_truth.FirstCopies(drawn);
  for (size_t i = 0; i < drawn.size(); ++i) {
    if (first_copies.empty() || first_copies[i] == i) sample.rows.push_back(drawn[i]);
  }
  const size_t count = sample.rows.size();
  random.Shuffle(std::span(sample.rows));
  for (const RowIndex row : sample.rows) {
    sample.targets.push_back(sample.ranked ? plan.ground_truth.targets[target][row]
                                           : plan.ground_truth.classes[row]);
  }
  std::vector<double> values = sample.targets;
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  for (double& value : sample.targets)
    value = std::lower_bound(values.begin(), values.end(), value) - values.begin();
  sample.distinct = values.size();
  for (size_t i = 1; i < count; ++i) sample.random_change += sample.Change(i - 1, i) / (count - 1);
  return sample;
}

bool Decides(const Column& column, const Sample& sample) {
  const bool numbers = column.type == ColumnType::kNumber;
  std::vector<std::pair<double, size_t>> order;
  for (const RowIndex row : sample.rows) {
    const double value = numbers ? column.numbers[row] : column.codes[row];
    order.emplace_back(column.IsMissing(row) ? HUGE_VAL : value, order.size());
  }
  // Without branches, which could not be predicted.
  boost::sort::pdqsort_branchless(order.begin(), order.end(), [](const auto& a, const auto& b) {
    return static_cast<int>(a.first < b.first) |
           (static_cast<int>(a.first == b.first) & static_cast<int>(a.second < b.second));
  });

  // Categories have no order, so only rows of the same one are compared. Among numbers, even a
  // perfect column must change once for each further value of the target.
  const double unavoidable = numbers ? sample.distinct - 1 : 0;
  double change = 0;
  size_t pairs = 0;
  for (size_t i = 1; i < order.size(); ++i) {
    if (!numbers && order[i - 1].first != order[i].first) continue;
    change += sample.Change(order[i - 1].second, order[i].second);
    ++pairs;
  }
  const double by_chance = pairs * sample.random_change - unavoidable;
  return 2 * pairs >= order.size() && by_chance >= kLeastChange &&
         change - unavoidable <= kLeftOver * by_chance;
}

// The time of a row is known beforehand, and scores on later rows show what it is worth. A date
// that only some rows have, such as that of a cancellation, may well be a leak.
bool IsPlainTime(const TrainingPlan& plan, size_t input) {
  const Field& field = plan.resolved.inputs[input].field;
  const auto is_missing = [&](RowIndex row) { return plan.table.columns[input].IsMissing(row); };
  return field.name == plan.resolved.spec.splitting().time_column() ||
         (field.type == ColumnType::kDatetime && std::ranges::none_of(plan.rows, is_missing));
}

}  // namespace

void WarnOfLeaks(TrainingPlan& plan) {
  const std::vector<ResolvedColumn>& inputs = plan.resolved.inputs;
  for (size_t target = 0; target < plan.output_spec.targets.size(); ++target) {
    const Sample sample = TakeSample(plan, target);
    std::vector<uint8_t> decides(inputs.size());
    ParallelFor(inputs.size(),
                [&](size_t i) { decides[i] = Decides(plan.table.columns[i], sample); });
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string& name = inputs[i].field.name;
      if (decides[i] == 0 || inputs[i].is_exposure || IsPlainTime(plan, i)) continue;
      plan.warnings.push_back(
          {"TARGET_LEAK",
           fmt::format(
               "the column {} alone all but decides the target {}; if it is only known "
               "afterwards, the scores are too good, so leave it out with `spec.ignored_columns`",
               Quote(name), Quote(plan.output_spec.targets[target])),
           name});
    }
  }
}

}  // namespace fitd
