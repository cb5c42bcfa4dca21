#include "engine/interop/onnx_export.h"

#include <nlohmann/json.hpp>

#include "engine/base/wording.h"
#include "engine/interop/onnx_file.h"

namespace fitd {
namespace {

// A threshold may equal a probability of the held-out rows, which must then reach it although the
// last digits differ.
constexpr double kRoundingAllowance = 1e-12;

// As OutputSpec::Decide().
Tensor PredictedLabels(const OutputSpec& spec, const Tensor& scores) {
  const auto positive = static_cast<double>(spec.positive);
  const Tensor classes = spec.threshold
                             ? AsIntegers(Where(IsAtLeast(ColumnRange(scores, spec.positive, 1),
                                                          *spec.threshold - kRoundingAllowance),
                                                positive, 1 - positive))
                             : Op("ArgMax", {scores}, {{"axis", 1}});
  return Op("Gather", {TensorConstant{{std::ssize(spec.labels)}, spec.labels}, classes});
}

absl::StatusOr<std::string> Describe(const Pipeline& pipeline, const std::string& name) {
  const OutputSpec& spec = pipeline.output_spec;
  TensorGraph graph;
  OnnxInterface interface{.name = name};
  std::vector<Tensor> columns;
  for (const Field& input : pipeline.inputs) {
    if (input.name == "prediction" || input.name == "probabilities") {
      return Error(reason::kNotExportable,
                   "the column {} has the name of an output; rename it, and train again",
                   Quote(input.name));
    }
    columns.push_back(Tensor::Add(graph, {}));
    interface.inputs.push_back({input.name, columns.back().node(), !HoldsNumbers(input.type), 1});
  }
  FITD_ASSIGN_OR_RETURN(Tensor scores,
                        pipeline.graph.Export(pipeline.inputs, columns, spec.task, spec.outputs()));
  if (spec.exposure) {
    const Tensor& exposure = columns[*spec.exposure];
    scores = scores * Where(IsBelow(0.0, exposure), exposure, kMissing);
  }
  if (spec.classifies()) {
    interface.outputs.push_back({"prediction", PredictedLabels(spec, scores).node(), true, 1});
    interface.metadata["labels"] = nlohmann::json(spec.labels).dump();
  }
  if (!spec.classifies() || spec.has_probabilities) {
    interface.outputs.push_back(
        {spec.classifies() ? "probabilities" : "prediction", scores.node(), false, spec.outputs()});
  }
  interface.metadata["targets"] = nlohmann::json(spec.targets).dump();
  return WriteOnnx(std::move(graph), interface);
}

}  // namespace

absl::StatusOr<std::string> ExportOnnx(const Pipeline& pipeline, const std::string& name) {
  absl::StatusOr<std::string> file = Describe(pipeline, name);
  if (file.ok()) return file;
  return Error(reason::kNotExportable,
               "{} cannot be exported to ONNX: {}. Or export fitd's own model file, which the "
               "embedded runtime scores without a server",
               name, MessageOf(file.status()));
}

}  // namespace fitd
