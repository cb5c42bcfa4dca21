// portfolio_trials FILE SPEC_AS_JSON CANDIDATES_AS_JSON fits each candidate as AutoML would, on one
// thread and on the spec's folds. It prints a line of JSON with the held-out rows' ground truth,
// and then one for each candidate, with its predictions for them. scripts/benchmark portfolio reads
// these.
#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <fstream>
#include <sstream>

#include "engine/base/parallel.h"
#include "engine/search/automl/candidate_fitter.h"
#include "engine/table/readers/file_reader.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

// About what one fold of a candidate may take within a time limit of 30 seconds.
constexpr double kMostSeconds = 2.5;

void PrintTrial(const Candidate& candidate, const TrainingPlan& plan, CandidateFitter& fitter) {
  const absl::StatusOr<ResolvedSpec> resolved =
      ApplyHyperparameters(plan, candidate.Hyperparameters());
  if (!resolved.ok()) return fmt::print("null\n");
  const Stopwatch watch;
  const Entry entry =
      fitter.Fit(candidate, *resolved, kMostSeconds, [](const Entry&) { return ""; }, {});
  const std::vector<double> scores = entry.JoinedScores();
  fmt::print(
      "{{\"seconds\": {}, \"microseconds\": {}, \"iterations\": {}, \"predictions\": [{:.7g}]}}\n",
      watch.seconds(), entry.microseconds, entry.report.iterations, fmt::join(scores, ","));
}

absl::Status RunTrials(const char* path, const char* spec_json, const char* candidates_json) {
  v1::Spec spec;
  if (!google::protobuf::util::JsonStringToMessage(spec_json, &spec).ok())
    return Error(reason::kInvalidRequest, "the spec is malformed");
  SetThreadCount(1);
  const std::string bytes = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  ReadOptions options;
  FITD_ASSIGN_OR_RETURN(const Dataset dataset, InferFile(bytes, options));
  FITD_ASSIGN_OR_RETURN(const TrainingPlan plan, PlanTraining(spec, dataset, nullptr));
  FITD_ASSIGN_OR_RETURN(Folds folds, Folds::Make(plan, plan.rows, spec.splitting()));
  FITD_ASSIGN_OR_RETURN(const Objective objective, Objective::Create(plan, ""));
  FoldFitter fold_fitter(plan, std::move(folds));
  fold_fitter.TimeRows();
  CandidateFitter fitter(fold_fitter, {fold_fitter.count(), plan.rows.size(), true}, objective);

  const Labels truth = fold_fitter.AllLabels(fold_fitter.count());
  if (truth.classes.empty()) {
    fmt::print("[{}]\n", fmt::join(truth.targets[0], ","));
  } else {
    fmt::print("[{}]\n", fmt::join(truth.classes, ","));
  }
  FITD_ASSIGN_OR_RETURN(const auto candidates,
                        ReadPortfolio(candidates_json, plan, fitter.fold_rows()));
  for (const std::optional<Candidate>& candidate : candidates) {
    if (candidate) {
      PrintTrial(*candidate, plan, fitter);
    } else {
      fmt::print("null\n");
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace fitd

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const absl::Status status = fitd::RunTrials(argv[1], argv[2], argv[3]);
  if (!status.ok()) fmt::print(stderr, "{}\n", fitd::MessageOf(status));
  return status.ok() ? 0 : 1;
}
