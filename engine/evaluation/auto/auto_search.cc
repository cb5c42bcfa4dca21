#include "engine/evaluation/auto/auto_search.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/base/parallel.h"
#include "engine/evaluation/auto/candidates.h"
#include "engine/evaluation/auto/leaderboard.h"
#include "engine/evaluation/search.h"
#include "engine/evaluation/settings.h"
#include "engine/evaluation/splits.h"
#include "engine/pipeline/split_columns.h"

namespace fitd {
namespace {

constexpr double kDefaultSeconds = 30;
constexpr size_t kMaxMembers = 6;
constexpr size_t kRacingFolds = 2;
constexpr size_t kEnoughScoredRows = 5000;  // More would hardly change which model wins.
constexpr size_t kPatience = 25;            // Variations in a row that gain nothing.
// Shares of the time limit.
constexpr double kMostForRefit = 0.33;
constexpr double kMostForCandidate = 0.15;
constexpr double kAimForBoosting = 0.045;

class Race {
 public:
  Race(FoldFitter& fitter, size_t folds, Leaderboard board, size_t all_rows, double seconds,
       Stopwatch watch)
      : fitter_(fitter),
        plan_(fitter.plan()),
        folds_(folds),
        board_(std::move(board)),
        all_rows_(all_rows),
        seconds_(seconds),
        watch_(watch),
        fold_rows_(fitter.folds().Split(folds - 1).train) {}

  absl::StatusOr<Choice> Run(const WorkContext& context) {
    for (const Candidate& candidate : FirstCandidates(plan_, fold_rows_)) {
      if (MayGoOn()) Try(candidate, context);
    }
    Random random(plan_.resolved.spec.seed(), kSearchStream);
    for (size_t stale = 0; stale < kPatience && board_.has_leader() && MayGoOn(); ++stale) {
      if (Try(Vary(DrawParent(random), random), context)) stale = 0;
    }
    const double left = std::max(seconds_ - watch_.seconds(), 0.1 * seconds_);
    board_.Reblend(left);
    FITD_ASSIGN_OR_RETURN(Choice choice, board_.Conclude());
    if (board_.refit_seconds() > 1.5 * left) {
      choice.max_rows = std::max(
          fitter_.folds().rows().size(),
          static_cast<size_t>(static_cast<double>(all_rows_) * left / board_.refit_seconds()));
    }
    return choice;
  }

 private:
  double SecondsLeft() const {
    return seconds_ - watch_.seconds() -
           std::min(board_.SecondsToReserve(), kMostForRefit * seconds_);
  }

  bool MayGoOn() const {
    const v1::Search& search = plan_.resolved.spec.search();
    if (search.has_trials() && std::ssize(tried_) >= search.trials()) return false;
    return !board_.has_leader() || SecondsLeft() > 0.02 * seconds_;
  }

  // A member of the blend, with the chance of its weight.
  const Candidate& DrawParent(Random& random) const {
    double draw = random.Uniform();
    size_t parent = 0;
    for (size_t i = 0; i < tried_.size() && draw >= 0; ++i) {
      if (board_.weights()[i] > 0) parent = i;
      draw -= board_.weights()[i];
    }
    return tried_[parent];
  }

