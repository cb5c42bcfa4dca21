#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <limits>
#include "engine/base/cancellation.h"
#include "engine/base/params.h"
#include "engine/base/ranks.h"
#include "engine/base/status.h"
#include "engine/base/warning.h"
#include "engine/features/feature_source.h"
#include "engine/learners/model.h"
#include "engine/learners/remedy.h"

namespace fitd {

// Two disjoint lists of rows, each ascending.
struct RowSplit {
  std::vector<RowIndex> train;
  std::vector<RowIndex> held_out;
};

// What followed each row's action.
struct Transitions {
  std::span<const double> rewards;
  std::span<const uint8_t> ends;  // 1 where nothing follows, and the next state does not count.
  const FeatureSource& next;      // The same features as the rows' own.
};

// At least one row and one feature. Every row has a finite target and a positive weight.
struct TrainingData {
  const FeatureSource& features;
  Task task;
  // The number of classes (2 or more), or of targets. A rare class may have no row in a fold.
  size_t outputs;
  // Each row's class or action. It is negative for a row without one, if the learner takes those.
  std::span<const int32_t> classes;
  std::span<const double> targets;  // Regression: all rows of one target, then of the next.
  std::span<const double>
      weights;  // Empty if all are 1. A sample weight of 2 counts the row twice.
  // Sets aside about `fraction` of these rows, in the way that suits the data (by class, group or
  // time), for early stopping and the like. `held_out` is empty if there are too few.
  std::function<RowSplit(double fraction)> inner_split;
  // For reports; either may be empty. The labels or targets, and each row's place in the table.
  std::span<const std::string> output_names;
  std::span<const RowIndex> table_rows;
  const Transitions* transitions = nullptr;  // For a policy.
  // For each row, the first of its copies, which may be itself; empty if no row has any. A learner
  // that scores itself on some rows must not have fitted their copies.
  std::span<const RowIndex> first_copies;
  // Deals the rows into `count` folds, by class or group, and returns each fold's rows. That is
  // empty if they are too few or ordered in time. It may be unset.
  std::function<std::vector<std::vector<RowIndex>>(size_t count)> inner_folds;
  // Only BoostOwnRows() is given rows that other ranks share in.
  Ranks ranks;

  size_t rows() const { return features.rows(); }
  size_t all_rows() const { return rows() + ranks.other_rows; }
  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  size_t FirstCopy(size_t row) const { return first_copies.empty() ? row : first_copies[row]; }
  std::string OutputName(size_t output) const {
    return output_names.empty() ? std::to_string(output) : output_names[output];
  }
  // As a user counts them: from 1.
  size_t RowNumber(size_t row) const { return (table_rows.empty() ? row : table_rows[row]) + 1; }
};

// The best prediction that ignores the features: each class's fraction of the weight, or each
// target's weighted mean.
std::vector<double> BaselinePrediction(const TrainingData& data);

class SharedWork;

struct FitContext {
  // Reports the fraction of the work that is done, from 0 to 1. Before the end it is also a
  // cancellation point, which throws `Cancelled`. It is cheap; call it from one thread at a time.
  void Checkpoint(double done) const {
    if (done < 1) ThrowIfCancelled();
    on_progress(done);
  }

  uint64_t seed = 0;
  std::function<void(double)> on_progress = [](double) {};
  // Where a search keeps what its trials derive from these very features; usually null.
  SharedWork* shared = nullptr;
  // A learner that can work batch by batch does so if all rows would not fit in this.
  double memory_bytes = std::numeric_limits<double>::infinity();
  // A model of this learner and these features to warm start from, if its traits allow that.
  const Model* parent = nullptr;
  double parent_rows = 0;  // That it was fitted on.
  // Takes a progress message, such as an epoch's loss, to go with the next Checkpoint().
  std::function<void(std::string)> note = [](const std::string&) {};
  // Set if boosting is to run on several machines. It gives them the training data and what its
  // argument writes, and returns the archive of their result.
  std::function<absl::StatusOr<std::string>(absl::FunctionRef<void(ArchiveWriter)>)> run_on_ranks;
};

enum class StopReason { kSolved, kConverged, kIterationLimit, kEarlyStopping, kNoImprovement };

// A term of a linear model, in the columns' own units.
struct Coefficient {
  std::string term;   // "intercept", or a feature's name.
  size_t output = 0;  // The class or target that it scores. With two classes, only class 1.
  double estimate = 0;
  // Present where the theory gives them: no regularization, and a term that the data determine.
  std::optional<double> std_error;
  std::optional<double> statistic;  // t or z.
  std::optional<double> p_value;
};

// Part of what a model learned, for people. A learner cuts it to about kMaxReportLines rows, and
// says so in the title.
struct LearnedTable {
  struct Column {
    std::string name;
    std::vector<double> numbers;  // Or `strings`. All columns are equally long.
    std::vector<std::string> strings;
  };
  std::string title;
  std::vector<Column> columns;
};
inline constexpr size_t kMaxReportLines = 500;

struct FitReport {
  StopReason stop_reason = StopReason::kSolved;
  int64_t iterations = 0;
  ParamMap chosen;  // What each parameter left at "auto" became.
  std::vector<std::pair<std::string, double>> statistics;  // Such as "residual_std_error".
  std::vector<Coefficient> coefficients;  // For each output: the intercept, then each feature.
  std::vector<double> importances;  // Empty, or each feature's importance; they sum to 1 or 0.
  std::vector<Warning> warnings;
  std::vector<std::string> rules;  // Indented lines, cut to about kMaxReportLines.
  std::vector<LearnedTable> learned;
  // The mean loss after each round or epoch; either may be empty.
  std::vector<double> training_losses;
  std::vector<double> validation_losses;
  std::vector<double> explained_variance;  // The fraction of the variance that each of a
                                           // projection's components explains.
};

struct FitResult {
  std::unique_ptr<const Model> model;
  FitReport report;
};

// An algorithm with checked parameters. It keeps nothing between fits.
class Learner {
 public:
  virtual ~Learner() = default;

