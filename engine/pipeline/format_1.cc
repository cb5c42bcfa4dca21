#include "engine/pipeline/format_1.h"

#include "engine/pipeline/class_weights.h"
#include "engine/pipeline/messages.h"

namespace fitd {

absl::Status RecoverTrainingLoss(const ArchiveReader& in, TrainedModel& model) {
  Pipeline& pipeline = model.pipeline;
  OutputSpec& output_spec = pipeline.output_spec;
  const ParamMap params = ToParams(model.record.params()).value_or(ParamMap());
  if (output_spec.classifies()) {
    output_spec.class_weights = ClassWeights(output_spec, params, [&] {
                                  return pipeline.baseline;
                                }).value_or(std::vector<double>());
    return absl::OkStatus();
  }
  const auto objective = params.find("objective");
  const auto alpha = params.find("alpha");
  if (output_spec.task != Task::kRegression || pipeline.members[0].learner != "gradient_boosting" ||
      objective == params.end() || objective->second != ParamValue("quantile") ||
      alpha == params.end()) {
    return absl::OkStatus();
  }
  const double* quantile = std::get_if<double>(&alpha->second);
  if (quantile == nullptr || !(*quantile > 0 && *quantile < 1)) return absl::OkStatus();
  output_spec.loss = {RowLoss::kPinball, *quantile};
  // Boosting starts from that quantile of the training rows.
  FITD_ASSIGN_OR_RETURN(pipeline.baseline,
                        in.GetFinite("member0/model/base", output_spec.outputs()));
  return absl::OkStatus();
}

}  // namespace fitd
