#include "engine/evaluation/splits/folds.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/training/split_columns.h"

namespace fitd {
namespace {

constexpr size_t kDefaultFolds = 5;

absl::Status TooFew(size_t have, std::string_view noun, size_t folds) {
  return Error(reason::kUnsuitableData, "{} cannot make {}; use fewer `spec.splitting.folds`",
               Count(have, noun), Count(folds, "fold"));
}

Random RandomFor(const TrainingPlan& plan, size_t repeat) {
  return Random(plan.resolved.spec.seed(), kFoldStream + repeat);
}

}  // namespace

absl::StatusOr<Folds> Folds::Make(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                  const v1::Splitting& splitting) {
  Folds folds;
  folds.rows_.assign(rows.begin(), rows.end());
  folds.pooled_ = splitting.leave_one_out();
  const bool grouped = !plan.groups.names.empty();
  if (folds.pooled_ && !plan.output_spec.is_supervised()) {
    return Error(reason::kInvalidRequest,
                 "leave-one-out pools predictions, which only classification and regression have; "
                 "use `spec.splitting.folds=10`");
  }
  if (rows.size() < 2) return TooFew(rows.size(), "row", 2);
  if (folds.pooled_ && !grouped) {
    const SpillVector<RowIndex> first_copies = plan.ground_truth.FirstCopies(rows);
    std::vector<int32_t>& own = folds.of_position_.emplace_back();
    for (size_t i = 0; i < rows.size(); ++i) {
      const bool is_copy = !first_copies.empty() && first_copies[i] != i;
      own.push_back(is_copy ? own[first_copies[i]] : static_cast<int32_t>(folds.per_repeat_++));
    }
    if (folds.per_repeat_ < 2) return TooFew(1, "distinct row", 2);
    return folds;
  }
  const size_t repeats = std::max(splitting.repeats(), 1);
  folds.per_repeat_ = splitting.has_validation_fraction() ? 1
                      : splitting.has_folds()             ? splitting.folds()
                                                          : kDefaultFolds;
  const bool from_sets = folds.pooled_ || !splitting.fold_column().empty();
  if (from_sets) FITD_RETURN_IF_ERROR(folds.FromSets(folds.pooled_ ? plan.groups : plan.folds));
  if (!folds.pooled_ && folds.per_repeat_ * repeats > kMaxFolds) {
    return Error(reason::kLimitExceeded, "there may be at most {} folds over all repeats, not {}",
                 kMaxFolds, folds.per_repeat_ * repeats);
  }
  for (size_t repeat = 0; repeat < repeats && !from_sets; ++repeat) {
    folds.of_position_.emplace_back(rows.size(), -1);
    if (splitting.has_validation_fraction()) {
      FITD_RETURN_IF_ERROR(folds.Validate(plan, splitting.validation_fraction(), repeat));
    } else if (!plan.times.empty()) {
      FITD_RETURN_IF_ERROR(folds.CutTimes(plan));
    } else {
      FITD_RETURN_IF_ERROR(grouped ? folds.DealGroups(plan, repeat) : folds.Deal(plan, repeat));
    }
  }
  if (!folds.pooled_) folds.WarnOfRareClasses(plan);
  return folds;
}

std::string Folds::Name(size_t fold) const {
  if (!names_.empty()) return names_[fold];
  if (per_repeat_ == count() || per_repeat_ == 1) return std::to_string(fold + 1);
  return fmt::format("{}.{}", fold / per_repeat_ + 1, fold % per_repeat_ + 1);
}

RowSplit Folds::Split(size_t fold) const {
  const std::vector<int32_t>& folds = of_position_[fold / per_repeat_];
  const auto own = static_cast<int32_t>(fold % per_repeat_);
  RowSplit split;
  for (size_t position = 0; position < rows_.size(); ++position) {
    if (folds[position] == own) {
      split.held_out.push_back(rows_[position]);
    } else if (!ordered_ || folds[position] < own) {
      split.train.push_back(rows_[position]);
    }
  }
  return split;
}

absl::Status Folds::FromSets(const RowSets& sets) {
  std::vector<int32_t> fold_of_set(sets.names.size(), -1);
  for (const RowIndex row : rows_) fold_of_set[sets.of_row[row]] = 0;
  for (size_t set = 0; set < fold_of_set.size(); ++set) {
    if (fold_of_set[set] < 0) continue;
    fold_of_set[set] = static_cast<int32_t>(names_.size());
    names_.push_back(sets.names[set]);
  }
  per_repeat_ = names_.size();
  if (per_repeat_ < 2) {
    return Error(reason::kUnsuitableData, "the rows to divide into folds all belong to {}",
                 Quote(names_[0]));
  }
  std::vector<int32_t>& own = of_position_.emplace_back();
  for (const RowIndex row : rows_) own.push_back(fold_of_set[sets.of_row[row]]);
  return absl::OkStatus();
}

absl::Status Folds::Validate(const TrainingPlan& plan, double fraction, size_t repeat) {
  const size_t count = std::llround(fraction * static_cast<double>(rows_.size()));
  const RowSplit split = SetAside(plan, rows_, count, RandomFor(plan, repeat));
  if (split.held_out.empty()) {
    return Error(reason::kUnsuitableData,
                 "none of the {} can be set aside for validation; raise its fraction, or use "
                 "`spec.splitting.folds`",
                 Count(rows_.size(), "row"));
  }
  for (const RowIndex position : split.held_out) of_position_[repeat][position] = 0;
  return absl::OkStatus();
}

// Dealing one class after the other keeps both the folds and each class within one row of even. A
// fold that got several copies at once sits out until the others have caught up.
absl::Status Folds::Deal(const TrainingPlan& plan, size_t repeat) {
  if (rows_.size() < per_repeat_) return TooFew(rows_.size(), "row", per_repeat_);
  const Strata strata(plan.ground_truth, rows_, RandomFor(plan, repeat));
  std::vector<size_t> sizes(per_repeat_);
  size_t turn = 0;
  for (const std::vector<RowIndex>& stratum : strata.classes()) {
    for (const RowIndex position : stratum) {
      while (sizes[turn % per_repeat_] > turn / per_repeat_) ++turn;
      const size_t fold = turn++ % per_repeat_;
      of_position_[repeat][position] = static_cast<int32_t>(fold);
      sizes[fold] += strata.RowsOf(position);
    }
  }
  if (turn < per_repeat_) return TooFew(turn, "distinct row", per_repeat_);
  strata.PassToCopies(of_position_[repeat]);
  return absl::OkStatus();
}

// Large groups go first, each to the fold that so far has the smallest fraction of its classes.
// Sizes count only by their power of two, which leaves the seed a say.
absl::Status Folds::DealGroups(const TrainingPlan& plan, size_t repeat) {
  auto groups = ShuffleGroups(plan.groups, rows_, RandomFor(plan, repeat));
  if (groups.size() < per_repeat_) return TooFew(groups.size(), "group", per_repeat_);
  std::ranges::stable_sort(groups, std::greater(),
                           [](const auto& group) { return std::bit_width(group.size()); });
  const auto class_at = [&](RowIndex position) -> size_t {
    return plan.output_spec.classifies() ? plan.ground_truth.classes[rows_[position]] : 0;
  };
  std::vector<double> totals(plan.output_spec.classifies() ? plan.output_spec.outputs() : 1);
  for (RowIndex position = 0; position < rows_.size(); ++position) ++totals[class_at(position)];
  std::vector<std::vector<double>> fractions(totals.size(), std::vector<double>(per_repeat_));
  std::vector<size_t> sizes(per_repeat_);
  std::vector<std::pair<double, size_t>> crowding(per_repeat_);
  for (const std::vector<RowIndex>& group : groups) {
    for (size_t fold = 0; fold < per_repeat_; ++fold) crowding[fold] = {0, sizes[fold]};
    for (const RowIndex position : group) {
      const size_t k = class_at(position);
      for (size_t fold = 0; fold < per_repeat_; ++fold)
        crowding[fold].first += fractions[k][fold] / totals[k];
    }
    const auto fold = std::ranges::min_element(crowding) - crowding.begin();
    sizes[fold] += group.size();
    for (const RowIndex position : group) {
      of_position_[repeat][position] = static_cast<int32_t>(fold);
      fractions[class_at(position)][fold] += 1 / totals[class_at(position)];
    }
  }
  return absl::OkStatus();
}

// Cuts time into one more stretch than there are folds. The first is only ever trained on.
absl::Status Folds::CutTimes(const TrainingPlan& plan) {
  ordered_ = true;
  const std::vector<double> times = SortedTimes(plan, rows_);
  std::vector<double> instants = times;
  instants.erase(std::unique(instants.begin(), instants.end()), instants.end());
  if (instants.size() <= per_repeat_) return TooFew(instants.size(), "distinct time", per_repeat_);
  std::vector<double> starts;
  size_t start = 0;
  for (size_t fold = 0; fold < per_repeat_; ++fold) {
    const double even =
        times[times.size() - (per_repeat_ - fold) * (times.size() / (per_repeat_ + 1))];
    const size_t ideal = std::ranges::lower_bound(instants, even) - instants.begin();
    start = std::clamp(ideal, start + 1, instants.size() - (per_repeat_ - fold));
    starts.push_back(instants[start]);
  }
  for (size_t position = 0; position < rows_.size(); ++position) {
    const auto later = std::ranges::upper_bound(starts, plan.times[rows_[position]]);
    of_position_[0][position] = static_cast<int32_t>(later - starts.begin()) - 1;
  }
  return absl::OkStatus();
}

void Folds::WarnOfRareClasses(const TrainingPlan& plan) {
  if (!plan.output_spec.classifies()) return;
  std::vector<size_t> counts(plan.output_spec.outputs());
  for (const RowIndex row : rows_) ++counts[plan.ground_truth.classes[row]];
  std::vector<std::string> rare;
  for (size_t k = 0; k < counts.size(); ++k) {
    if (counts[k] < per_repeat_) rare.push_back(plan.output_spec.labels[k]);
  }
  if (rare.empty()) return;
  warnings_.push_back(
      {"CLASS_RARER_THAN_FOLDS",
       fmt::format("there are fewer rows of {} than the {} folds, so some folds are "
                   "scored without them",
                   QuoteAll(rare), per_repeat_),
       plan.output_spec.targets[0]});
}

std::function<std::vector<std::vector<RowIndex>>(std::span<const RowIndex>, size_t)> InnerFolder(
    const TrainingPlan& plan) {
  return [&plan](std::span<const RowIndex> rows, size_t count) {
    std::vector<std::vector<RowIndex>> positions;
    const auto is_known = [&](RowIndex row) { return plan.ground_truth.IsKnown(row); };
    if (!plan.times.empty() || !std::ranges::all_of(rows, is_known)) return positions;
    v1::Splitting splitting;
    splitting.set_folds(static_cast<int32_t>(count));
    const absl::StatusOr<Folds> folds = Folds::Make(plan, rows, splitting);
    if (!folds.ok()) return positions;
    positions.resize(count);
    for (RowIndex position = 0; position < rows.size(); ++position)
      positions[folds->of_position(0)[position]].push_back(position);
    return positions;
  };
}

}  // namespace fitd
