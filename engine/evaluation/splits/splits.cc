#include "engine/evaluation/splits/splits.h"

#include <algorithm>
#include <cmath>

namespace fitd {
namespace {

size_t ClassOf(const Labels& ground_truth, RowIndex row) {
  return ground_truth.classes.empty() ? 0 : std::max(ground_truth.classes[row], 0);
}

void HoldByClass(const Labels& ground_truth, std::span<const RowIndex> rows, size_t count,
                 Random random, std::vector<bool>& held) {
  // Rounding the running total, not each class's part, keeps the sum at `count`.
  size_t seen = 0;
  size_t taken = 0;
  const Strata strata(ground_truth, rows, random);
  for (const std::vector<RowIndex>& stratum : strata.classes()) {
    for (const RowIndex position : stratum) seen += strata.RowsOf(position);
    const size_t due = (seen * count + rows.size() / 2) / rows.size();
    for (size_t i = 1; i < stratum.size() && taken < due; ++i) {
      // Copies go only if that brings the count nearer.
      if (taken > 0 && 2 * taken + strata.RowsOf(stratum[i]) > 2 * due) continue;
      held[stratum[i]] = true;
      taken += strata.RowsOf(stratum[i]);
    }
  }
  strata.PassToCopies(held);
}

void HoldByGroup(const TrainingPlan& plan, std::span<const RowIndex> rows, size_t count,
                 Random random, std::vector<bool>& held) {
  std::vector<size_t> left(plan.output_spec.labels.size() + 1);
  for (const RowIndex row : rows) ++left[ClassOf(plan.ground_truth, row)];
  size_t taken = 0;
  for (const std::vector<RowIndex>& group : ShuffleGroups(plan.groups, rows, random)) {
    // After the first, a group goes only if that brings the count nearer.
    if (taken > 0 && 2 * taken + group.size() > 2 * count) continue;
    bool takes_last = false;
    for (const RowIndex position : group)
      takes_last |= --left[ClassOf(plan.ground_truth, rows[position])] == 0;
    for (const RowIndex position : group) {
      held[position] = !takes_last;
      ++(takes_last ? left[ClassOf(plan.ground_truth, rows[position])] : taken);
    }
  }
}

// Rows of one instant stay together, on the side that leaves the count nearer.
void HoldLatest(const TrainingPlan& plan, std::span<const RowIndex> rows, size_t count,
                std::vector<bool>& held) {
  const std::vector<double> times = SortedTimes(plan, rows);
  const auto ideal = times.end() - static_cast<ptrdiff_t>(std::min(count, times.size()));
  const auto [first, last] = std::ranges::equal_range(times, *ideal);
  const bool earlier =
      first != times.begin() && (last == times.end() || ideal - first <= last - ideal);
  if (!earlier && last == times.end()) return;
  const double start = earlier ? *first : *last;
  for (size_t position = 0; position < rows.size(); ++position)
    held[position] = plan.times[rows[position]] >= start;
}

RowSplit Divide(const std::vector<bool>& held) {
  RowSplit split;
  split.train.reserve(held.size());
  for (RowIndex position = 0; position < held.size(); ++position) {
    (held[position] ? split.held_out : split.train).push_back(position);
  }
  return split;
}

}  // namespace

Strata::Strata(const Labels& ground_truth, std::span<const RowIndex> rows, Random random)
    : first_copies_(ground_truth.FirstCopies(rows)), sizes_(first_copies_.size()) {
  for (const RowIndex first : first_copies_) ++sizes_[first];
  for (RowIndex position = 0; position < rows.size(); ++position) {
    if (RowsOf(position) == 0) continue;
    const size_t stratum = ClassOf(ground_truth, rows[position]);
    if (stratum >= classes_.size()) classes_.resize(stratum + 1);
    classes_[stratum].push_back(position);
  }
  for (std::vector<RowIndex>& stratum : classes_) random.Shuffle(std::span(stratum));
}

std::vector<std::vector<RowIndex>> ShuffleGroups(const RowSets& groups,
                                                 std::span<const RowIndex> rows, Random random) {
  std::vector<std::vector<RowIndex>> members(groups.names.size());
  for (RowIndex position = 0; position < rows.size(); ++position) {
    members[groups.of_row[rows[position]]].push_back(position);
  }
  std::erase_if(members, [](const std::vector<RowIndex>& group) { return group.empty(); });
  random.Shuffle(std::span(members));
  return members;
}

std::vector<double> SortedTimes(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  std::vector<double> times;
  times.reserve(rows.size());
  for (const RowIndex row : rows) times.push_back(plan.times[row]);
  std::ranges::sort(times);
  return times;
}

RowSplit SetAside(const TrainingPlan& plan, std::span<const RowIndex> rows, size_t count,
                  Random random) {
  std::vector<bool> held(rows.size());
  if (count == 0) return Divide(held);
  if (!plan.times.empty()) {
    HoldLatest(plan, rows, count, held);
  } else if (!plan.groups.names.empty()) {
    HoldByGroup(plan, rows, count, random, held);
  } else {
    HoldByClass(plan.ground_truth, rows, count, random, held);
  }
  return Divide(held);
}

RowSplit ToRows(RowSplit positions, std::span<const RowIndex> rows) {
  for (std::vector<RowIndex>* part : {&positions.train, &positions.held_out}) {
    for (RowIndex& position : *part) position = rows[position];
  }
  return positions;
}

RowSplit SplitForHoldout(const TrainingPlan& plan, std::optional<double> fraction) {
  constexpr double kDefaultFraction = 0.2;
  constexpr size_t kMaxDefaultRows = 20'000;
  const auto rows = static_cast<double>(plan.rows.size());
  size_t count = std::llround(fraction.value_or(kDefaultFraction) * rows);
  if (!fraction) count = std::min(count, kMaxDefaultRows);
  return ToRows(SetAside(plan, plan.rows, count, Random(plan.resolved.spec.seed(), kHoldoutStream)),
                plan.rows);
}

std::vector<RowIndex> Sample(const TrainingPlan& plan, std::span<const RowIndex> rows,
                             size_t count) {
  if (count >= rows.size()) return {rows.begin(), rows.end()};
  std::vector<bool> left_out(rows.size());
  HoldByClass(plan.ground_truth, rows, rows.size() - count,
              Random(plan.resolved.spec.seed(), kSampleStream), left_out);
  return ToRows(Divide(left_out), rows).train;
}

std::function<RowSplit(std::span<const RowIndex>, double)> InnerSplitter(const TrainingPlan& plan) {
  return [&plan](std::span<const RowIndex> rows, double fraction) {
    return SetAside(plan, rows, std::llround(fraction * static_cast<double>(rows.size())),
                    Random(plan.resolved.spec.seed(), kInnerStream));
  };
}

Labels LabelsOfRows(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  Labels ground_truth;
  ground_truth.Append(plan.ground_truth, Rows::Ascending(rows));
  return ground_truth;
}

}  // namespace fitd
