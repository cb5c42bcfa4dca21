#include "engine/learners/trees/boosting/distributed_boosting.h"

#include "engine/learners/trees/boosting/boosting_runs.h"
#include "engine/learners/trees/scoring/boosted_model.h"

namespace fitd {
namespace {

// These set a leaf from all of its rows' own values, which no sum of integers can stand for.
absl::Status CheckDistributable(const TrainingData& data, const BoostingPlan& plan) {
  const bool needs_quantiles = plan.objective == "quantile" || plan.objective == "regression_l1" ||
                               plan.objective == "huber";
  const std::string problem =
      needs_quantiles      ? fmt::format("objective={}; choose another", plan.objective)
      : plan.rules.linear  ? "linear_tree; turn it off"
      : plan.vector_leaves ? "one tree for all classes; set multi_strategy=one_output_per_tree"
      : data.features.features().back().sparse
          ? "the words of a text; leave that column out with `spec.ignored_columns`"
          : "";
  if (problem.empty()) return absl::OkStatus();
  return Error(reason::kInvalidRequest,
               "several machines cannot train with {}, or leave out `machines`", problem);
}

// Both sides are the same program, so plain values travel as their bytes.
void ForEachPlainField(auto& plan, auto visit) {
  auto& rules = plan.rules;
  visit(plan.deviance, plan.max_bin, plan.rounds, plan.patience, plan.refit, rules.learning_rate,
        rules.learning_rate_growth, rules.subsample, rules.colsample_bytree,
        rules.random_thresholds, rules.seed, rules.growth.max_leaves, rules.growth.max_depth,
        rules.growth.split);
}

void SavePlan(const BoostingPlan& plan, ArchiveWriter out) {
  std::string plain;
  ForEachPlainField(plan, [&](const auto&... fields) {
    (plain.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  });
  out.PutText("plain", plain);
  out.PutText("objective", plan.objective);
  const std::vector<int8_t>& directions = plan.rules.growth.directions;
  out.Put("directions", std::vector<int32_t>(directions.begin(), directions.end()));
  for (size_t fold = 0; fold < plan.held_out.size(); ++fold)
    out.Borrow(std::to_string(fold), std::span<const RowIndex>(plan.held_out[fold]));
}

absl::StatusOr<BoostingPlan> LoadPlan(const ArchiveReader& in, const TrainingData& data) {
  BoostingPlan plan;
  size_t size = 0;
  ForEachPlainField(plan, [&](auto&... fields) { size = (sizeof fields + ...); });
  FITD_ASSIGN_OR_RETURN(const std::span<const char> plain, in.Get<char>("plain", size));
  ForEachPlainField(plan, [at = plain.data()](auto&... fields) mutable {
    static_assert((std::is_trivially_copyable_v<std::decay_t<decltype(fields)>> && ...));
    ((std::copy_n(at, sizeof fields, reinterpret_cast<char*>(&fields)), at += sizeof fields), ...);
  });
  FITD_ASSIGN_OR_RETURN(plan.objective, in.GetText("objective"));
  FITD_ASSIGN_OR_RETURN(const std::span<const int32_t> directions, in.Get<int32_t>("directions"));
  plan.rules.growth.directions.assign(directions.begin(), directions.end());
  while (in.Has(std::to_string(plan.held_out.size()))) {
    FITD_ASSIGN_OR_RETURN(const auto rows, in.Get<RowIndex>(std::to_string(plan.held_out.size())));
    plan.held_out.push_back(data.ranks.OwnRows(rows, data.rows()));
  }
  return plan;
}

}  // namespace

absl::StatusOr<FitResult> BoostOnRanks(const TrainingData& data, const BoostingPlan& plan,
                                       const FitContext& context) {
  FITD_RETURN_IF_ERROR(CheckDistributable(data, plan));
  FITD_ASSIGN_OR_RETURN(const std::string result, context.run_on_ranks([&](ArchiveWriter out) {
    SavePlan(plan, std::move(out));
  }));
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(result));
  FitResult fit;
  FITD_ASSIGN_OR_RETURN(
      fit.model,
      BoostedModel::Load(in.Section("model"), {data.task, data.features.features(), data.outputs}));
  FitReport& report = fit.report;
  FITD_ASSIGN_OR_RETURN(const int32_t stop_reason, in.GetScalar<int32_t>("stop_reason"));
  report.stop_reason = static_cast<StopReason>(stop_reason);
  FITD_ASSIGN_OR_RETURN(report.iterations, in.GetScalar<int64_t>("iterations"));
  FITD_ASSIGN_OR_RETURN(report.importances,
                        in.GetFinite("importances", data.features.features().size()));
  FITD_ASSIGN_OR_RETURN(const auto losses, in.Get<double>("validation_losses"));
  report.validation_losses.assign(losses.begin(), losses.end());
  ReportChoices(plan, report);
  return fit;
}

absl::Status BoostOwnRows(const ArchiveReader& in, const TrainingData& data,
                          const FitContext& context, ArchiveWriter out) {
  FITD_ASSIGN_OR_RETURN(const BoostingPlan plan, LoadPlan(in, data));
  FITD_ASSIGN_OR_RETURN(const FitResult fit, Boost(data, plan, context));
  fit.model->Save(out.Section("model"));
  out.PutScalar("stop_reason", static_cast<int32_t>(fit.report.stop_reason));
  out.PutScalar("iterations", fit.report.iterations);
  out.Put("importances", fit.report.importances);
  out.Put("validation_losses", fit.report.validation_losses);
  return absl::OkStatus();
}

}  // namespace fitd
