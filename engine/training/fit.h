#pragma once

#include "engine/runtime/pipeline.h"
#include "engine/training/machines.h"
#include "engine/training/training_plan.h"

namespace fitd {

struct FitOptions {
  // Divides the positions of `rows` (rows of the plan's table), for TrainingData::inner_split.
  std::function<RowSplit(std::span<const RowIndex> rows, double fraction)> split;
  // The same for TrainingData::inner_folds.
  std::function<std::vector<std::vector<RowIndex>>(std::span<const RowIndex> rows, size_t count)>
      folds;
  // Takes the fraction that is done, and the learner's latest status.
  std::function<void(double, std::string_view)> progress = [](double, std::string_view) {};
  double memory_bytes = std::numeric_limits<double>::infinity();
  Machines* machines = nullptr;  // If boosting is to use them.

  // For a learner. It views this.
  FitContext Context(uint64_t seed) const;
};

struct FittedPipeline {
  Pipeline pipeline;
  ParamMap params;   // The learner's, with what "auto" became.
  FitReport report;  // Its warnings include those of the columns.
  std::vector<ColumnReport> columns;
  // The rows that it was fitted on, less any that impute=drop left out.
  std::vector<RowIndex> rows;
  std::vector<RowIndex> unlabelled;
};

// Preprocessing that was fitted on some of a plan's rows, and those rows as it encodes them. Any
// learner with the same needs can be fitted on it. It views the plan.
class PreparedRows {
 public:
  // `rows` is an ascending part of the plan's. No other row affects the result, but for
  // those without a target, if the learner uses them.
  static absl::StatusOr<std::unique_ptr<PreparedRows>> Create(const TrainingPlan& plan,
                                                              const ResolvedSpec& resolved,
                                                              std::span<const RowIndex> rows,
                                                              Machines* machines = nullptr);

  // The rows for `resolved`'s learner, unless it could not be fitted on them. The result views this
  // and `options`, and holds until the next call.
  absl::StatusOr<TrainingData> DataFor(const ResolvedSpec& resolved, const FitOptions& options);

  const Preprocessor& preprocessor() const { return preprocessor_; }
  const std::vector<ColumnReport>& columns() const { return columns_; }

  // Fits the learner and hands over the preprocessing.
  absl::StatusOr<FittedPipeline> Finish(const ResolvedSpec& resolved, const FitOptions& options) &&;
  // The same with models that were fitted on parts of the rows, each with its own preprocessing.
  // `report` is of the first.
  FittedPipeline Assemble(const ResolvedSpec& resolved, ModelGraph graph, FitReport report) &&;
  // A model of these rows' features, as a graph has it.
  ModelGraph::Member MemberOf(const ResolvedSpec& resolved,
                              std::unique_ptr<const Model> model) const;

 private:
  explicit PreparedRows(const TrainingPlan& plan) : plan_(plan) {}

  absl::Status FitPreprocessing(const ResolvedSpec& resolved, Machines* machines);
  void InheritPreprocessing();
  TrainingData Data() const;
  std::vector<double> Baseline(const TrainingLoss& loss) const;
  void AddTransitions();

  const TrainingPlan& plan_;
  std::vector<RowIndex> rows_;
  SpillVector<int32_t> classes_;
  SpillVector<double> targets_;
  SpillVector<double> weights_;
  std::vector<double> class_weights_;
  SpillVector<double> class_weighted_;
  SpillVector<RowIndex> first_copies_;
  Preprocessor preprocessor_;
  std::optional<PreprocessedRows> features_;
  std::vector<uint8_t> ends_;
  std::vector<double> rewards_;
  std::optional<PreprocessedRows> next_features_;
  std::optional<Transitions> transitions_;
  std::vector<ColumnReport> columns_;
  std::vector<Warning> warnings_;
};

// Fits the preprocessing and the model of the plan's spec, or of a variant, on `rows`.
absl::StatusOr<FittedPipeline> FitPipeline(const TrainingPlan& plan, const ResolvedSpec& resolved,
                                           std::span<const RowIndex> rows,
                                           const FitOptions& options);

}  // namespace fitd
