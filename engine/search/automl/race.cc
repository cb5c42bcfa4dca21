#include "engine/search/automl/race.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

constexpr size_t kRacingFolds = 2;
constexpr size_t kPatience = 25;        // Variations in a row that gain nothing.
constexpr double kMostForRefit = 0.33;  // As a fraction of the time limit.
constexpr double kBatchSpeedup = 4;     // Over scoring each row alone; it is seldom less.

absl::Status Drop(std::string why, Entry& entry) {
  entry.dropped = true;
  entry.error = std::move(why);
  entry.scores.clear();
  return absl::OkStatus();
}

}  // namespace

bool Race::EnterFitted(Candidate candidate, double seconds, const WorkContext& context) {
  const absl::StatusOr<ResolvedSpec> resolved =
      ApplyHyperparameters(plan_, candidate.Hyperparameters());
  if (!resolved.ok()) return false;
  seen_.insert(candidate.Hyperparameters());
  Entry entry{.is_fitted = true};
  const bool in_time = ScoreWithin(seconds, candidate, *resolved, context, entry);
  Enter(std::move(candidate), std::move(entry));
  return in_time;
}

void Race::Run(const WorkContext& context) {
  for (const Candidate& candidate : FirstCandidates(plan_, fold_rows_)) {
    if (MayGoOn()) Try(candidate, context);
  }
  Random random(plan_.resolved.spec.seed(), kSearchStream);
  for (size_t stale = 0; stale < kPatience && board_.has_leader() && MayGoOn(); ++stale) {
    if (Try(Vary(DrawParent(random), random), context)) stale = 0;
  }
}

double Race::SecondsToSpare() const {
  const double for_ensemble = std::min(board_.SecondsToReserve(), kMostForRefit * budget_.seconds);
  return budget_.SecondsLeft() - std::max(for_ensemble, board_.final_seconds());
}

bool Race::MayGoOn() const {
  const v1::Search& search = plan_.resolved.spec.search();
  if (search.has_trials() && std::ssize(tried_) >= search.trials()) return false;
  return !board_.has_leader() || SecondsToSpare() > 0.02 * budget_.seconds;
}

// A member of the ensemble, with the chance of its weight.
const Candidate& Race::DrawParent(Random& random) const {
  double draw = random.Uniform();
  size_t parent = 0;
  for (size_t i = 0; i < tried_.size() && draw >= 0; ++i) {
    if (board_.weights()[i] > 0) parent = i;
    draw -= board_.weights()[i];
  }
  return tried_[parent];
}

// Returns whether the ensemble got better. What the spec sets is never overridden.
bool Race::Try(Candidate candidate, const WorkContext& context) {
  const auto is_given = [&](const auto& hyperparameter) {
    return IsGiven(plan_, hyperparameter.first);
  };
  if (std::ranges::any_of(candidate.fixed, is_given)) return false;
  pacing_.Apply(candidate);
  const absl::StatusOr<ResolvedSpec> resolved =
      ApplyHyperparameters(plan_, candidate.Hyperparameters());
  if (!resolved.ok() || !IsAllowed(plan_, *resolved) ||
      !seen_.insert(candidate.Hyperparameters()).second)
    return false;

  const double allowed =
      board_.has_leader() ? std::min(SecondsToSpare(), pacing_.SecondsFor(candidate)) : HUGE_VAL;
  Entry entry;
  const Stopwatch watch;
  const bool in_time = ScoreWithin(allowed, candidate, *resolved, context, entry);
  pacing_.Record(candidate, watch.seconds(), in_time);
  return Enter(std::move(candidate), std::move(entry));
}

bool Race::ScoreWithin(double seconds, const Candidate& candidate, const ResolvedSpec& resolved,
                       const WorkContext& context, Entry& entry) {
  std::string stage = fmt::format("trial {}: {}", tried_.size() + 1, candidate.learner);
  if (board_.has_leader())
    stage += fmt::format(", best {} {}", board_.objective().name(), Rounded(board_.score()));
  const double done = budget_.SecondsLeft() > 0 ? budget_.watch.seconds() / budget_.seconds : 1;
  entry.learner = candidate.learner;
  entry.explainability = resolved.learner.traits.explainability;
  entry.hyperparameters = candidate.Hyperparameters();
  const std::optional<absl::Status> status =
      RunWithin(seconds, context.Part(done, done, stage),
                [&](const WorkContext& timed) { return Fit(candidate, resolved, timed, entry); });
  if (!status || !status->ok()) {
    entry.dropped = !status;
    entry.error = status ? MessageOf(*status) : "it would have taken too long";
  }
  return status.has_value();
}

