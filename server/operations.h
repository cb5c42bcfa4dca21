// All that a caller can ask for, over any front end, and who may.
#pragma once

#include <algorithm>
#include <string_view>

namespace fitd {

// Each may do all that those before it may.
enum class Role { kAnyone, kPredict, kTrain, kAdmin };

struct OperationRule {
  std::string_view name;
  Role role;
  bool audited = false;  // Logged also when it succeeds.

  bool is_monitoring() const { return role == Role::kAnyone || name == "Metrics"; }
};

inline constexpr OperationRule kOperationRules[] = {
    {"ServerLive", Role::kAnyone},
    {"ServerReady", Role::kAnyone},
    {"Console", Role::kAnyone},

    {"Predict", Role::kPredict},
    {"PredictStream", Role::kPredict},
    {"ListLearners", Role::kPredict},
    {"ModelInfer", Role::kPredict},
    {"ModelReady", Role::kPredict},
    {"ModelMetadata", Role::kPredict},
    {"ServerMetadata", Role::kPredict},
    {"Reflection", Role::kPredict},
    {"OpenApi", Role::kPredict},
    {"GetCaller", Role::kPredict},
    {"Metrics", Role::kPredict},
    {"UnknownRoute", Role::kPredict},

    {"Train", Role::kTrain, true},
    {"Retrain", Role::kTrain, true},
    {"CrossValidate", Role::kTrain, true},
    {"Evaluate", Role::kTrain},
    {"EvaluateStream", Role::kTrain},
    {"UploadDataset", Role::kTrain, true},
    {"AppendDataset", Role::kTrain, true},
    {"PruneDataset", Role::kTrain, true},
    {"GetDataset", Role::kTrain},
    {"ListDatasets", Role::kTrain},
    {"DeleteDataset", Role::kTrain, true},
    {"GetJob", Role::kTrain},
    {"ListJobs", Role::kTrain},
    {"WatchJob", Role::kTrain},
    {"CancelJob", Role::kTrain, true},
    {"DeleteJob", Role::kTrain, true},
    // A version's record and its file tell much about the training rows.
    {"GetVersion", Role::kTrain},
    {"ListVersions", Role::kTrain},
    {"ListModels", Role::kTrain},
    {"TagVersion", Role::kTrain, true},
    {"CompareVersions", Role::kTrain},
    {"ListAliasHistory", Role::kTrain},
    {"GetExperiment", Role::kTrain},
    {"GetDrift", Role::kTrain},
    {"ExportVersion", Role::kTrain, true},
    {"ImportVersion", Role::kTrain, true},
    {"GetLog", Role::kTrain},
    {"RecordOutcomes", Role::kTrain, true},
    {"GetPerformance", Role::kTrain},
    {"LookUpKey", Role::kTrain, true},
    {"SaveLogAsDataset", Role::kTrain, true},

    {"SetAlias", Role::kAdmin, true},
    {"RollbackAlias", Role::kAdmin, true},
    {"DeleteAlias", Role::kAdmin, true},
    {"DeleteVersions", Role::kAdmin, true},
    {"PruneVersions", Role::kAdmin, true},
    {"EnableLog", Role::kAdmin, true},
    {"DisableLog", Role::kAdmin, true},
    {"EraseKeys", Role::kAdmin, true},
    {"Backup", Role::kAdmin, true},
};

// One of the rules, by its name. A name that has none does not compile.
class Operation {
 public:
  consteval Operation(const char* name)  // NOLINT(google-explicit-constructor)
      : index_(std::ranges::find(kOperationRules, std::string_view(name), &OperationRule::name) -
               kOperationRules) {
    if (index_ == std::size(kOperationRules)) throw "add the operation to kOperationRules";
  }

  size_t index() const { return index_; }
  const OperationRule& rule() const { return kOperationRules[index_]; }

 private:
  size_t index_;
};

}  // namespace fitd
