#include "engine/evaluation/search.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/evaluation/objective.h"
#include "engine/evaluation/proposer.h"
#include "engine/pipeline/messages.h"

namespace fitd {
namespace {

constexpr size_t kMaxPathScores = size_t{1} << 25;

struct Trial {
  ParamMap settings;
  std::string learner;
  Explainability explainability = Explainability::kLow;
  // By the search's metric, and by accuracy in case another trial gives no probabilities. Both are
  // empty until it has run.
  std::optional<absl::StatusOr<Mean>> score;
  std::optional<Mean> accuracy;
  double seconds = 0;
};

// Trials that one fit for each fold serves.
struct Batch {
  std::vector<size_t> trials;
  std::vector<double> path;  // Empty, or a value for each.
};

class Searcher {
 public:
  Searcher(FoldFitter& fitter, Objective objective, Proposer proposer)
      : fitter_(fitter),
        plan_(fitter.plan()),
        objective_(std::move(objective)),
        proposer_(std::move(proposer)),
        time_limit_(TimeLimitOf(plan_.resolved.spec.search()).value_or(HUGE_VAL)) {
    if (plan_.outcome.classifies() && plan_.resolved.spec.search().metric().empty()) {
      fallback_ = *Objective::Create(plan_, "accuracy");
    }
  }

  absl::StatusOr<Choice> Run(const WorkContext& context) {
    while (!out_of_time_) {
      std::vector<std::optional<double>> losses;
      losses.reserve(trials_.size());
      for (const Trial& trial : trials_) losses.push_back(LossOf(trial));
      std::vector<ParamMap> proposed = proposer_.Next(losses);
      if (proposed.empty()) break;
      for (const Batch& batch : Gather(std::move(proposed))) {
        if (!out_of_time_) RunInTime(batch, context);
      }
    }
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
        1, kMaxPathScores / (plan_.outcome.outputs() + 1) / fitter_.folds().rows().size() /
               (fitter_.folds().count() / fitter_.folds().per_repeat()));
    std::vector<Batch> batches;
    std::map<ParamMap, size_t> open;
    for (ParamMap& settings : proposed) {
      Trial& trial = trials_.emplace_back(Trial{settings, plan_.resolved.spec.learner()});
      if (settings.contains("learner")) trial.learner = Spell(settings["learner"]);
      const absl::StatusOr<ResolvedSpec> resolved = ApplySettings(plan_, settings);
      if (!resolved.ok()) {
        trial.score = resolved.status();
        continue;
      }
      trial.explainability = resolved->learner.traits.explainability;
      // Row by row, a learner's own shortcut for each value saves more than a path would.
      const auto along =
          settings.find(fitter_.folds().is_row_by_row() ? "" : PathParamOf(*resolved));
      if (along == settings.end() || !std::holds_alternative<double>(along->second)) {
        batches.push_back({{trials_.size() - 1}});
        continue;
      }
      const double value = std::get<double>(along->second);
      settings.erase(along);
      size_t& index = open.try_emplace(settings, batches.size()).first->second;
      if (index < batches.size() && batches[index].path.size() == longest) index = batches.size();
      if (index == batches.size()) batches.emplace_back();
      Batch& batch = batches[index];
      const auto place = std::ranges::upper_bound(batch.path, value) - batch.path.begin();
      batch.path.insert(batch.path.begin() + place, value);
      batch.trials.insert(batch.trials.begin() + place, trials_.size() - 1);
    }
    return batches;
  }

  void RunInTime(const Batch& batch, const WorkContext& context) {
    const Trial* best = Best();
    const auto limit = static_cast<double>(proposer_.limit());
    const auto share = [&](size_t trials) {
      return std::min(
          1.0, std::max(static_cast<double>(trials) / limit, watch_.seconds() / time_limit_));
    };
    std::string stage = fmt::format("trial {}", ran_ + 1);
    if (std::isinf(time_limit_)) stage += fmt::format(" of {}", proposer_.limit());
    double seconds = HUGE_VAL;
    if (best != nullptr && best->score) {
      stage += fmt::format(", best {} {}", objective_.name(), Rounded((*best->score)->value));
      // The last fit takes about as long as two of the best trial's folds did.
      seconds = time_limit_ - watch_.seconds() -
                2 * best->seconds / static_cast<double>(fitter_.folds().count());
    }
    const WorkContext part =
        context.Part(share(ran_), share(ran_ + batch.trials.size()), std::move(stage));
    out_of_time_ = seconds <= 0 || !RunWithin(seconds, part, [&](const WorkContext& timed) {
                     RunBatch(batch, timed);
                     return absl::OkStatus();
                   });
    ran_ += batch.trials.size();
  }

