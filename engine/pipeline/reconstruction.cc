#include "engine/pipeline/reconstruction.h"

#include <algorithm>

#include "engine/base/wording.h"

namespace fitd {
namespace {

// For each input: its one number, or its levels' indicators. Empty if it has neither.
std::vector<std::vector<size_t>> TraceInputs(const Pipeline& pipeline) {
  const std::span<const FeatureInfo> features = pipeline.members.front().features();
  std::vector<std::vector<size_t>> traced(pipeline.inputs.size());
  for (size_t j = 0; j < CountDense(features); ++j) {
    const FeatureInfo& feature = features[j];
    const Field& input = pipeline.inputs[feature.column];
    const bool is_category = input.type == ColumnType::kCategory &&
                             feature.kind == FeatureKind::kIndicator &&
                             feature.name != MissingIndicator(input.name).name;
    if (is_category || (input.type == ColumnType::kNumber && feature.name == input.name))
      traced[feature.column].push_back(j);
  }
  return traced;
}

}  // namespace

absl::Status CheckReconstruction(const Pipeline& pipeline) {
  const Pipeline::Member& member = pipeline.members.front();
  if (pipeline.output_spec.task != Task::kProjection || !member.steps.empty()) {
    return Error(reason::kInvalidRequest,
                 "only a model of pca, without steps, can reconstruct rows");
  }
  const std::vector<std::vector<size_t>> traced = TraceInputs(pipeline);
  for (size_t i = 0; i < traced.size(); ++i) {
    if (!traced[i].empty()) continue;
    return Error(
        reason::kInvalidRequest,
        "the column {} cannot be reconstructed; only plain numbers and one-hot categories can",
        Quote(pipeline.inputs[i].name));
  }
  return absl::OkStatus();
}

void AddReconstruction(const Pipeline& pipeline, std::span<const double> features, size_t rows,
                       v1::Table& table) {
  const std::span<const FeatureInfo> infos = pipeline.members.front().features();
  const size_t width = CountDense(infos);
  const std::vector<std::vector<size_t>> traced = TraceInputs(pipeline);
  for (size_t i = 0; i < traced.size(); ++i) {
    v1::Column& column = *table.add_columns();
    column.set_name(pipeline.inputs[i].name);
    for (size_t row = 0; row < rows; ++row) {
      const size_t j =
          std::ranges::max(traced[i], {}, [&](size_t own) { return features[row * width + own]; });
      if (pipeline.inputs[i].type == ColumnType::kNumber) {
        column.add_numbers(infos[j].center + infos[j].scale * features[row * width + j]);
      } else {
        column.add_strings(infos[j].name.substr(column.name().size() + 1));
      }
    }
  }
}

}  // namespace fitd
