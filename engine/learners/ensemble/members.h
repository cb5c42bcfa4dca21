// What every ensemble does with its members.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "engine/learners/learner.h"

namespace fitd {

// Calls fit(member) for each, in parallel, and reports the progress.
void ForEachMember(size_t members, const FitContext& context, absl::FunctionRef<void(size_t)> fit);

// Empty if the members have none.
std::vector<double> MeanImportances(std::span<const std::vector<double>> of_members);

// A copy of the sparse features of some rows.
class SparseCopy {
 public:
  SparseCopy(SparseRows all, Rows rows);
  SparseRows view() const { return {starts_.empty() ? nullptr : starts_.data(), entries_.data()}; }

 private:
  std::vector<uint64_t> starts_;
  std::vector<SparseEntry> entries_;
};

// Calls take(row, prediction) for each of `rows` of the training data, from several threads.
void PredictRows(const Model& model, const TrainingData& data, Rows rows,
                 absl::FunctionRef<void(size_t, std::span<const double>)> take);

}  // namespace fitd