  virtual FeatureNeeds needs() const = 0;

  virtual TrainingLoss LossFor(Task /*task*/) const { return {}; }

  // Roughly the least memory that Fit() allocates, so that hopeless work is refused at once.
  virtual double EstimateBytes(size_t rows, const ModelShape& shape) const = 0;

  // The same data and seed give the same model at any thread count. Running out of iterations is
  // not an error: the report says so.
  //
  // A fit can be cancelled, as engine/base/cancellation.h describes. It must reach a cancellation
  // point several times a second, let `Cancelled` pass, and hold what it allocates in owners that
  // free it on the way out.
  virtual absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                        const FitContext& context) const = 0;
};

enum class Explainability { kLow, kMedium, kHigh };

enum class Reads { kTables, kImages, kSequences };

// What a learner can do. The pipeline checks a request against it, and the conformance tests
// choose their data by it.
struct LearnerTraits {
  std::vector<Task> tasks;
  bool several_targets = false;
  bool row_weights = false;
  // Whether a weight of 2 gives the model of the row twice, up to rounding. Sampling rows, counting
  // them or stopping early make that only approximate.
  bool exact_weights = false;
  bool uses_features = true;
  bool sparse = false;  // Whether it asks for sparse features, with some parameters at least.
  // Whether its time grows with the square of the rows, or faster.
  bool is_quadratic = false;
  // Those of the column options `weight`, `distribution` and `monotonic` that it takes.
  std::vector<std::string> column_options;
  Explainability explainability = Explainability::kLow;
  bool unlabelled_rows =
      false;  // Whether a classifier also learns from unlabelled rows (semi-supervised).
  bool warm_starts = false;      // Whether it takes FitContext::parent.
  Reads reads = Reads::kTables;  // What it cannot do without.

  bool Does(Task task) const { return std::find(tasks.begin(), tasks.end(), task) != tasks.end(); }
};

struct LearnerSpec;

// The learner that a wrapper, such as bagging, is handed.
struct BaseLearner {
  const LearnerSpec* spec;
  std::shared_ptr<const Learner> learner;
};

using ModelLoader = absl::FunctionRef<absl::StatusOr<std::unique_ptr<const Model>>(
    const ArchiveReader& in, const ModelShape& shape)>;

// All that fitd knows of a learner. Each declares its own beside its code.
struct LearnerSpec {
  std::string name;
  std::string summary;  // One sentence.
  LearnerTraits traits;
  std::vector<ParamSpec> params;
  // Each value is already within its range; this checks how they combine.
  absl::StatusOr<std::unique_ptr<const Learner>> (*create)(const Params& params);
  // Copies what Model::Save() wrote, and checks every size and index: the file may be damaged.
  absl::StatusOr<std::unique_ptr<const Model>> (*load)(const ArchiveReader& in,
                                                       const ModelShape& shape);

  // A wrapper has these two instead. It has a text parameter `base`, and its model saves the base's
  // name as the text "base".
  absl::StatusOr<std::unique_ptr<const Learner>> (*create_around)(const Params& params,
                                                                  BaseLearner base);
  absl::StatusOr<std::unique_ptr<const Model>> (*load_around)(const ArchiveReader& in,
                                                              const ModelShape& shape,
                                                              ModelLoader load_base);

  // What to use when a job has too little memory, as in "kernel=linear".
  std::string leaner_alternative;
  std::vector<Remedy> if_overfit;
  std::vector<Remedy> if_underfit;
  ParamMap default_base_params;  // A wrapper's defaults for its default base.
};

}  // namespace fitd
