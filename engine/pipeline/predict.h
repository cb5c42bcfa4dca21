#pragma once

#include "engine/pipeline/pipeline.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

// The most numbers and labels in one response, which bounds what a request can make fitd allocate.
inline constexpr size_t kMaxResponseCells = size_t{1} << 23;

// The columns that a caller asked of one pipeline, which it views.
class Predictor {
 public:
  static absl::StatusOr<Predictor> Create(const Pipeline& pipeline, std::span<const int> outputs);

  // How many rows make a response of about a megabyte.
  size_t BatchRows() const;

  // Fills in the response's table and counts for `rows`.
  absl::Status Predict(const Table& table, Rows rows, v1::PredictResponse& response,
                       Deadline deadline = {}) const;

 private:
  Predictor(const Pipeline& pipeline, std::span<const int> outputs);
  size_t CellsPerRow() const;

  const Pipeline& pipeline_;
  std::vector<v1::Output> outputs_;
};

// Adds the columns that Predict gives for the prediction and, if there are any, the probabilities.
void AddAnswers(const Outcome& outcome, std::span<const double> scores, v1::Table& table);

}  // namespace fitd