  void RunBatch(const Batch& batch, const WorkContext& context) {
    const Stopwatch watch;
    context.progress(0, "");
    Trial& last = trials_[batch.trials.back()];
    const ResolvedSpec resolved = *ApplySettings(plan_, last.settings);
    if (!IsSupervised(plan_.outcome.task)) {
      last.score = objective_.FitAndScore(fitter_, resolved, context);
      last.seconds = watch.seconds();
      return;
    }
    const auto answers = fitter_.Predict(resolved, batch.path, 0, fitter_.count(), context);
    if (!answers.ok()) {
      // One value of a path may have spoiled it for the others.
      for (const size_t trial : batch.trials) {
        if (batch.path.empty()) {
          trials_[trial].score = answers.status();
        } else {
          RunBatch({{trial}}, context.Part(0, 0));
        }
      }
      return;
    }
    const bool has_probabilities = answers->front().has_probabilities;
    if (!has_probabilities && fallback_) SwitchToAccuracy();
    const double seconds = watch.seconds();
    ParallelFor(batch.trials.size(), [&](size_t i) {
      const auto score_by = [&](const Objective& objective) {
        return objective.Score(fitter_, answers->size(), [&](size_t fold) {
          return (*answers)[fold].At(i, batch.trials.size(), plan_.outcome.outputs());
        });
      };
      Trial& trial = trials_[batch.trials[i]];
      trial.seconds = seconds;
      if (fallback_) trial.accuracy = *score_by(*fallback_);
      trial.score = has_probabilities || !objective_.needs_probabilities()
                        ? score_by(objective_)
                        : Error(reason::kInvalidRequest, "{} needs probabilities, and {}",
                                objective_.name(), kNoProbabilities);
    });
  }

  void SwitchToAccuracy() {
    objective_ = std::exchange(fallback_, std::nullopt).value_or(objective_);
    for (Trial& trial : trials_) {
      if (trial.accuracy) trial.score = *trial.accuracy;
    }
  }

  absl::StatusOr<Choice> Conclude() const {
    const Trial* best = Best();
    Choice choice{.warnings = proposer_.warnings()};
    std::vector<absl::Status> failures;
    for (const Trial& trial : trials_) {
      if (!trial.score) continue;
      v1::Trial& out = choice.trials.emplace_back();
      out.set_learner(trial.learner);
      PutParams(trial.settings, *out.mutable_params());
      const absl::StatusOr<Mean>& score = *trial.score;
      if (!score.ok()) {
        failures.push_back(score.status());
        out.set_error(std::string(MessageOf(score.status())));
        continue;
      }
      out.set_explainability(ToMessage(trial.explainability));
      out.set_score(score->value);
      if (score->count > 1) out.set_spread(score->spread);
      if (&trial != best) continue;
      out.set_weight(1);
      choice.summary = objective_.Summarize(fitter_.folds().count(), score->value);
    }
    if (best == nullptr)
      return InContext("every trial of the search failed; the first", failures.front());
    if (!failures.empty()) {
      choice.warnings.push_back(
          {"TRIALS_FAILED",
           fmt::format("{} of {} failed; the first: {}", failures.size(),
                       Count(choice.trials.size(), "trial"), MessageOf(failures.front()))});
    }
    if (out_of_time_ && proposer_.is_grid()) {
      choice.warnings.push_back(
          {"GRID_CUT_SHORT", fmt::format("the time limit allowed {} of the grid's {} points",
                                         choice.trials.size(), trials_.size())});
    }
    FITD_ASSIGN_OR_RETURN(ResolvedSpec resolved, ApplySettings(plan_, best->settings));
    choice.parts.push_back({1, best->settings, std::move(resolved)});
    return choice;
  }

  FoldFitter& fitter_;
  const TrainingPlan& plan_;
  Objective objective_;
  std::optional<Objective> fallback_;
  Proposer proposer_;
  const double time_limit_;
  const Stopwatch watch_;
  std::vector<Trial> trials_;
  size_t ran_ = 0;
  bool out_of_time_ = false;
};

}  // namespace

std::optional<double> TimeLimitOf(const v1::Search& search) {
  if (!search.has_time_limit()) return std::nullopt;
  return static_cast<double>(search.time_limit().seconds()) + 1e-9 * search.time_limit().nanos();
}

absl::StatusOr<Choice> Search(FoldFitter& fitter, const WorkContext& context) {
  const TrainingPlan& plan = fitter.plan();
  const v1::Search& search = plan.resolved.spec.search();
  FITD_ASSIGN_OR_RETURN(Objective objective, Objective::Create(plan, search.metric()));
  FITD_ASSIGN_OR_RETURN(Proposer proposer, Proposer::Create(plan, search));
  return Searcher(fitter, std::move(objective), std::move(proposer)).Run(context);
}

}  // namespace fitd
