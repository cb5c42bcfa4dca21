// Seeded ways to divide rows. Each takes ascending rows of a plan's table.
#pragma once

#include "engine/pipeline/training_plan.h"

namespace fitd {

// Holds out `count` of the positions in `rows` at random, each class in proportion. Every class
// keeps a training row, so fewer may be held out.
RowSplit HoldOut(const Truth& truth, std::span<const RowIndex> rows, size_t count, uint64_t seed);

// The split for TrainingData::inner_split. It views `plan`.
std::function<RowSplit(std::span<const RowIndex>, double)> InnerSplitter(const TrainingPlan& plan);

struct Folds {
  std::vector<std::string> names;
  std::vector<int32_t> of_row;  // For each of the plan's rows, by position.
  std::vector<Warning> warnings;
};

// The folds that the plan's spec asks for. None is empty.
absl::StatusOr<Folds> MakeFolds(const TrainingPlan& plan, const Dataset& dataset);

}  // namespace fitd
