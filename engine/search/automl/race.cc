// Which candidates a round has follows from the earlier entries alone, and whether there was time
// for one is part of its result. So all machines of a job come to the same rounds.
#include "engine/search/automl/race.h"

#include <algorithm>
#include <cmath>

#include "engine/evaluation/splits/splits.h"
#include "engine/evaluation/task_distributor.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

constexpr size_t kVariationsPerRound = 8;
constexpr size_t kPatience = 24;        // Variations in a row that gain nothing.
constexpr double kMostForRefit = 0.33;  // As a fraction of the time limit.
constexpr char kTooSlow[] = "it scores a row too slowly";

}  // namespace

absl::StatusOr<bool> Race::EnterFitted(const Candidate& candidate, double microseconds,
                                       double seconds, const WorkContext& context) {
  fitted_microseconds_ = microseconds;
  seen_.insert(candidate.Hyperparameters());
  const auto fit = [&](size_t) { return Fit(candidate, seconds, context); };
  FITD_RETURN_IF_ERROR(RunRound({&candidate, 1}, fit, context));
  const Entry& entry = board_.entries().front();
  return !entry.dropped || entry.error == kTooSlow;
}

absl::Status Race::Run(const WorkContext& context) {
  std::vector<Candidate> round;
  for (Candidate& candidate : FirstCandidates(plan_, fitter_.fold_rows()))
    AddIfNew(std::move(candidate), round);
  Random random(plan_.resolved.spec.seed(), kSearchStream);
  for (bool is_first = true; !round.empty(); is_first = false) {
    ++rounds_;
    FITD_RETURN_IF_ERROR(
        RunRound(round, [&](size_t i) { return FitInTime(round[i], context); }, context));
    if (is_first) stale_ = 0;
    round.clear();
    if (is_out_of_time_ || stale_ >= kPatience || !board_.has_leader()) break;
    for (size_t i = 0; i < kVariationsPerRound; ++i)
      AddIfNew(Vary(DrawParent(random), random), round);
  }
  return absl::OkStatus();
}

absl::Status Race::RunRound(std::span<const Candidate> candidates, Try fit,
                            const WorkContext& context) {
  if (context.distributor == nullptr) {
    for (size_t i = 0; i < candidates.size(); ++i) Enter(candidates[i], fit(i), context);
    return absl::OkStatus();
  }
  const auto work = [&](std::span<const size_t> tasks) {
    std::vector<std::string> results;
    for (const size_t task : tasks) {
      const ArchiveWriter out;
      const std::optional<Entry> entry = fit(task);
      if (entry) entry->Save(out);
      results.push_back(out.Bytes());
    }
    return results;
  };
  // Machines that came to different first models must not take each other's results.
  std::string name = fmt::format("AutoML's round {}", rounds_);
  for (const Candidate& candidate : candidates) {
    for (const auto& [key, value] : candidate.Hyperparameters())
      name += fmt::format("\n{}={}", key, Spell(value));
  }
  return context.distributor->Distribute(
      {name, candidates.size()}, work,
      [&](size_t task, const ArchiveReader& result) -> absl::Status {
        std::optional<Entry> entry;
        if (result.Has("trial")) {
          FITD_ASSIGN_OR_RETURN(entry, Entry::Load(result, plan_));
        }
        Enter(candidates[task], std::move(entry), context);
        return absl::OkStatus();
      });
}

void Race::Enter(const Candidate& candidate, std::optional<Entry> entry,
                 const WorkContext& context) {
  is_out_of_time_ |= !entry;
  if (!entry) return;
  entry->is_fitted = rounds_ == 0;
  pacing_.Record(*entry, fitter_.folds());
  tried_.push_back(candidate);
  stale_ = board_.Add(*std::move(entry)) ? 0 : stale_ + 1;
  board_.Show(context);
}

// What the spec sets is never overridden.
void Race::AddIfNew(Candidate candidate, std::vector<Candidate>& round) {
  const v1::Search& search = plan_.resolved.spec.search();
  const auto is_given = [&](const auto& hyperparameter) {
    return IsGiven(plan_, hyperparameter.first);
  };
  if (std::ranges::any_of(candidate.fixed, is_given) ||
      (search.has_trials() &&
       std::cmp_greater_equal(tried_.size() + round.size(), search.trials())))
    return;
  const absl::StatusOr<ResolvedSpec> resolved =
      ApplyHyperparameters(plan_, candidate.Hyperparameters());
  if (resolved.ok() && IsAllowed(plan_, *resolved) &&
      seen_.insert(candidate.Hyperparameters()).second)
    round.push_back(std::move(candidate));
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

double Race::SecondsToSpare() const {
  return budget_.SecondsLeft() - board_.SecondsToReserve(kMostForRefit * budget_.seconds);
}

std::optional<Entry> Race::FitInTime(Candidate candidate, const WorkContext& context) {
  // Some result there must be, and what trains in stages is the slowest way to one.
  if (!board_.has_leader() && !StopsOnFolds(candidate)) return Fit(candidate, HUGE_VAL, context);
  const double spare = SecondsToSpare();
  if (spare < 0.02 * budget_.seconds) return std::nullopt;
  if (board_.HasLeftBehind(candidate.learner)) {
    return Entry{.learner = candidate.learner,
                 .explainability = FindLearner(candidate.learner).value()->traits.explainability,
                 .hyperparameters = candidate.Hyperparameters(),
                 .error = "others of its learner were far behind",
                 .dropped = true};
  }
  pacing_.Apply(candidate);
  return Fit(candidate, std::min(spare, pacing_.SecondsFor(candidate)), context);
}

Entry Race::Fit(const Candidate& candidate, double seconds, const WorkContext& context) {
  const absl::StatusOr<ResolvedSpec> resolved =
      ApplyHyperparameters(plan_, candidate.Hyperparameters());
  if (!resolved.ok())
    return {.learner = candidate.learner, .error = std::string(MessageOf(resolved.status()))};
  std::string stage = fmt::format("trial {}: {}", tried_.size() + 1, candidate.learner);
  if (board_.has_leader())
    stage += fmt::format(", best {} {}", board_.objective().name(), Rounded(board_.score()));
  const double done = budget_.SecondsLeft() > 0 ? budget_.watch.seconds() / budget_.seconds : 1;
  const auto referee = [&](const Entry& partial) -> std::string {
    if (rounds_ > 0 && !board_.IsFastEnough(partial)) return kTooSlow;
    if (board_.IsPromising(partial)) return "";
    return fmt::format("it was behind after {} folds", partial.scores.size());
  };
  Entry entry =
      fitter_.Fit(candidate, *resolved, seconds, referee, context.Part(done, done, stage));
  entry.is_fitted = rounds_ == 0;
  if (entry.is_fitted) entry.microseconds = fitted_microseconds_;
  // One model of all rows may be fast enough where those of the folds together are not.
  if (!board_.IsFastEnough(entry)) entry.fold_models.clear();
  if (entry.score && !board_.IsFastEnough(entry)) {
    entry.score.reset();
    entry.dropped = true;
    entry.error = kTooSlow;
  }
  return entry;
}

}  // namespace fitd
