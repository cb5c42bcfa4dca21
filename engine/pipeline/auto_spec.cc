#include "engine/pipeline/auto_spec.h"

#include <algorithm>

#include "engine/learners/all_learners.h"

namespace fitd {

const LearnerSpec& AutoSpec() {
  static const auto& spec = *new LearnerSpec{
      .name = std::string(kAutoLearner),
      .summary = "Tries learners and settings within a time limit, and blends the best.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .several_targets = true,
                 .row_weights = true},
      .params = {{.name = "blend",
                  .type = ParamType::kBoolean,
                  .default_value = true,
                  .help = "Whether to average several models where that scores better than one."},
                 {.name = "explainable",
                  .type = ParamType::kBoolean,
                  .default_value = false,
                  .help = "Whether to choose only one linear model or small tree."},
                 {.name = "max_prediction_microseconds",
                  .type = ParamType::kNumber,
                  .default_value = "none",
                  .range = {.low = 0, .excludes_low = true},
                  .choices = {"none"},
                  .log_scale = true,
                  .help =
                      "The most microseconds that scoring one row may take, the network aside."}},
      .if_underfit = {Remedy::Other("raise `spec.search.time_limit`")},
  };
  return spec;
}

std::vector<const LearnerSpec*> ListedLearners() {
  std::vector<const LearnerSpec*> learners = {&AutoSpec()};
  for (const LearnerSpec& learner : AllLearners()) learners.push_back(&learner);
  std::ranges::sort(learners, {}, &LearnerSpec::name);
  return learners;
}

}  // namespace fitd
