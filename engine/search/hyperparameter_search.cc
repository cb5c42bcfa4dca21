#include "engine/search/hyperparameter_search.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/wording.h"
#include "engine/evaluation/task_distributor.h"
#include "engine/search/sampler.h"
#include "engine/search/trial_scorer.h"
#include "engine/training/variants/hyperparameters.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr size_t kMaxPathScores = size_t{1} << 25;

struct Trial {
  ParamMap hyperparameters;
  std::string learner;
  Explainability explainability = Explainability::kLow;
  // By the search's metric, and by accuracy in case another trial gives no probabilities. Both are
  // empty until it has run.
  std::optional<absl::StatusOr<Mean>> score;
  std::optional<Mean> accuracy;
  double seconds = 0;
};

// What compares classifiers if no metric was named, and one of them gives no probabilities.
std::optional<Objective> FallbackFor(const TrainingPlan& plan) {
  if (!plan.output_spec.classifies() || !plan.resolved.spec.search().metric().empty())
    return std::nullopt;
  return *Objective::Create(plan, "accuracy");
}

class Searcher {
 public:
  Searcher(FoldFitter& fitter, Objective objective, Sampler sampler)
      : fitter_(fitter),
        plan_(fitter.plan()),
        objective_(std::move(objective)),
        fallback_(FallbackFor(plan_)),
        scorer_(fitter, objective_, fallback_),
        sampler_(std::move(sampler)),
        time_limit_(TimeLimitOf(plan_.resolved.spec.search()).value_or(HUGE_VAL)) {}

  absl::StatusOr<Choice> Run(const WorkContext& context) {
    // What fits into a time limit depends on the machine, so others could not follow.
    TaskDistributor* distributor = std::isinf(time_limit_) ? context.distributor : nullptr;
    while (!out_of_time_) {
      std::vector<std::optional<double>> losses;
      losses.reserve(trials_.size());
      for (const Trial& trial : trials_) losses.push_back(LossOf(trial));
      std::vector<ParamMap> proposed = sampler_.Next(losses);
      if (proposed.empty()) break;
      const std::vector<Batch> batches = Gather(std::move(proposed));
      if (distributor != nullptr) {
        FITD_RETURN_IF_ERROR(RunTogether(batches, *distributor, context));
        continue;
      }
      for (const Batch& batch : batches) {
        if (!out_of_time_) RunInTime(batch, context);
      }
    }
    if (distributor != nullptr) FITD_RETURN_IF_ERROR(distributor->Dismiss());
    return Conclude();
  }

 private:
  static std::optional<double> LossBy(const Objective& objective, const Trial& trial) {
    if (!trial.score || !trial.score->ok()) return std::nullopt;
    return objective.Loss((*trial.score)->value);
  }
  std::optional<double> LossOf(const Trial& trial) const { return LossBy(objective_, trial); }

  // The first of the best.
  const Trial* Best() const {
    const auto best = std::ranges::min_element(
        trials_, {}, [&](const Trial& trial) { return LossOf(trial).value_or(HUGE_VAL); });
    return best != trials_.end() && LossOf(*best) ? &*best : nullptr;
  }

