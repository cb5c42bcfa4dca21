// The two kinds of job, from a dataset to a result. Both score only rows that the fit never saw.
#pragma once

#include <optional>

#include "engine/evaluation/model_selection.h"
#include "engine/table/dataset.h"
#include "engine/training/trained_model.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// What each refuses beyond ResolveSpec(), also without looking at any rows.
absl::Status CheckTraining(const v1::Spec& spec, std::optional<double> holdout_fraction);
absl::Status CheckCrossValidation(const v1::Spec& spec);

// Is shown the model before any refit, with the dataset's rows that it has not seen.
using HoldoutObserver = std::function<void(const Pipeline&, std::span<const RowIndex> held_out)>;

absl::StatusOr<TrainedModel> Train(const v1::Spec& spec, std::optional<double> holdout_fraction,
                                   const Dataset& dataset, ModelSelector select,
                                   const WorkContext& context = {},
                                   const TrainedModel* parent = nullptr,
                                   const HoldoutObserver& on_holdout = nullptr);

absl::StatusOr<v1::CrossValidation> CrossValidate(const v1::Spec& spec, const Dataset& dataset,
                                                  ModelSelector select,
                                                  const WorkContext& context = {},
                                                  bool with_predictions = false);

}  // namespace fitd
