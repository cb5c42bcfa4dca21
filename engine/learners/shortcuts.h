// Ways in which a learner can spare a search, or a cross-validation, fits from scratch. Each gives
// what those fits would, up to rounding and the solver's tolerance. docs/evaluation/search.md lists
// who has which.
#pragma once

#include <map>

#include "engine/learners/learner.h"

namespace fitd {

// What fits on the same training features can share, such as their bins. One fit at a time uses it.
class SharedWork {
 public:
  // The result of make(), which `key` must name together with all that it depends on.
  template <typename T, typename Make>
  static std::shared_ptr<const T> Get(const FitContext& context, const std::string& key,
                                      Make make) {
    if (context.shared == nullptr) return make();
    SharedWork& shared = *context.shared;
    // Only the latest is kept, so that a search along the key cannot fill the memory.
    if (shared.key_ != key) {
      shared = {};
      shared.value_ = make();
      shared.key_ = key;
    }
    return std::static_pointer_cast<const T>(shared.value_);
  }

 private:
  std::string key_;
  std::shared_ptr<const void> value_;
};

// Writes, for each row, the outputs for each value of a path in turn.
using PathPredictor = std::function<void(const FeatureBlock& rows, std::span<double> out)>;

// A learner that can be fitted for many values of one parameter at about the cost of one.
class PathLearner {
 public:
  virtual ~PathLearner() = default;

  // Empty if, with its present parameters, it has none.
  virtual std::string_view path_param() const = 0;

  // Its own value of that parameter does not count. `values` ascend.
  virtual absl::StatusOr<PathPredictor> FitPath(const TrainingData& data, const FitContext& context,
                                                std::span<const double> values) const = 0;
};

// Rows whose features are the same in every fold, but for the standardization of some.
struct FoldedData {
  const TrainingData& data;  // With no weights and no sparse feature.
  // For each feature: whether each fold gives it the deviation 1 over its own training rows.
  std::vector<bool> standardized;
};

// A PathLearner that predicts all folds from sums over each fold's rows.
class BlockLearner {
 public:
  virtual ~BlockLearner() = default;

  // What FitPath() on the other folds would give each row. Empty if the data do not suit.
  virtual std::vector<double> PredictOutOfFold(const FoldedData& folded,
                                               std::span<const int32_t> fold_of_row, size_t folds,
                                               std::span<const double> values) const = 0;
};

// A learner whose one fit on all rows tells what each row would get from a fit without it.
class LeaveOneOutLearner {
 public:
  virtual ~LeaveOneOutLearner() = default;

  // Each row's outputs, or NaN for a row that needs a fit of its own. Empty if the data do not
  // suit.
  virtual std::vector<double> PredictLeavingOut(const FoldedData& folded, uint64_t seed) const = 0;
};

}  // namespace fitd
