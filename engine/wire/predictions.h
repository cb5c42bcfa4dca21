// Predict's options and results as messages.
#pragma once

#include "engine/runtime/predictor.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

absl::StatusOr<Output> ToOutput(int output);

// Of a PredictRequest or a PredictStreamRequest.
template <typename Request>
absl::StatusOr<PredictOptions> ToPredictOptions(const Request& request) {
  PredictOptions options{
      .keep_columns = {request.keep_columns().begin(), request.keep_columns().end()}};
  if (!v1::OnError_IsValid(request.on_error()))
    return Error(reason::kInvalidRequest, "the value {} of `on_error` is unknown",
                 static_cast<int>(request.on_error()));
  options.continues_on_error = request.on_error() == v1::ON_ERROR_CONTINUE;
  if (request.has_interval()) options.interval = request.interval();
  for (const int output : request.outputs()) {
    FITD_ASSIGN_OR_RETURN(options.outputs.emplace_back(), ToOutput(output));
  }
  return options;
}

// Appends the columns.
void PutColumns(OutputTable table, v1::Table& out);
// Fills in all but the model's name and id.
void PutResult(PredictResult result, v1::PredictResponse& out);

}  // namespace fitd
