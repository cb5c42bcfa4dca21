#include "engine/learners/blocks.h"

#include "engine/base/parallel.h"

namespace fitd {

void ForEachBlock(const FeatureSource& rows, size_t width,
                  absl::FunctionRef<void(const FeatureBlock&, size_t, std::span<double>)> use) {
  const size_t dense = CountDense(rows.features());
  // A block of a wide table is cut down to about the size of a core's cache.
  const size_t block_rows =
      std::clamp<size_t>((size_t{1} << 16) / (dense + 1), 8, FeatureBlock::kMaxRows);
  ParallelBlocks(rows.rows(), block_rows, [&](size_t begin, size_t end) {
    thread_local std::vector<double> scratch;
    const size_t count = end - begin;
    scratch.resize(std::max(scratch.size(), count * (dense + width)));
    if (count == 1) rows.ReadRow(begin, {scratch.data(), dense});
    for (size_t feature = 0; feature < dense && count > 1; ++feature) {
      rows.Read(feature, Rows::Range(begin, end), &scratch[feature * count]);
    }
    use({scratch.data(), count, rows.sparse().From(begin)}, begin,
        std::span(scratch).subspan(dense * count, count * width));
  });
}

std::vector<double> PredictInBlocks(
    const FeatureSource& rows, size_t width,
    absl::FunctionRef<void(const FeatureBlock&, std::span<double>)> predict) {
  std::vector<double> values(rows.rows() * width);
  ForEachBlock(rows, 0, [&](const FeatureBlock& block, size_t first, auto) {
    predict(block, std::span(values).subspan(first * width, block.rows * width));
  });
  return values;
}

std::vector<double> PredictInBlocks(const Model& model, const FeatureSource& rows, size_t outputs) {
  return PredictInBlocks(rows, outputs, [&](const FeatureBlock& block, std::span<double> out) {
    model.Predict(block, out);
  });
}

std::vector<double> PredictInBlocks(const Model& model, const FeatureSource& rows,
                                    AuxiliaryOutput auxiliary) {
  return PredictInBlocks(rows, model.AuxiliaryColumns(auxiliary).size(),
                         [&](const FeatureBlock& block, std::span<double> out) {
                           model.PredictAuxiliary(auxiliary, block, out);
                         });
}

}  // namespace fitd
