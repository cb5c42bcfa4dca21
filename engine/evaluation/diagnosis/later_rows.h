// A random split lets a model fill in between the dates that it saw. In service it gets later
// dates, where that may be worth nothing.
#pragma once

#include "engine/evaluation/model_selection.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

struct LaterRowsCheck {
  v1::LaterRows scores;
  bool is_much_worse = false;
  std::string summary;  // Both errors, as a sentence without its full stop.
  std::string advice;
};

// Whether CheckLaterRows() may have anything to do.
bool MayRelyOnDate(const TrainingPlan& plan);

// If the model's error on `held_out` depends on a date, fits it again on the plan's earlier rows
// and scores it on the later ones, just as naming that time column would.
absl::StatusOr<std::optional<LaterRowsCheck>> CheckLaterRows(const TrainingPlan& plan,
                                                             const Selected& model,
                                                             std::span<const RowIndex> held_out,
                                                             const WorkContext& context);

}  // namespace fitd