  // Returns whether the blend got better. What the spec sets is never overridden.
  bool Try(Candidate candidate, const WorkContext& context) {
    const auto is_given = [&](const auto& setting) { return IsGiven(plan_, setting.first); };
    if (std::ranges::any_of(candidate.fixed, is_given)) return false;
    const bool stops_early = candidate.fixed.contains("validation_fraction");
    if (stops_early) candidate.fixed["learning_rate"] = learning_rate_;
    const absl::StatusOr<ResolvedSpec> resolved = ApplySettings(plan_, candidate.Settings());
    if (!resolved.ok() || !Suits(*resolved) || !seen_.insert(candidate.Settings()).second)
      return false;

    std::string stage = fmt::format("trial {}: {}", tried_.size() + 1, candidate.learner);
    double allowed = HUGE_VAL;
    if (board_.has_leader()) {
      stage += fmt::format(", best {} {}", board_.objective().name(), Rounded(board_.score()));
      // Boosting is the likeliest winner, so its first run may take longer than the rest.
      const double share =
          candidate.boosts() && !has_boosted_ ? 3 * kMostForCandidate : kMostForCandidate;
      allowed = std::min(SecondsLeft(), share * seconds_);
    }
    const double done = std::min(watch_.seconds() / seconds_, 1.0);
    Entry entry{candidate.learner, resolved->learner.traits.explainability, candidate.Settings()};
    const Stopwatch watch;
    const std::optional<absl::Status> status = RunWithin(
        allowed, context.Part(done, done, stage),
        [&](const WorkContext& timed) { return Fit(candidate, *resolved, timed, entry); });
    if (!status || !status->ok()) {
      entry.dropped = !status;
      entry.error = status ? MessageOf(*status) : "it would have taken too long";
    }
    if (stops_early && (!has_boosted_ || !status)) {
      // The rounds, and so the time, go as 1 / the rate, and a lower rate is nearly always better.
      const double rate = learning_rate_ * watch.seconds() / (kAimForBoosting * seconds_);
      learning_rate_ =
          std::clamp(std::round(200 * std::min(rate, 2 * learning_rate_)) / 200, 0.02, 0.3);
    }
    has_boosted_ |= candidate.boosts() && status;
    tried_.push_back(std::move(candidate));
    return board_.Add(std::move(entry),
                      std::min(kMostForRefit * seconds_, seconds_ - watch_.seconds()));
  }

  bool Suits(const ResolvedSpec& resolved) const {
    if (plan_.resolved.learner.params.at("explainable") == ParamValue(false)) return true;
    return resolved.learner.traits.explainability == Explainability::kHigh &&
           resolved.steps.size() == plan_.resolved.steps.size();
  }

  absl::Status Fit(const Candidate& candidate, const ResolvedSpec& resolved,
                   const WorkContext& context, Entry& entry) {
    std::vector<FoldAnswers> answers;
    for (const size_t last : {std::min(kRacingFolds, folds_), folds_}) {
      if (last == answers.size()) break;
      const Stopwatch watch;
      FITD_ASSIGN_OR_RETURN(
          std::vector<FoldAnswers> more,
          fitter_.Predict(resolved, candidate.path, answers.size(), last, context));
      if (answers.empty()) {
        entry.lanes = static_cast<double>(std::min<size_t>(last, ThreadCount()));
        entry.fold_seconds = watch.seconds() * entry.lanes / static_cast<double>(last);
        if (fitter_.folds().is_pooled())
          entry.fold_seconds /= static_cast<double>(fitter_.folds().count());
      }
      std::ranges::move(more, std::back_inserter(answers));
      Settle(candidate, resolved, answers, entry);
      if (!board_.IsFastEnough(entry)) return Drop("it scores a row too slowly", entry);
      if (last < folds_ && !board_.IsPromising(entry))
        return Drop(fmt::format("it was behind after {} folds", last), entry);
    }
    if (!candidate.path.empty()) {
      FITD_ASSIGN_OR_RETURN(const ResolvedSpec settled, ApplySettings(plan_, entry.settings));
      FITD_ASSIGN_OR_RETURN(const auto timed, fitter_.Predict(settled, {}, 0, 1, context));
      entry.microseconds = timed[0].microseconds_per_row;
      if (!board_.IsFastEnough(entry)) return Drop("it scores a row too slowly", entry);
    }
    FITD_ASSIGN_OR_RETURN(entry.score, board_.objective().Score(fitter_, folds_, [&](size_t fold) {
      return Answers::Of(entry.scores[fold], plan_.outcome.outputs());
    }));
    return absl::OkStatus();
  }

  static absl::Status Drop(std::string why, Entry& entry) {
    entry.dropped = true;
    entry.error = std::move(why);
    entry.scores.clear();
    return absl::OkStatus();
  }