  // Adds the trials, and joins those that differ only along their learner's path.
  std::vector<Batch> Gather(std::vector<ParamMap> proposed) {
    const size_t longest = std::max<size_t>(
        1, kMaxPathScores / (plan_.output_spec.outputs() + 1) / fitter_.folds().rows().size() /
               (fitter_.folds().count() / fitter_.folds().per_repeat()));
    std::vector<Batch> batches;
    std::map<ParamMap, size_t> open;
    for (ParamMap& hyperparameters : proposed) {
      Trial& trial = trials_.emplace_back(Trial{hyperparameters, plan_.resolved.spec.learner()});
      if (hyperparameters.contains("learner")) trial.learner = Spell(hyperparameters["learner"]);
      const absl::StatusOr<ResolvedSpec> resolved = ApplyHyperparameters(plan_, hyperparameters);
      if (!resolved.ok()) {
        trial.score = resolved.status();
        continue;
      }
      trial.explainability = resolved->learner.traits.explainability;
      // Row by row, a learner's own shortcut for each value saves more than a path would.
      const auto along =
          hyperparameters.find(fitter_.folds().is_row_by_row() ? "" : PathParamOf(*resolved));
      if (along == hyperparameters.end() || !std::holds_alternative<double>(along->second)) {
        batches.push_back({{trials_.size() - 1}});
        continue;
      }
      const double value = std::get<double>(along->second);
      hyperparameters.erase(along);
      size_t& index = open.try_emplace(hyperparameters, batches.size()).first->second;
      if (index < batches.size() && batches[index].path.size() == longest) index = batches.size();
      if (index == batches.size()) batches.emplace_back();
      Batch& batch = batches[index];
      const auto place = std::ranges::upper_bound(batch.path, value) - batch.path.begin();
      batch.path.insert(batch.path.begin() + place, value);
      batch.trials.insert(batch.trials.begin() + place, trials_.size() - 1);
    }
    for (Batch& batch : batches)
      batch.hyperparameters = trials_[batch.trials.back()].hyperparameters;
    return batches;
  }

  // For the work on the next so many trials.
  WorkContext PartFor(size_t trials, const WorkContext& context) const {
    const auto fraction = [&](size_t done) {
      return std::min(1.0,
                      std::max(static_cast<double>(done) / static_cast<double>(sampler_.limit()),
                               watch_.seconds() / time_limit_));
    };
    std::string stage = fmt::format("trial {}", ran_ + 1);
    if (std::isinf(time_limit_)) stage += fmt::format(" of {}", sampler_.limit());
    if (const Trial* best = Best(); best != nullptr && best->score) {
      stage += fmt::format(", best {} {}", objective_.name(), Rounded((*best->score)->value));
    }
    return context.Part(fraction(ran_), fraction(ran_ + trials), std::move(stage));
  }

  void RunInTime(const Batch& batch, const WorkContext& context) {
    double seconds = HUGE_VAL;
    if (const Trial* best = Best(); best != nullptr) {
      // The last fit takes about as long as two of the best trial's folds did.
      seconds = time_limit_ - watch_.seconds() -
                2 * best->seconds / static_cast<double>(fitter_.folds().count());
    }
    out_of_time_ = seconds <= 0 || !RunWithin(seconds, PartFor(batch.trials.size(), context),
                                              [&](const WorkContext& timed) {
                                                Record(batch, scorer_.Score(batch, timed), timed);
                                                return absl::OkStatus();
                                              });
    ran_ += batch.trials.size();
    Show(context);
  }

  absl::Status RunTogether(std::span<const Batch> batches, TaskDistributor& distributor,
                           const WorkContext& context) {
    return scorer_.ScoreTogether(
        batches, distributor, [&] { return PartFor(0, context); },
        [&](const Batch& batch, const BatchScores& scores) {
          Record(batch, scores, PartFor(0, context));
          ran_ += batch.trials.size();
          Show(context);
        });
  }

  void Record(const Batch& batch, const BatchScores& scores, const WorkContext& context) {
    if (scores.failure.ok() && !scores.has_probabilities && fallback_) SwitchToAccuracy();
    const size_t count = batch.trials.size();
    for (size_t i = 0; i < count; ++i) {
      const auto average = [&](const std::vector<double>& values) {
        std::vector<double> own;
        for (size_t at = i; at < values.size(); at += count) own.push_back(values[at]);
        return objective_.Average(std::move(own));
      };
      Trial& trial = trials_[batch.trials[i]];
      trial.seconds = scores.seconds;
      if (!scores.failure.ok() && !batch.path.empty()) {
        // One value of a path may have spoiled it for the others.
        const Batch alone{{batch.trials[i]}, {}, trial.hyperparameters};
        Record(alone, scorer_.Score(alone, context.Part(0, 0)), context);
      } else if (!scores.failure.ok()) {
        trial.score = scores.failure;
      } else if (scores.has_probabilities || !objective_.needs_probabilities()) {
        if (fallback_) trial.accuracy = *average(scores.by_fallback);
        trial.score = average(is_by_accuracy_ ? scores.by_fallback : scores.by_metric);
      } else {
        trial.score = Error(reason::kInvalidRequest, "{} needs probabilities, and {}",
                            objective_.name(), kNoProbabilities);
      }
    }
  }

