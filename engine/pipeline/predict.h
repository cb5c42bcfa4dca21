#pragma once

#include "engine/base/sum_accumulator.h"
#include "engine/pipeline/kept_columns.h"
#include "engine/pipeline/pipeline.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

// The most numbers and labels in one response, which bounds what a request can make fitd allocate.
inline constexpr size_t kMaxResponseCells = size_t{1} << 23;

// What a caller asks for, besides the rows.
struct PredictOptions {
  std::span<const int> outputs;
  std::optional<double> interval;
  std::span<const std::string* const> keep_columns;
};

// Pipeline::Score() within the limit on a response, which has `cells_per_row`. It counts the gaps
// and unseen levels of each input, and adds the rows to any tally for drift.
struct ServedScores {
  std::vector<double> scores;
  std::vector<CellCounts> counts;
};
absl::StatusOr<ServedScores> ScoreToServe(const Pipeline& pipeline, const Table& table, Rows rows,
                                          size_t cells_per_row, Deadline deadline,
                                          SumAccumulator* traffic);

// Pipeline::ScoreAuxiliary(), which refuses what overflows.
absl::StatusOr<std::vector<double>> DetailToServe(const Pipeline& pipeline,
                                                  AuxiliaryOutput auxiliary, const Table& table,
                                                  Rows rows, Deadline deadline);

// The columns that a caller asked of one pipeline, which it views.
class Predictor {
 public:
  static absl::StatusOr<Predictor> Create(const Pipeline& pipeline, const PredictOptions& options);

  // The columns that Predict() needs.
  std::span<const Field> fields() const {
    return kept_.size() > 0 ? kept_.fields() : pipeline_.inputs;
  }

  // Whether the inputs alone will do, as long as they arrive as numbers.
  bool needs_only_inputs() const { return kept_.are_all_inputs(); }

  // How many rows make a response of about a megabyte, and in good time.
  size_t BatchRows() const;

  // Fills in the response's table and counts for `rows`, and adds them to any tally for drift.
  absl::Status Predict(const Table& table, Rows rows, v1::PredictResponse& response,
                       Deadline deadline = {}, SumAccumulator* traffic = nullptr) const;

 private:
  Predictor(const Pipeline& pipeline, std::span<const int> outputs);
  size_t CellsPerRow() const;
  absl::Status AddOutput(v1::Output output, const Table& table, Rows rows,
                         std::span<const double> scores, Deadline deadline,
                         v1::Table& answer) const;

  const Pipeline& pipeline_;
  std::vector<v1::Output> outputs_;
  std::optional<v1::Explanation> explanation_;
  std::vector<double> error_bounds_;  // Empty without an interval.
  KeptColumns kept_;
};

// Adds the columns that Predict gives for the prediction and, if there are any, the probabilities.
void AddPredictions(const OutputSpec& output_spec, std::span<const double> scores,
                    v1::Table& table);

}  // namespace fitd
