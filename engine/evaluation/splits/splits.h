// Seeded ways to divide some ascending rows of a plan's table: by class, by group or by time. None
// parts a row from its copies.
#pragma once

#include "engine/base/random.h"
#include "engine/training/training_plan.h"

namespace fitd {

// Each use of a seed has a stream of its own, apart from the low numbers that learners use. A use
// may add up to 2^32 to its number.
enum Stream : uint64_t {
  kHoldoutStream = uint64_t{1} << 48,
  kInnerStream = kHoldoutStream + 1,
  kFoldStream = uint64_t{2} << 48,
  kSearchStream = uint64_t{3} << 48,
  kSampleStream = uint64_t{4} << 48,
  kShuffleStream = uint64_t{5} << 48,
};

// The positions in some rows of each class, shuffled. Regression has one class. Of a row's copies
// only the first is listed, and stands for all of them.
class Strata {
 public:
  Strata(const Labels& ground_truth, std::span<const RowIndex> rows, Random random);

  const std::vector<std::vector<RowIndex>>& classes() const { return classes_; }
  // How many rows a position stands for.
  size_t RowsOf(RowIndex position) const { return sizes_.empty() ? 1 : sizes_[position]; }

  // Gives each copy what the listed position has.
  template <typename T>
  void PassToCopies(std::vector<T>& by_position) const {
    for (size_t i = 0; i < first_copies_.size(); ++i)
      by_position[i] = by_position[first_copies_[i]];
  }

 private:
  SpillVector<RowIndex> first_copies_;
  std::vector<RowIndex> sizes_;
  std::vector<std::vector<RowIndex>> classes_;
};

// The positions in `rows` of each group that occurs. The groups are shuffled.
std::vector<std::vector<RowIndex>> ShuffleGroups(const RowSets& groups,
                                                 std::span<const RowIndex> rows, Random random);

// The times of `rows`, ascending.
std::vector<double> SortedTimes(const TrainingPlan& plan, std::span<const RowIndex> rows);

// Holds out about `count` of the positions in `rows`: the latest, or whole groups, or else each
// class in proportion. Some rows always stay, and except by time some of each class, so fewer may
// go.
RowSplit SetAside(const TrainingPlan& plan, std::span<const RowIndex> rows, size_t count,
                  Random random);

// Replaces positions in `rows` by the rows themselves.
RowSplit ToRows(RowSplit positions, std::span<const RowIndex> rows);

// The rows of the plan's table that Train fits on and holds out.
RowSplit SplitForHoldout(const TrainingPlan& plan, std::optional<double> fraction);

// About `count` of `rows`, at random and each class in proportion. Every class keeps a row.
std::vector<RowIndex> Sample(const TrainingPlan& plan, std::span<const RowIndex> rows,
                             size_t count);

// The split for TrainingData::inner_split. It views `plan`.
std::function<RowSplit(std::span<const RowIndex>, double)> InnerSplitter(const TrainingPlan& plan);

Labels LabelsOfRows(const TrainingPlan& plan, std::span<const RowIndex> rows);

}  // namespace fitd