  void SwitchToAccuracy() {
    objective_ = std::exchange(fallback_, std::nullopt).value_or(objective_);
    is_by_accuracy_ = true;
    for (Trial& trial : trials_) {
      if (trial.accuracy) trial.score = *trial.accuracy;
    }
  }

  // Its trials and summary.
  Choice Describe() const {
    const Trial* best = Best();
    Choice choice{.warnings = sampler_.warnings()};
    for (const Trial& trial : trials_) {
      if (!trial.score) continue;
      v1::Trial& out = choice.trials.emplace_back();
      out.set_learner(trial.learner);
      PutParams(trial.hyperparameters, *out.mutable_params());
      const absl::StatusOr<Mean>& score = *trial.score;
      if (!score.ok()) {
        out.set_error(std::string(MessageOf(score.status())));
        continue;
      }
      out.set_explainability(ToMessage(trial.explainability));
      out.set_score(score->value);
      if (score->count > 1) out.set_std_deviation(score->spread);
      if (&trial != best) continue;
      out.set_weight(1);
      choice.summary = objective_.Summarize(fitter_.folds().count(), score->value);
    }
    return choice;
  }

  // At most a few times a second, since a grid may have thousands of quick trials.
  void Show(const WorkContext& context) {
    constexpr double kSecondsApart = 0.25;
    if (!context.show_trials || watch_.seconds() < next_show_seconds_) return;
    next_show_seconds_ = watch_.seconds() + kSecondsApart;
    Choice so_far = Describe();
    if (so_far.summary) context.show_trials(std::move(so_far.trials), *so_far.summary);
  }

  absl::StatusOr<Choice> Conclude() const {
    const Trial* best = Best();
    Choice choice = Describe();
    std::vector<absl::Status> failures;
    for (const Trial& trial : trials_) {
      if (trial.score && !trial.score->ok()) failures.push_back(trial.score->status());
    }
    if (best == nullptr)
      return InContext("every trial of the search failed; the first", failures.front());
    if (!failures.empty()) {
      choice.warnings.push_back(
          {"TRIALS_FAILED",
           fmt::format("{} of {} failed; the first: {}", failures.size(),
                       Count(choice.trials.size(), "trial"), MessageOf(failures.front()))});
    }
    if (out_of_time_ && sampler_.is_grid()) {
      choice.warnings.push_back(
          {"GRID_CUT_SHORT", fmt::format("the time limit allowed {} of the grid's {} points",
                                         choice.trials.size(), trials_.size())});
    }
    FITD_ASSIGN_OR_RETURN(ResolvedSpec resolved,
                          ApplyHyperparameters(plan_, best->hyperparameters));
    choice.parts.push_back({1, best->hyperparameters, std::move(resolved)});
    return choice;
  }

  FoldFitter& fitter_;
  const TrainingPlan& plan_;
  Objective objective_;
  std::optional<Objective> fallback_;
  bool is_by_accuracy_ = false;
  TrialScorer scorer_;
  Sampler sampler_;
  const double time_limit_;
  const Stopwatch watch_;
  std::vector<Trial> trials_;
  size_t ran_ = 0;
  double next_show_seconds_ = 0;
  bool out_of_time_ = false;
};

}  // namespace

absl::StatusOr<Choice> Search(FoldFitter& fitter, const WorkContext& context) {
  const TrainingPlan& plan = fitter.plan();
  const v1::Search& search = plan.resolved.spec.search();
  FITD_ASSIGN_OR_RETURN(Objective objective, Objective::Create(plan, search.metric()));
  FITD_ASSIGN_OR_RETURN(Sampler sampler, Sampler::Create(plan, search));
  return Searcher(fitter, std::move(objective), std::move(sampler)).Run(context);
}

}  // namespace fitd
