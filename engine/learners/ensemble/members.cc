#include "engine/learners/ensemble/members.h"

#include <mutex>

#include "engine/base/buffer.h"
#include "engine/base/parallel.h"
#include "engine/learners/fractions.h"

namespace fitd {

void ForEachMember(size_t members, const FitContext& context, absl::FunctionRef<void(size_t)> fit) {
  std::mutex mutex;
  size_t done = 0;
  ParallelFor(members, [&](size_t member) {
    fit(member);
    const std::lock_guard lock(mutex);
    context.Checkpoint(static_cast<double>(++done) / static_cast<double>(members));
  });
}

std::vector<double> MeanImportances(std::span<const std::vector<double>> of_members) {
  std::vector<double> mean;
  for (const std::vector<double>& own : of_members) {
    mean.resize(std::max(mean.size(), own.size()));
    for (size_t feature = 0; feature < own.size(); ++feature) mean[feature] += own[feature];
  }
  ScaleToFractions(mean);
  return mean;
}

SparseCopy::SparseCopy(SparseRows all, Rows rows) {
  if (all.starts == nullptr) return;
  starts_.push_back(0);
  rows.ForEach([&](size_t, size_t row) {
    entries_.insert(entries_.end(), all[row].begin(), all[row].end());
    starts_.push_back(entries_.size());
  });
}

void PredictRows(const Model& model, const TrainingData& data, Rows rows,
                 absl::FunctionRef<void(size_t, std::span<const double>)> take) {
  const size_t dense = CountDense(data.features.features());
  ParallelBlocks(rows.size(), FeatureBlock::kMaxRows, [&](size_t begin, size_t end) {
    const Rows block = rows.Slice(begin, end);
    Buffer<double> values(dense * block.size());
    for (size_t feature = 0; feature < dense; ++feature) {
      data.features.Read(feature, block, &values[feature * block.size()]);
    }
    const SparseCopy sparse(data.features.sparse(), block);
    std::vector<double> predictions(block.size() * data.outputs);
    model.Predict({values.data(), block.size(), sparse.view()}, predictions);
    block.ForEach([&](size_t i, size_t row) {
      take(row, std::span(predictions).subspan(i * data.outputs, data.outputs));
    });
  });
}

}  // namespace fitd
