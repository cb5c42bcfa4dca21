#include "engine/training/trained_model.h"

#include "engine/training/class_weights.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

// A file of format 1 does not state the loss that its model was trained for. This takes it from the
// hyperparameters in the record.
absl::Status RecoverTrainingLoss(const ArchiveReader& arrays, TrainedModel& model) {
  Pipeline& pipeline = model.pipeline;
  OutputSpec& spec = pipeline.output_spec;
  const ParamMap params = ToParams(model.record.params()).value_or(ParamMap());
  if (spec.classifies()) {
    spec.class_weights = ClassWeights(spec, params, [&] {
                           return pipeline.baseline;
                         }).value_or(std::vector<double>());
    return absl::OkStatus();
  }
  const auto objective = params.find("objective");
  const auto alpha = params.find("alpha");
  if (pipeline.graph.primary().learner != "gradient_boosting" || objective == params.end() ||
      objective->second != ParamValue("quantile") || alpha == params.end()) {
    return absl::OkStatus();
  }
  const double* quantile = std::get_if<double>(&alpha->second);
  if (quantile == nullptr || !(*quantile > 0 && *quantile < 1)) return absl::OkStatus();
  spec.loss = {RowLoss::kPinball, *quantile};
  // Boosting starts from that quantile of the training rows.
  FITD_ASSIGN_OR_RETURN(pipeline.baseline, arrays.GetFinite("member0/model/base", spec.outputs()));
  return absl::OkStatus();
}

bool HasBackgroundRows(const ModelGraph::Member& member) {
  return member.background.size() > CountDense(member.preprocessor.encoder->features());
}

}  // namespace

absl::Status WriteModelFile(const TrainedModel& model,
                            absl::FunctionRef<absl::Status(std::string_view)> sink) {
  return EncodeModelFile(SerializeInOrder(model.record), model.pipeline, sink);
}

absl::StatusOr<TrainedModel> ReadModelFile(std::string_view bytes) {
  FITD_ASSIGN_OR_RETURN(ModelFile file, DecodeModelFile(bytes));
  TrainedModel model{.pipeline = std::move(file.pipeline)};
  if (!model.record.ParseFromString(std::string(file.record)))
    return Error(reason::kDamagedFile, "the model file is damaged: its record cannot be parsed");
  if (file.format_version == 1)
    FITD_RETURN_IF_ERROR(RecoverTrainingLoss(file.pipeline_arrays, model));
  // In a file whose record lacks this field, the background rows are real ones.
  const ModelGraph& graph = model.pipeline.graph;
  model.record.set_holds_training_rows(graph.holds_training_rows() ||
                                       (!model.record.has_holds_training_rows() &&
                                        std::ranges::any_of(graph.members(), HasBackgroundRows)));
  return model;
}

}  // namespace fitd
