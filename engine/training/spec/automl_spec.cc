#include "engine/training/spec/automl_spec.h"

#include <algorithm>

#include "engine/learners/all_learners.h"

namespace fitd {

const LearnerListing& AutoMlListing() {
  static const auto& listing = *new LearnerListing{
      .name = "auto",
      .summary =
          "AutoML: tries learners and hyperparameters within a time limit, and builds an ensemble "
          "of the best.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .column_options = {"monotonic"}},
      .params = {{.name = "blend",
                  .type = ParamType::kBoolean,
                  .default_value = true,
                  .help = "Whether to average several models where that scores better than one."},
                 {.name = "explainable",
                  .type = ParamType::kBoolean,
                  .default_value = false,
                  .help = "Whether to choose only one linear model or small tree."},
                 {.name = "exportable",
                  .type = ParamType::kBoolean,
                  .default_value = false,
                  .help =
                      "Whether to try only learners and features that can be exported to ONNX."},
                 {.name = "max_prediction_microseconds",
                  .type = ParamType::kNumber,
                  .default_value = "none",
                  .range = {.low = 0, .excludes_low = true},
                  .choices = {"none"},
                  .log_scale = true,
                  .help =
                      "The most microseconds that scoring one row may take, the network aside."}},
  };
  return listing;
}

std::vector<LearnerListing> ListedLearners() {
  std::vector<LearnerListing> listings = {AutoMlListing()};
  for (const LearnerSpec& learner : AllLearners())
    listings.push_back({learner.name, learner.summary, learner.traits, learner.params});
  std::ranges::sort(listings, {}, &LearnerListing::name);
  return listings;
}

absl::StatusOr<AutoMlOptions> AutoMlOptions::From(const Params& params, const ParamMap& given) {
  AutoMlOptions options{params.Boolean("blend"), params.Boolean("explainable"),
                        params.Boolean("exportable")};
  if (given.contains("blend") && options.blend && options.explainable) {
    return Error(reason::kInvalidParameter,
                 "explainable=true chooses one model, so it cannot blend; leave out one of them");
  }
  options.blend &= !options.explainable;
  if (const auto* bound = std::get_if<double>(&params.values().at("max_prediction_microseconds")))
    options.max_prediction_microseconds = *bound;
  return options;
}

}  // namespace fitd