bool Race::Enter(Candidate candidate, Entry entry) {
  const OtherWork& other = budget_.other_work;
  entry.final_seconds =
      (other.fits + (entry.is_fitted ? 0 : 1)) * entry.fold_seconds * entry.growth +
      1e-6 * entry.microseconds * static_cast<double>(other.rows_to_score) / kBatchSpeedup;
  tried_.push_back(std::move(candidate));
  return board_.Add(std::move(entry), budget_.SecondsLeft());
}

absl::Status Race::Fit(const Candidate& candidate, const ResolvedSpec& resolved,
                       const WorkContext& context, Entry& entry) {
  std::vector<FoldPredictions> predictions;
  for (const size_t last : {std::min(kRacingFolds, folds_), folds_}) {
    if (last == predictions.size()) break;
    const Stopwatch watch;
    FITD_ASSIGN_OR_RETURN(
        std::vector<FoldPredictions> more,
        fitter_.Predict(resolved, candidate.path, predictions.size(), last, context));
    if (predictions.empty()) {
      entry.lanes = static_cast<double>(std::min<size_t>(last, ThreadCount()));
      entry.fold_seconds = watch.seconds() * entry.lanes / static_cast<double>(last);
      if (fitter_.folds().is_pooled())
        entry.fold_seconds /= static_cast<double>(fitter_.folds().count());
    }
    std::ranges::move(more, std::back_inserter(predictions));
    Settle(candidate, resolved, predictions, entry);
    if (!board_.IsFastEnough(entry)) return Drop("it scores a row too slowly", entry);
    if (last < folds_ && !board_.IsPromising(entry))
      return Drop(fmt::format("it was behind after {} folds", last), entry);
  }
  if (!candidate.path.empty()) {
    FITD_ASSIGN_OR_RETURN(const ResolvedSpec settled,
                          ApplyHyperparameters(plan_, entry.hyperparameters));
    FITD_ASSIGN_OR_RETURN(const auto timed, fitter_.Predict(settled, {}, 0, 1, context));
    entry.microseconds = timed[0].microseconds_per_row;
    if (!board_.IsFastEnough(entry)) return Drop("it scores a row too slowly", entry);
  }
  FITD_ASSIGN_OR_RETURN(entry.score, board_.objective().Score(fitter_, folds_, [&](size_t fold) {
    return Predictions::Of(entry.scores[fold], plan_.output_spec.outputs());
  }));
  return absl::OkStatus();
}

// Picks the path's best value, and the hyperparameters for a fit on all rows.
void Race::Settle(const Candidate& candidate, const ResolvedSpec& resolved,
                  std::span<const FoldPredictions> predictions, Entry& entry) const {
  const size_t outputs = plan_.output_spec.outputs();
  const size_t values = std::max<size_t>(candidate.path.size(), 1);
  std::vector<double> losses(values);
  ParallelFor(candidate.path.size(), [&](size_t i) {
    const auto score = board_.objective().Score(fitter_, predictions.size(), [&](size_t fold) {
      return predictions[fold].At(i, values, outputs);
    });
    losses[i] = score.ok() ? board_.objective().Loss(score->value) : HUGE_VAL;
  });
  const size_t best = std::ranges::min_element(losses) - losses.begin();
  if (!candidate.path.empty())
    entry.hyperparameters[std::string(PathParamOf(resolved))] = candidate.path[best];
  double iterations = 0;
  entry.scores.assign(predictions.size(), {});
  for (size_t fold = 0; fold < predictions.size(); ++fold) {
    const Predictions own = predictions[fold].At(best, values, outputs);
    for (size_t row = 0; row < fitter_.ground_truth(fold).rows(); ++row) {
      std::ranges::copy(own[row], std::back_inserter(entry.scores[fold]));
    }
    iterations +=
        static_cast<double>(predictions[fold].iterations) / static_cast<double>(predictions.size());
  }
  entry.microseconds = predictions[0].microseconds_per_row;
  const double more_rows =
      static_cast<double>(budget_.all_rows) / static_cast<double>(fold_rows_.size());
  entry.growth = resolved.learner.traits.is_quadratic ? more_rows * more_rows : more_rows;
  entry.growth *= ScaleToAllRows(candidate, iterations, more_rows, entry.hyperparameters);
}

}  // namespace fitd
