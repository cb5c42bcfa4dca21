#include "engine/search/automl/automl.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/evaluation/cross_validation/row_timing.h"
#include "engine/search/automl/race.h"
#include "engine/training/split_columns.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

constexpr double kDefaultSeconds = 30;
constexpr size_t kMaxMembers = 6;
constexpr size_t kEnoughScoredRows = 5000;  // More would hardly change which model wins.
// Fractions of the time limit. The plan leaves some for storing the model, and for estimates that
// prove too low; a last fit that goes on too long even so is abandoned.
constexpr double kPlanned = 0.96;
constexpr double kLatestEnd = 1.02;
constexpr double kAimForFirstEntry = 0.15;
// Of the first model's time: one fit with known rounds on the rows of one fold.
constexpr double kFoldCost = 0.35;
constexpr double kMostForDefaultOnText = 0.6;

// The model that is fitted on all rows before any other is tried.
struct FirstModel {
  FittedPipeline fitted;
  Candidate candidate;  // That fits it again.
  double seconds;
  bool replaces_default = false;  // Since that would have taken too long.
};

std::optional<FirstModel> FitCandidate(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                       const Candidate& candidate, const WorkContext& context) {
  const Stopwatch watch;
  const absl::StatusOr<ResolvedSpec> resolved =
      ApplyHyperparameters(plan, candidate.Hyperparameters());
  if (!resolved.ok() || !IsAllowed(plan, *resolved)) return std::nullopt;
  absl::StatusOr<FittedPipeline> fitted = FitPipeline(plan, *resolved, rows, context.ForFit(plan));
  if (!fitted.ok()) return std::nullopt;
  Candidate again = WithChosenParams(candidate, fitted->params);
  return FirstModel{*std::move(fitted), std::move(again), watch.seconds()};
}

// The default model, or a linear one where the spec rules that out. On text, the default can take
// many times as long as a linear model and seldom does better, so there it gets only part of the
// time.
std::optional<FirstModel> FitFirst(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                   const Race::Budget& budget, const WorkContext& context) {
  const Candidate standard = PlainBoosting(plan);
  const bool has_text = HasText(plan);
  std::optional<FirstModel> first =
      FitCandidate(plan, rows, has_text ? PlainLinear(plan) : standard, context);
  if (!first) return FitCandidate(plan, rows, has_text ? standard : PlainLinear(plan), context);
  if (!has_text) return first;
  const double seconds =
      kMostForDefaultOnText * budget.SecondsLeft() / (1 + budget.other_work.fits);
  std::optional<FirstModel> second;
  first->replaces_default = !RunWithin(seconds, context, [&](const WorkContext& timed) {
    second = FitCandidate(plan, rows, standard, timed);
    return absl::OkStatus();
  });
  return second ? std::move(second) : std::move(first);
}

// Folds that the user did not ask for: repeated for few rows, so that luck does not pick the
// winner, and just one for many. Time-ordered folds cannot be used in part.
absl::StatusOr<Folds> MakeFolds(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                size_t affordable_folds, v1::Splitting splitting) {
  if (NamesFolds(splitting)) return Folds::Make(plan, rows, splitting);
  const size_t count = rows.size();
  const bool is_ordered = !plan.times.empty();
  if (!is_ordered) splitting.set_repeats(count < 500 ? 3 : count < 1500 ? 2 : 1);
  if (is_ordered ? count <= 4 * kEnoughScoredRows && affordable_folds >= 3
                 : count <= 20 * kEnoughScoredRows) {
    // There may be too few groups or times.
    if (absl::StatusOr<Folds> folds = Folds::Make(plan, rows, splitting); folds.ok()) return folds;
  }
  splitting.set_validation_fraction(
      std::min(0.2, 4.0 * kEnoughScoredRows / static_cast<double>(count)));
  return Folds::Make(plan, rows, splitting);
}

// Measures the final model's latency, which the folds' models only suggested.
void CheckLatency(const Table& table, double most_microseconds, Selected& selected) {
  FittedPipeline& fitted = selected.fitted;
  const double taken = MicrosecondsPerRow(table, fitted.rows, [&](const Table& one) {
    fitted.pipeline.Score(one, Rows::All(1)).IgnoreError();
  });
  fitted.report.statistics.emplace_back("prediction_microseconds", taken);
  if (taken <= most_microseconds) return;
  selected.choice.warnings.push_back(
      {"PREDICTION_TOO_SLOW",
       fmt::format("the final model took {:.3g} microseconds for a row, more than the models of "
                   "its folds had "
                   "suggested; train again with a lower max_prediction_microseconds",
                   taken)});
}

