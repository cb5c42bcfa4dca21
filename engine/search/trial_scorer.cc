#include "engine/search/trial_scorer.h"

#include <numeric>

#include "engine/base/parallel.h"
#include "engine/evaluation/task_distributor.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

std::string EncodeScores(const BatchScores& scores) {
  ArchiveWriter out;
  PutFailure(scores.failure, out);
  out.PutScalar<uint8_t>("has_probabilities", scores.has_probabilities);
  out.Put("by_metric", scores.by_metric);
  out.Put("by_fallback", scores.by_fallback);
  return out.Bytes();
}

absl::StatusOr<BatchScores> DecodeScores(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const uint8_t has_probabilities,
                        in.GetScalar<uint8_t>("has_probabilities"));
  FITD_ASSIGN_OR_RETURN(const auto by_metric, in.Get<double>("by_metric"));
  FITD_ASSIGN_OR_RETURN(const auto by_fallback, in.Get<double>("by_fallback"));
  return BatchScores{GetFailure(in),
                     has_probabilities != 0,
                     {by_metric.begin(), by_metric.end()},
                     {by_fallback.begin(), by_fallback.end()}};
}

std::string NameOf(std::span<const Batch> batches) {
  std::string name = "trials";
  for (const Batch& batch : batches) {
    for (const auto& [key, value] : batch.hyperparameters)
      name += fmt::format("\n{}={}", key, Spell(value));
    for (const double value : batch.path) name += fmt::format(" {}", value);
  }
  return name;
}

}  // namespace

void BatchScores::Append(const BatchScores& later) {
  failure.Update(later.failure);
  has_probabilities &= later.has_probabilities;
  by_metric.insert(by_metric.end(), later.by_metric.begin(), later.by_metric.end());
  by_fallback.insert(by_fallback.end(), later.by_fallback.begin(), later.by_fallback.end());
}

ResolvedSpec TrialScorer::Resolve(const Batch& batch) const {
  return *ApplyHyperparameters(fitter_.plan(), batch.hyperparameters);
}

BatchScores TrialScorer::Score(const Batch& batch, const WorkContext& context) {
  const Stopwatch watch;
  std::vector<size_t> folds(fitter_.count());
  std::iota(folds.begin(), folds.end(), 0);
  BatchScores all;
  for (const BatchScores& fold : ScoreFolds(batch, folds, context)) all.Append(fold);
  all.seconds = watch.seconds();
  return all;
}

std::vector<BatchScores> TrialScorer::ScoreFolds(const Batch& batch, std::span<const size_t> folds,
                                                 const WorkContext& context) {
  context.progress(0, "");
  std::vector<BatchScores> scores(folds.size());
  const auto fit_and_score = [&](size_t i, const WorkContext& own) -> absl::Status {
    FITD_ASSIGN_OR_RETURN(const double score,
                          metric_.FitAndScore(fitter_, folds[i], Resolve(batch), own));
    scores[i].by_metric = {score};
    return absl::OkStatus();
  };
  const absl::Status status =
      fitter_.plan().output_spec.is_supervised()
          ? ScorePredictions(batch, folds, context, scores)
          : ForEachFit(folds.size(), "fold", FitOrder::kSideBySide, context, fit_and_score);
  if (!status.ok()) scores.assign(folds.size(), {status});
  return scores;
}

absl::Status TrialScorer::ScorePredictions(const Batch& batch, std::span<const size_t> folds,
                                           const WorkContext& context,
                                           std::span<BatchScores> scores) {
  FITD_ASSIGN_OR_RETURN(const std::vector<FoldPredictions> predictions,
                        folds.size() == fitter_.count()
                            ? fitter_.Predict(Resolve(batch), batch.path, 0, folds.size(), context)
                            : fitter_.PredictEach(Resolve(batch), batch.path, folds, context));
  const size_t trials = batch.trials.size();
  for (size_t i = 0; i < folds.size(); ++i) {
    scores[i].has_probabilities = predictions[i].has_probabilities;
    if (predictions[i].has_probabilities || !metric_.needs_probabilities())
      scores[i].by_metric.resize(trials);
    if (fallback_) scores[i].by_fallback.resize(trials);
  }
  ParallelFor(trials * folds.size(), [&](size_t cell) {
    const size_t i = cell / trials;
    const size_t trial = cell % trials;
    const Predictions own = predictions[i].At(trial, trials, fitter_.plan().output_spec.outputs());
    if (!scores[i].by_metric.empty())
      scores[i].by_metric[trial] = metric_.ScoreFold(fitter_, folds[i], own);
    if (fallback_) scores[i].by_fallback[trial] = fallback_->ScoreFold(fitter_, folds[i], own);
  });
  return absl::OkStatus();
}

absl::Status TrialScorer::ScoreTogether(
    std::span<const Batch> batches, TaskDistributor& distributor,
    absl::FunctionRef<WorkContext()> next_context,
    absl::FunctionRef<void(const Batch&, const BatchScores&)> accept) {
  // A task is one fold of a batch, or the whole batch where its folds share their work.
  std::vector<size_t> starts = {0};
  for (const Batch& batch : batches) {
    starts.push_back(starts.back() +
                     (fitter_.FitsEachFold(Resolve(batch), batch.path) ? fitter_.count() : 1));
  }
  const auto batch_of = [&](size_t task) -> size_t {
    return std::ranges::upper_bound(starts, task) - starts.begin() - 1;
  };
  const auto work = [&](std::span<const size_t> tasks) {
    std::vector<std::string> results;
    while (results.size() < tasks.size()) {
      const size_t batch = batch_of(tasks[results.size()]);
      if (starts[batch + 1] - starts[batch] == 1) {
        results.push_back(EncodeScores(Score(batches[batch], next_context())));
        continue;
      }
      std::vector<size_t> folds;
      for (const size_t task : tasks.subspan(results.size())) {
        if (batch_of(task) == batch) folds.push_back(task - starts[batch]);
      }
      for (const BatchScores& fold : ScoreFolds(batches[batch], folds, next_context())) {
        results.push_back(EncodeScores(fold));
      }
    }
    return results;
  };
  BatchScores gathered;
  return distributor.Distribute({NameOf(batches), starts.back(), fitter_.count()}, work,
                                [&](size_t task, const ArchiveReader& result) {
                                  FITD_ASSIGN_OR_RETURN(const BatchScores scores,
                                                        DecodeScores(result));
                                  gathered.Append(scores);
                                  const size_t batch = batch_of(task);
                                  if (task + 1 == starts[batch + 1])
                                    accept(batches[batch], std::exchange(gathered, {}));
                                  return absl::OkStatus();
                                });
}

}  // namespace fitd
