// Typed columns in, named columns out.
#pragma once

#include <absl/container/inlined_vector.h>

#include <map>
#include "engine/base/warning.h"
#include "engine/runtime/explanations/explanation.h"
#include "engine/runtime/outputs/kept_columns.h"
#include "engine/runtime/pipeline.h"
#include "engine/table/table_source.h"

namespace fitd {

// The most numbers and labels in one result, which bounds what a request can make fitd allocate.
inline constexpr size_t kMaxResponseCells = size_t{1} << 23;

enum class Output {
  kPrediction,
  kProbabilities,
  kEncoded,
  kComponents,
  kNeighbors,
  kReconstruction,
  kExplanation
};

// In the order of `Output`.
inline constexpr std::string_view kOutputNames[] = {"prediction", "probabilities", "encoded",
                                                    "components", "neighbors",     "reconstruction",
                                                    "explanation"};

// What a caller asks for, besides the rows.
struct PredictOptions {
  absl::InlinedVector<Output, 4> outputs;  // Empty for the prediction alone.
  std::optional<double> interval;
  std::vector<std::string> keep_columns;
  bool continues_on_error = false;
  size_t max_cells = kMaxResponseCells;

  bool Has(Output output) const { return std::ranges::count(outputs, output) > 0; }
};

// An input's cells that were accepted although they tell the model nothing.
struct InputCounts {
  std::string column;
  size_t missing = 0;
  size_t unseen = 0;
  std::vector<std::string> unseen_values;  // The first few.
};

struct PredictResult {
  OutputTable table;
  std::vector<InputCounts> inputs;  // Only those that have any.
  std::optional<ExplanationInfo> explanation;
  std::vector<Warning> warnings;  // About reading the rows, for the caller to fill in.
  // For monitoring: the model's scores, row after row, and the counts of every input.
  std::vector<double> scores;
  std::vector<CellCounts> counts;
  std::optional<std::vector<RowIndex>> scored_rows;  // If malformed ones were left out of those.
};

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
  RowPolicy policy() const {
    return continues_on_error_ ? RowPolicy::kKeepMalformed : RowPolicy::kKeepEmpty;
  }

  // How many rows make a response of about a megabyte, and in good time.
  size_t BatchRows() const;

  absl::StatusOr<PredictResult> Predict(const Table& table, Rows rows,
                                        Deadline deadline = {}) const;

 private:
  Predictor(const Pipeline& pipeline, const PredictOptions& options);

  size_t CellsPerRow() const;
  // Adds all but the kept columns to `result`, whose table has as many rows.
  absl::Status AddOutputs(const Table& table, Rows rows, Deadline deadline,
                          PredictResult& result) const;
  // Finds by bisection the rows that can be read but not predicted, such as an array of another
  // shape.
  absl::Status FindUnpredictable(const Table& table, std::span<const RowIndex> rows,
                                 Deadline deadline, std::map<size_t, absl::Status>& errors) const;
  absl::Status AddOutputsAroundErrors(const Table& table, Rows rows, Deadline deadline,
                                      PredictResult& result) const;
  absl::Status AddOutput(Output output, const Table& table, Rows rows, Deadline deadline,
                         PredictResult& result) const;

  const Pipeline& pipeline_;
  absl::InlinedVector<Output, 4> outputs_;
  std::optional<ExplanationInfo> explanation_;
  std::vector<double> error_bounds_;  // Empty without an interval.
  KeptColumns kept_;
  bool continues_on_error_;
  size_t max_cells_;
};

// Whether Output::kProbabilities may be asked for: those of the classes or of the clusters.
bool HasProbabilities(const Pipeline& pipeline);

// The columns of the prediction and of any probabilities, without rows.
OutputTable DescribeOutputs(const Pipeline& pipeline);

// The columns of the prediction and, if a classifier has them, the probabilities, for given scores.
OutputTable PredictionColumns(const OutputSpec& spec, std::span<const double> scores);

}  // namespace fitd