std::optional<Warning> WarnOfShortLimit(const FirstModel& first, double seconds_so_far,
                                        double limit, bool has_compared) {
  std::string problem;
  if (seconds_so_far > limit) {
    problem = fmt::format(
        "not even one fit was possible in it: the result is the first, a {} model, "
        "which was done after {:.3g} s",
        first.candidate.learner, seconds_so_far);
  } else if (first.replaces_default) {
    problem = "the default model would have taken too much of it, so only quicker ones were tried";
  } else if (!has_compared) {
    problem =
        fmt::format("no time was left to compare others with the first model, which took {:.3g} s",
                    first.seconds);
  } else {
    return std::nullopt;
  }
  return Warning{
      "TIME_LIMIT_TOO_SHORT",
      fmt::format(
          "the time limit of {:.3g} s is too short, and {}; try `spec.search.time_limit={:.0f}`",
          limit, problem, std::ceil(std::max(seconds_so_far + 5 * first.seconds, 4 * limit)))};
}

}  // namespace

absl::StatusOr<Selected> RunAutoMl(const TrainingPlan& plan, const AutoMlOptions& options,
                                   std::span<const RowIndex> rows, const v1::Splitting& splitting,
                                   const OtherWork& other_work, const WorkContext& context) {
  const v1::Search& search = plan.resolved.spec.search();
  const double limit = TimeLimitOf(search).value_or(kDefaultSeconds);
  const Race::Budget budget{
      kPlanned * limit - other_work.seconds_spent, {}, rows.size(), other_work};
  FITD_ASSIGN_OR_RETURN(Objective objective, Objective::Create(plan, search.metric()));
  const Leaderboard::Bounds bounds = {options.blend ? kMaxMembers : 1,
                                      options.max_prediction_microseconds.value_or(HUGE_VAL)};

  std::optional<FirstModel> first = FitFirst(plan, rows, budget, context.Part(0, 0, "first model"));
  const double seconds_so_far = other_work.seconds_spent + budget.watch.seconds();
  const double fold_seconds = first ? kFoldCost * first->seconds : 0;
  const auto affordable =
      static_cast<size_t>(std::clamp(kAimForFirstEntry * limit / fold_seconds, 1.0, 1e3));
  FITD_ASSIGN_OR_RETURN(Folds folds, MakeFolds(plan, rows, affordable, splitting));
  FoldFitter fitter(plan, std::move(folds));
  fitter.TimeRows();
  size_t scored = fitter.count();
  if (!NamesFolds(splitting) && plan.times.empty()) {
    const size_t enough =
        std::max<size_t>(BlockCount(kEnoughScoredRows, fitter.ground_truth(0).rows()), 2);
    scored = std::min({scored, enough, affordable});
  }

  Leaderboard board(fitter, scored, std::move(objective), bounds);
  Race race(fitter, scored, board, budget);
  // Under a bound on the prediction time, the default model is no result until it has been timed.
  const double spare = std::isfinite(bounds.microseconds)
                           ? HUGE_VAL
                           : budget.SecondsLeft() - 1.5 * other_work.fits * fold_seconds;
  const bool can_compare =
      !first || race.EnterFitted(first->candidate, spare < fold_seconds ? 0 : spare, context);
  if (can_compare) race.Run(context);
  board.Settle(budget.SecondsLeft());

  Selected selected;
  const auto finish = [&](const WorkContext& timed) -> absl::Status {
    FITD_ASSIGN_OR_RETURN(selected.choice, board.Conclude());
    std::vector<FittedPipeline*> ready;
    for (const Choice::Part& part : selected.choice.parts)
      ready.push_back(first && part.hyperparameters == first->candidate.Hyperparameters()
                          ? &first->fitted
                          : nullptr);
    FITD_ASSIGN_OR_RETURN(selected.fitted, FitChoice(plan, selected.choice, rows, timed, ready));
    return absl::OkStatus();
  };
  const WorkContext last = context.Part(0.9, 1);
  if (!board.has_fitted_entry()) {
    FITD_RETURN_IF_ERROR(finish(last));
  } else if (const double left = budget.SecondsLeft() + (kLatestEnd - kPlanned) * limit;
             !RunWithin(left / (1 + other_work.fits), last, finish)
                  .value_or(absl::CancelledError())
                  .ok()) {
    board.ChooseFittedEntry();
    FITD_RETURN_IF_ERROR(finish(last));
  }
  selected.choice.warnings = fitter.folds().warnings();
  const auto was_fitted = [](const Entry& entry) { return entry.fold_seconds > 0; };
  const bool has_compared =
      search.trials() == 1 || std::ranges::count_if(board.entries(), was_fitted) > 1;
  if (const auto warning =
          first ? WarnOfShortLimit(*first, seconds_so_far, limit, has_compared) : std::nullopt)
    selected.choice.warnings.push_back(*warning);
  if (std::isfinite(bounds.microseconds)) CheckLatency(plan.table, bounds.microseconds, selected);
  return selected;
}

}  // namespace fitd
