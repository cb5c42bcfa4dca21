// Trees from another library, read and checked but not yet in fitd's form.
#pragma once

#include "engine/base/warning.h"
#include "engine/interop/import_options.h"
#include "engine/learners/trees/scoring/boosted_model.h"

namespace fitd {

namespace reason {
inline constexpr Reason kUnsupportedModel{kInvalidArgument, "UNSUPPORTED_MODEL"};
}

inline constexpr size_t kMaxImportedClasses = 10'000;
// In all of a model's splits together.
inline constexpr size_t kMaxImportedCodes = size_t{1} << 24;

struct ForeignNode {
  static constexpr int32_t kNone = -1;

  int32_t left = kNone;  // None for a leaf.
  int32_t right = kNone;
  int32_t column = 0;
  double value = 0;  // A leaf's value; or the threshold, above which a number goes right.
  double cover = 0;  // How much of the training rows reached a leaf, in any unit.
  bool missing_right = false;
  bool zero_is_missing = false;
  bool is_categorical = false;
  std::vector<int32_t> codes;  // These go right, and all other categories left.
};

struct ForeignTree {
  std::vector<ForeignNode> nodes;  // The first is the root. Their numbers are not yet checked.
  size_t score = 0;                // Which of the model's it adds to.
};

struct ForeignColumn {
  std::string name;
  std::vector<std::string> categories;  // What the category codes stand for, if the file says.
};

struct ForeignForest {
  std::string origin;
  std::string objective;
  bool classifies =
      false;  // One score is the log-odds of the second class, and several go through a softmax.
  BoostedModel::Link link = BoostedModel::Link::kNone;
  TrainingLoss loss;  // Of a regression.
  bool is_float32 = false;
  std::vector<ForeignColumn> columns;
  std::vector<double> base;  // For each score.
  std::vector<ForeignTree> trees;
  std::vector<Warning> warnings;
  std::vector<std::string> labels;    // Of the classes in order, if the file says.
  std::vector<float> missing_values;  // What counts as missing in any column, besides NaN.
};

absl::StatusOr<ForeignForest> ReadLightGbm(std::string_view text);
absl::StatusOr<ForeignForest> ReadXgboost(std::string_view json, const ImportOptions& options);

template <typename... Args>
absl::Status Unsupported(fmt::format_string<Args...> what, Args&&... args) {
  return Error(reason::kUnsupportedModel, "fitd cannot import {}",
               fmt::format(what, std::forward<Args>(args)...));
}

inline absl::Status DamagedImport(std::string_view part) {
  return Error(reason::kDamagedFile,
               "the model file is damaged or truncated: its {} is missing or out of range", part);
}

}  // namespace fitd