  // Picks the path's best value, or the rounds for a fit that has no rows to stop by.
  void Settle(const Candidate& candidate, const ResolvedSpec& resolved,
              std::span<const FoldAnswers> answers, Entry& entry) const {
    const size_t outputs = plan_.outcome.outputs();
    const size_t values = std::max<size_t>(candidate.path.size(), 1);
    std::vector<double> losses(values);
    ParallelFor(candidate.path.size(), [&](size_t i) {
      const auto score = board_.objective().Score(fitter_, answers.size(), [&](size_t fold) {
        return answers[fold].At(i, values, outputs);
      });
      losses[i] = score.ok() ? board_.objective().Loss(score->value) : HUGE_VAL;
    });
    const size_t best = std::ranges::min_element(losses) - losses.begin();
    if (!candidate.path.empty())
      entry.settings[std::string(PathParamOf(resolved))] = candidate.path[best];
    double rounds = 0;
    entry.scores.assign(answers.size(), {});
    for (size_t fold = 0; fold < answers.size(); ++fold) {
      const Answers own = answers[fold].At(best, values, outputs);
      for (size_t row = 0; row < fitter_.truth(fold).rows(); ++row) {
        std::ranges::copy(own[row], std::back_inserter(entry.scores[fold]));
      }
      rounds += static_cast<double>(answers[fold].iterations) / static_cast<double>(answers.size());
    }
    entry.microseconds = answers[0].microseconds_per_row;
    const double more_rows =
        static_cast<double>(all_rows_) / static_cast<double>(fold_rows_.size());
    entry.growth = resolved.learner.traits.is_quadratic ? more_rows * more_rows : more_rows;
    if (!candidate.fixed.contains("validation_fraction")) return;
    // More rows bear more rounds, and early stopping saw fewer than even a fold has.
    const double more_rounds = std::min(1.15 * std::cbrt(more_rows), 1.6);
    entry.settings.erase("validation_fraction");
    entry.settings.erase("refit");
    entry.settings["n_estimators"] = std::ceil(rounds * more_rounds);
    entry.growth *= more_rounds / 1.2;
  }

  FoldFitter& fitter_;
  const TrainingPlan& plan_;
  const size_t folds_;
  Leaderboard board_;
  const size_t all_rows_;
  const double seconds_;
  const Stopwatch watch_;
  const std::vector<RowIndex> fold_rows_;
  std::vector<Candidate> tried_;  // One for each of the board's entries.
  std::set<ParamMap> seen_;
  double learning_rate_ = 0.1;
  bool has_boosted_ = false;
};

// Folds that the user did not ask for: repeated for few rows, so that luck does not pick the
// winner.
v1::Splitting OwnSplitting(const TrainingPlan& plan, size_t rows, v1::Splitting splitting) {
  if (NamesFolds(splitting)) return splitting;
  if (!plan.times.empty() && rows > 4 * kEnoughScoredRows) {
    splitting.set_validation_fraction(0.2);
  } else if (plan.times.empty()) {
    splitting.set_repeats(rows < 500 ? 3 : rows < 1500 ? 2 : 1);
  }
  return splitting;
}

}  // namespace

absl::StatusOr<Choice> SearchAmongLearners(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                           const v1::Splitting& splitting,
                                           const WorkContext& context) {
  const Stopwatch watch;
  const v1::Search& search = plan.resolved.spec.search();
  const double seconds = TimeLimitOf(search).value_or(kDefaultSeconds);
  FITD_ASSIGN_OR_RETURN(Objective objective, Objective::Create(plan, search.metric()));
  // About as many cells as a dozen boosted models can be fitted on in the time.
  const double cells = 30'000 * seconds * ThreadCount();
  const auto columns = static_cast<double>(std::max<size_t>(plan.resolved.inputs.size(), 15));
  const std::vector<RowIndex> sample =
      Sample(plan, rows, static_cast<size_t>(std::clamp(cells / columns, 5000.0, 1e9)));
  FITD_ASSIGN_OR_RETURN(Folds folds,
                        Folds::Make(plan, sample, OwnSplitting(plan, sample.size(), splitting)));
  FoldFitter fitter(plan, std::move(folds));
  fitter.TimeRows();
  size_t scored = fitter.count();
  if (!NamesFolds(splitting) && plan.times.empty()) {
    scored =
        std::clamp(BlockCount(kEnoughScoredRows, fitter.truth(0).rows()), kRacingFolds, scored);
  }

  const ParamMap& params = plan.resolved.learner.params;
  const bool blends =
      params.at("blend") == ParamValue(true) && params.at("explainable") == ParamValue(false);
  const double* bound = std::get_if<double>(&params.at("max_prediction_microseconds"));
  Leaderboard board(fitter, scored, std::move(objective),
                    {blends ? kMaxMembers : 1, bound != nullptr ? *bound : HUGE_VAL});
  FITD_ASSIGN_OR_RETURN(
      Choice choice,
      Race(fitter, scored, std::move(board), rows.size(), seconds, watch).Run(context));
  choice.warnings = fitter.folds().warnings();
  return choice;
}

}  // namespace fitd
