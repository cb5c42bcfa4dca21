#include "engine/runtime/outputs/reconstruction.h"

#include <algorithm>

#include "engine/base/wording.h"

namespace fitd {
namespace {

// For each input: its one number, or its categories' indicators. Empty if it has neither.
std::vector<std::vector<size_t>> TraceInputs(const Pipeline& pipeline) {
  const std::span<const FeatureInfo> features = pipeline.graph.features();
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
  if (pipeline.graph.AuxiliaryColumns(AuxiliaryOutput::kReconstruction).empty() ||
      !pipeline.graph.primary().preprocessor.steps.empty()) {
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

void AddReconstruction(const Pipeline& pipeline, std::span<const double> features,
                       OutputTable& out) {
  const std::span<const FeatureInfo> infos = pipeline.graph.features();
  const size_t width = CountDense(infos);
  const std::vector<std::vector<size_t>> traced = TraceInputs(pipeline);
  for (size_t i = 0; i < traced.size(); ++i) {
    const Field& input = pipeline.inputs[i];
    const bool is_number = input.type == ColumnType::kNumber;
    const std::span<double> numbers = is_number ? out.AddNumbers(input.name) : std::span<double>();
    const std::span<std::string> texts =
        is_number ? std::span<std::string>() : out.AddTexts(input.name);
    for (size_t row = 0; row < out.rows; ++row) {
      const size_t j =
          std::ranges::max(traced[i], {}, [&](size_t own) { return features[row * width + own]; });
      if (is_number) {
        numbers[row] = infos[j].center + infos[j].scale * features[row * width + j];
      } else {
        texts[row] = infos[j].name.substr(input.name.size() + 1);
      }
    }
  }
}

}  // namespace fitd
