#include "engine/search/automl/automl.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/evaluation/cross_validation/row_timing.h"
#include "engine/evaluation/task_distributor.h"
#include "engine/search/automl/race.h"
#include "engine/training/split_columns.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

constexpr double kDefaultSeconds = 30;
constexpr size_t kMaxMembers = 12;
constexpr size_t kEnoughScoredRows = 5000;  // More would hardly change which model wins.
// Fractions of the time limit. The plan leaves some for storing the model, and for estimates that
// prove too low; a last fit that goes on too long even so is abandoned.
constexpr double kPlanned = 0.96;
constexpr double kLatestEnd = 1.02;
constexpr double kAimForFirstEntry = 0.15;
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
  Candidate again = WithChosenParams(plan, candidate, fitted->params);
  return FirstModel{*std::move(fitted), std::move(again), watch.seconds()};
}

// The default model, or a linear one where the spec rules that out. On text, the default can take
// many times as long as a linear model and seldom does better, so there it gets only part of the
// time.
std::optional<FirstModel> FitFirst(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                   const Race::Budget& budget, const OtherWork& other_work,
                                   const WorkContext& context) {
  const Candidate standard = PlainBoosting(plan);
  const bool has_text = HasInputOf(plan, ColumnType::kText);
  std::optional<FirstModel> first =
      FitCandidate(plan, rows, has_text ? PlainLinear(plan) : standard, context);
  if (!first) return FitCandidate(plan, rows, has_text ? standard : PlainLinear(plan), context);
  if (!has_text) return first;
  const double seconds = kMostForDefaultOnText * budget.SecondsLeft() / (1 + other_work.fits);
  std::optional<FirstModel> second;
  first->replaces_default = !RunWithin(seconds, context, [&](const WorkContext& timed) {
    second = FitCandidate(plan, rows, standard, timed);
    return absl::OkStatus();
  });
  return second ? std::move(second) : std::move(first);
}

// Folds that the user did not ask for. The fewer the rows, the more folds there are, so that each
// fold's model misses few of them. Many rows get just one. Time-ordered folds cannot be used in
// part.
absl::StatusOr<Folds> MakeFolds(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                size_t affordable_folds, v1::Splitting splitting) {
  if (NamesFolds(splitting)) return Folds::Make(plan, rows, splitting);
  const size_t count = rows.size();
  const bool is_ordered = !plan.times.empty();
  for (const int folds : {8, 6, 4}) {
    const size_t most_rows = folds == 8 ? 1500 : folds == 6 ? 15'000 : 20 * kEnoughScoredRows;
    if (is_ordered || count > most_rows || std::cmp_less(affordable_folds, folds)) continue;
    v1::Splitting own = splitting;
    own.set_folds(folds);
    if (absl::StatusOr<Folds> made = Folds::Make(plan, rows, own); made.ok()) return made;
  }
  if (is_ordered ? count <= 4 * kEnoughScoredRows && affordable_folds >= 3
                 : count <= 20 * kEnoughScoredRows) {
    // There may be too few groups or times.
    if (absl::StatusOr<Folds> folds = Folds::Make(plan, rows, splitting); folds.ok()) return folds;
  }
  splitting.set_validation_fraction(
      std::min(0.2, 4.0 * kEnoughScoredRows / static_cast<double>(count)));
  return Folds::Make(plan, rows, splitting);
}

double LatencyOf(const Table& table, const FittedPipeline& fitted) {
  return MicrosecondsPerRow(table, fitted.rows, [&](const Table& one) {
    fitted.pipeline.Score(one, Rows::All(1)).IgnoreError();
  });
}

