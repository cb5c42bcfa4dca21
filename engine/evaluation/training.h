// The two kinds of job, from a dataset to a result. Both score only rows that the fit never saw.
#pragma once

#include <functional>
#include <optional>

#include "engine/pipeline/model_file.h"
#include "engine/table/dataset.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

struct WorkContext {
  // Takes the share that is done, and what is being done. Called from one thread at a time.
  std::function<void(double, std::string_view)> progress = [](double, std::string_view) {};
  double memory_bytes = std::numeric_limits<double>::infinity();
};

// What Train refuses beyond ResolveSpec(), also without looking at any rows.
absl::Status CheckHoldout(const v1::Spec& spec, std::optional<double> holdout_fraction);

absl::StatusOr<TrainedModel> Train(const v1::Spec& spec, std::optional<double> holdout_fraction,
                                   const Dataset& dataset, const WorkContext& context = {});

absl::StatusOr<v1::CrossValidation> CrossValidate(const v1::Spec& spec, const Dataset& dataset,
                                                  const WorkContext& context = {});

}  // namespace fitd
