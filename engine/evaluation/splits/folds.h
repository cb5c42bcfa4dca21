#pragma once

#include "engine/training/training_plan.h"

namespace fitd {

// The folds of some rows, in one or more repeats. Each holds out at least one row and keeps one.
class Folds {
 public:
  // `rows` is an ascending part of the plan's. The plan says which columns divide them.
  static absl::StatusOr<Folds> Make(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                    const v1::Splitting& splitting);

  // Over all repeats. Those of the first repeat come first.
  size_t count() const { return per_repeat_ * of_position_.size(); }
  size_t per_repeat() const { return per_repeat_; }
  std::string Name(size_t fold) const;

  std::span<const RowIndex> rows() const { return rows_; }
  // For each of rows(): the fold of this repeat that holds it out, or -1.
  std::span<const int32_t> of_position(size_t repeat) const { return of_position_[repeat]; }
  // Rows of the plan's table.
  RowSplit Split(size_t fold) const;

  // Whether each fold trains on all the other folds' rows, and on no more.
  bool is_partition() const { return !ordered_ && per_repeat_ > 1; }
  // Whether the folds are too small to be scored alone.
  bool is_pooled() const { return pooled_; }
  // Whether each fold is just one row, with any copies of it.
  bool is_row_by_row() const { return pooled_ && names_.empty(); }

  const std::vector<Warning>& warnings() const { return warnings_; }

 private:
  absl::Status FromSets(const RowSets& sets);
  absl::Status Validate(const TrainingPlan& plan, double fraction, size_t repeat);
  absl::Status Deal(const TrainingPlan& plan, size_t repeat);
  absl::Status DealGroups(const TrainingPlan& plan, size_t repeat);
  absl::Status CutTimes(const TrainingPlan& plan);
  void WarnOfRareClasses(const TrainingPlan& plan);

  std::vector<RowIndex> rows_;
  std::vector<std::vector<int32_t>> of_position_;
  std::vector<std::string> names_;  // Empty if they are numbered.
  size_t per_repeat_ = 0;
  bool ordered_ = false;  // A fold trains only on the folds before it.
  bool pooled_ = false;
  std::vector<Warning> warnings_;
};

// The folds for TrainingData::inner_folds. It views `plan`.
std::function<std::vector<std::vector<RowIndex>>(std::span<const RowIndex>, size_t)> InnerFolder(
    const TrainingPlan& plan);

}  // namespace fitd