// Measures the final model's latency, which the folds' models only suggested.
void CheckLatency(const Table& table, double most_microseconds, Selected& selected) {
  FittedPipeline& fitted = selected.fitted;
  const double taken = LatencyOf(table, fitted);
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

// Machines differ in speed and start at different times. They all go by the time of one of them for
// the first model, and by its deadline.
absl::Status AgreeOnTimes(TaskDistributor& distributor, double& fold_seconds,
                          Race::Budget& budget) {
  const auto now = [] {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
        .count();
  };
  const auto offer = [&](std::span<const size_t> /*tasks*/) {
    ArchiveWriter out;
    out.Put("times", std::vector{fold_seconds, now() + budget.SecondsLeft()});
    return std::vector{out.Bytes()};
  };
  return distributor.Distribute(
      {"AutoML's times", 1}, offer, [&](size_t, const ArchiveReader& in) -> absl::Status {
        FITD_ASSIGN_OR_RETURN(const auto times, in.Get<double>("times", 2));
        fold_seconds = times[0];
        budget.seconds -= std::max(0.0, budget.SecondsLeft() - (times[1] - now()));
        return absl::OkStatus();
      });
}

// Fits the members of the board's ensemble that are not fitted yet.
absl::StatusOr<Selected> Finish(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                const Leaderboard& board, std::optional<FirstModel>& first,
                                const WorkContext& context) {
  Selected selected;
  FITD_ASSIGN_OR_RETURN(selected.choice, board.Conclude());
  const std::vector<size_t> members = board.Members();
  std::vector<FittedPipeline> averages(members.size());
  std::vector<FittedPipeline*> ready(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    const Entry& entry = board.entries()[members[i]];
    if (entry.is_fitted && first) ready[i] = &first->fitted;
    if (entry.fold_models.empty()) continue;
    ready[i] = &averages[i];
    averages[i].pipeline.graph = ModelGraph(entry.fold_models);
    if (i > 0) continue;
    // The heaviest also describes the columns.
    const ResolvedSpec& resolved = selected.choice.parts[0].resolved;
    FITD_ASSIGN_OR_RETURN(const auto prepared, PreparedRows::Create(plan, resolved, rows));
    averages[0] = std::move(*prepared).Assemble(resolved, averages[0].pipeline.graph, entry.report);
  }
  FITD_ASSIGN_OR_RETURN(selected.fitted, FitChoice(plan, selected.choice, rows, context, ready));
  return selected;
}

// Said now, and not by the export after the whole search.
absl::Status CheckExportableInputs(const TrainingPlan& plan) {
  for (const ResolvedColumn& input : plan.resolved.inputs) {
    const Field& field = input.field;
    if (field.type == ColumnType::kNumber || field.type == ColumnType::kCategory) continue;
    return Error(reason::kNotExportable,
                 "exportable=true, but ONNX cannot take the column {}, which has the type {}; put "
                 "it in `spec.ignored_columns`, or derive numbers or categories from it",
                 Quote(field.name), NameOf(field.type));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Selected> RunAutoMl(const TrainingPlan& plan, const AutoMlOptions& options,
                                   std::span<const RowIndex> rows, const v1::Splitting& splitting,
                                   const OtherWork& other_work, const WorkContext& context) {
  if (options.exportable) FITD_RETURN_IF_ERROR(CheckExportableInputs(plan));
  const v1::Search& search = plan.resolved.spec.search();
  const double limit = TimeLimitOf(search).value_or(kDefaultSeconds);
  Race::Budget budget{kPlanned * limit - other_work.seconds_spent};
  FITD_ASSIGN_OR_RETURN(const Objective objective, Objective::Create(plan, search.metric()));
  const Leaderboard::Bounds bounds = {
      options.blend ? kMaxMembers : 1, options.max_prediction_microseconds.value_or(HUGE_VAL),
      !options.max_prediction_microseconds && !HasInputOf(plan, ColumnType::kArray)};

  std::optional<FirstModel> first =
      FitFirst(plan, rows, budget, other_work, context.Part(0, 0, "first model"));
  const double seconds_so_far = other_work.seconds_spent + budget.watch.seconds();
  // The race ends by the deadline that all machines share. Finishing goes by this one's own, since
  // a job that runs again finds the other long past.
  Race::Budget shared = budget;
  double fold_seconds = first ? first->seconds / CostInFolds(first->fitted.params) : 0;
  if (context.distributor != nullptr)
    FITD_RETURN_IF_ERROR(AgreeOnTimes(*context.distributor, fold_seconds, shared));
  const auto affordable =
      static_cast<size_t>(std::clamp(kAimForFirstEntry * limit / fold_seconds, 1.0, 1e3));
  FITD_ASSIGN_OR_RETURN(Folds folds, MakeFolds(plan, rows, affordable, splitting));
  FoldFitter fitter(plan, std::move(folds));
  fitter.TimeRows();
  size_t scored = fitter.count();
  if (!NamesFolds(splitting) && plan.times.empty() && affordable < scored) {
    const size_t enough =
        std::max<size_t>(BlockCount(kEnoughScoredRows, fitter.ground_truth(0).rows()), 2);
    scored = std::min({scored, enough, affordable});
  }

  CandidateFitter candidates(fitter, {scored, rows.size(), options.blend}, objective);
  Leaderboard board(fitter, scored, objective, bounds, other_work);
  Race race(plan, candidates, board, shared);
  const double spare = budget.SecondsLeft() - 1.5 * other_work.fits * fold_seconds;
  bool can_compare = true;
  if (first) {
    FITD_ASSIGN_OR_RETURN(can_compare,
                          race.EnterFitted(first->candidate, LatencyOf(plan.table, first->fitted),
                                           spare < fold_seconds ? 0 : spare, context));
  }
  // Where the first model is too slow to serve, it is no result.
  if (can_compare || !board.has_fitted_entry()) FITD_RETURN_IF_ERROR(race.Run(context));
  if (context.distributor != nullptr) FITD_RETURN_IF_ERROR(context.distributor->Dismiss());
  board.Settle(budget.SecondsLeft());

  Selected selected;
  const auto finish = [&](const WorkContext& timed) -> absl::Status {
    FITD_ASSIGN_OR_RETURN(selected, Finish(plan, rows, board, first, timed));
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
