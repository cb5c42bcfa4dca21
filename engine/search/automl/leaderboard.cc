#include "engine/search/automl/leaderboard.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "engine/base/parallel.h"
#include "engine/search/automl/ensemble_selection.h"
#include "engine/training/variants/hyperparameters.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr double kNearFraction = 0.03;
constexpr double kTrialWeight = 0.05;
constexpr double kBatchSpeedup = 4;  // Over scoring each row alone; it is seldom less.
// For an ensemble that is to stay small. Its members are timed alone, and together they are slower,
// since they share the caches.
constexpr double kSmallMicroseconds = 140;
constexpr double kSmallBytes = 50e6;

}  // namespace

double Leaderboard::LossOf(std::span<const double> scores) const {
  const size_t outputs = fitter_.plan().output_spec.outputs();
  std::vector<size_t> starts;
  for (size_t start = 0; start < scores.size();
       start += fitter_.ground_truth(starts.size() - 1).rows() * outputs)
    starts.push_back(start);
  const absl::StatusOr<Mean> score = objective_.Score(fitter_, starts.size(), [&](size_t fold) {
    return Predictions::Of(scores.subspan(starts[fold]), outputs);
  });
  return score.ok() ? objective_.Loss(score->value) : HUGE_VAL;
}

// On the folds that `scores` have, which take `fraction` of the ensemble.
std::vector<double> Leaderboard::MixedWith(std::span<const double> scores, double fraction) const {
  std::vector<double> mixed(scores.size());
  for (size_t i = 0; i < mixed.size(); ++i)
    mixed[i] = (1 - fraction) * mixed_[i] + fraction * scores[i];
  return mixed;
}

bool Leaderboard::has_fitted_entry() const {
  return !entries_.empty() && entries_[0].is_fitted && IsFastEnough(entries_[0]);
}

// Members are fitted side by side, as folds were, and one alone gains little from the idle cores.
double Leaderboard::FinalSeconds(std::span<const double> weights) const {
  double shared = 0;
  double longest = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    const Entry& entry = entries_[i];
    const double seconds =
        (other_work_.fits + (entry.needs_fit() ? 1 : 0)) * entry.fold_seconds * entry.growth +
        1e-6 * entry.ServingMicroseconds() * static_cast<double>(other_work_.rows_to_score) /
            kBatchSpeedup;
    shared += seconds / entry.lanes;
    longest = std::max(longest, seconds);
  }
  return std::max(shared + 0.25 * longest, 0.85 * longest);
}

double Leaderboard::SecondsToReserve(double usual) const {
  if (!leader_) return 0;
  std::vector<double> alone(entries_.size());
  alone[*leader_] = 1;
  if (bounds_.members == 1) return FinalSeconds(alone);
  const auto choosable =
      std::ranges::count_if(scores_, [](const auto& own) { return !own.empty(); });
  const double choosing = loss_seconds_ * kSelectionRounds *
                          static_cast<double>(BlockCount(choosable + 1, ThreadCount()));
  return choosing + std::max(FinalSeconds(alone), std::min(1.2 * FinalSeconds(weights_), usual));
}

bool Leaderboard::IsFastEnough(const Entry& entry) const {
  return entry.ServingMicroseconds() <= bounds_.microseconds;
}

bool Leaderboard::IsPromising(const Entry& entry) const {
  if (!leader_) return true;
  const std::vector<double> own = entry.JoinedScores();
  const double best = LossOf(std::span(scores_[*leader_]).first(own.size()));
  if (LossOf(own) <= best + kNearFraction * std::abs(best)) return true;
  return bounds_.members > 1 && LossOf(MixedWith(own, kTrialWeight)) < LossOf(MixedWith(own, 0));
}

bool Leaderboard::HasLeftBehind(std::string_view learner) const {
  size_t scored = 0;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].learner != learner) continue;
    if (!scores_[i].empty()) return false;
    scored += entries_[i].score.has_value();
  }
  return scored >= 2;
}

bool Leaderboard::Add(Entry entry) {
  // What could not be chosen would only fill the memory.
  const bool is_choosable = entry.score && (entry.is_fitted || IsPromising(entry));
  if (!is_choosable) entry.fold_models.clear();
  const std::vector<double>& own =
      scores_.emplace_back(is_choosable ? entry.JoinedScores() : std::vector<double>());
  entry.scores.clear();
  entries_.push_back(std::move(entry));
  weights_.push_back(0);
  if (!is_choosable) return false;

  const double before = leader_ ? LossOf(mixed_) : HUGE_VAL;
  const Stopwatch watch;
  double lowest = LossOf(own);
  loss_seconds_ = watch.seconds();
  if (!leader_ || lowest < LossOf(scores_[*leader_])) leader_ = entries_.size() - 1;
  mixed_.resize(own.size());
  double share = 1;
  for (const double fraction : {0.7, 0.5, 0.3, 0.15, kTrialWeight}) {
    if (bounds_.members == 1 || before == HUGE_VAL) break;
    if (const double loss = LossOf(MixedWith(own, fraction)); loss < lowest) {
      lowest = loss;
      share = fraction;
    }
  }
  if (before < HUGE_VAL && lowest >= before) return false;
  mixed_ = MixedWith(own, share);
  for (double& weight : weights_) weight *= 1 - share;
  weights_.back() = share;
  // A weight that is fitted to noise alone gains about 1 / the rows.
  const double chance = 2.0 * static_cast<double>(fitter_.plan().output_spec.outputs()) /
                        static_cast<double>(own.size());
  return lowest + std::max(3e-4, chance) * std::abs(lowest) < before;
}

bool Leaderboard::Allows(std::span<const double> weights, double seconds_left) const {
  size_t members = 0;
  double microseconds = 0;
  double bytes = 0;
  std::set<uint64_t> encoders;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    ++members;
    const Entry& entry = entries_[i];
    microseconds += entry.ServingMicroseconds();
    if (!encoders.insert(entry.encoder_hash).second)
      microseconds -= entry.encoder_microseconds * static_cast<double>(entry.fold_models.size());
    bytes += entry.ServingBytes();
  }
  const bool can_fall_back = has_fitted_entry() && entries_[0].score;
  if (members == 1 && (!can_fall_back || weights[0] > 0)) return true;
  // Where even the first model is slow, as on thousands of columns, a few of its like may go
  // together.
  const bool is_small = bytes <= kSmallBytes &&
                        microseconds <= std::max(kSmallMicroseconds, 2 * entries_[0].microseconds);
  return members <= bounds_.members && microseconds <= bounds_.microseconds &&
         (is_small || !bounds_.keeps_small) && FinalSeconds(weights) <= seconds_left;
}

// The best of many ensembles is partly the luckiest, above all where a few rows make up most of the
// loss. So its gain must not be small beside its standard error.
bool Leaderboard::BeatsFittedEntry() const {
  const OutputSpec& output_spec = fitter_.plan().output_spec;
  const RowLoss loss = output_spec.loss.kind;
  if (objective_.name() != MetricOf(loss, output_spec)) return true;
  const Labels ground_truth = fitter_.AllLabels(std::min(folds_, fitter_.folds().per_repeat()));
  const auto losses_of = [&](std::span<const double> scores) {
    return RowLosses(loss, output_spec, ground_truth,
                     Predictions::Of(scores, output_spec.outputs()));
  };
  SpillVector<double> gains = losses_of(scores_[0]);
  std::ranges::transform(gains, losses_of(mixed_), gains.begin(), std::minus());
  const Mean gain = Mean::Of(gains);
  return gain.value > gain.std_error() / 2 * std::sqrt(ground_truth.DesignEffect());
}

void Leaderboard::Settle(double seconds_left) {
  std::vector<size_t> pool;
  std::vector<std::span<const double>> scores;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (scores_[i].empty()) continue;
    pool.push_back(i);
    scores.emplace_back(scores_[i]);
  }
  const auto spread_out = [&](std::span<const double> pooled) {
    std::vector<double> weights(entries_.size());
    for (size_t i = 0; i < pool.size(); ++i) weights[pool[i]] = pooled[i];
    return weights;
  };
  if (!pool.empty()) {
    weights_ = spread_out(
        SelectEnsemble({scores, [&](std::span<const double> mixed) { return LossOf(mixed); },
                        [&](std::span<const double> pooled) {
                          return Allows(spread_out(pooled), seconds_left);
                        }}));
    std::ranges::fill(mixed_, 0);
    for (const size_t i : Members()) {
      for (size_t at = 0; at < mixed_.size(); ++at) mixed_[at] += weights_[i] * scores_[i][at];
    }
  }
  if (has_fitted_entry() && (!entries_[0].score || !BeatsFittedEntry())) ChooseFittedEntry();
}

void Leaderboard::ChooseFittedEntry() {
  std::ranges::fill(weights_, 0);
  weights_[0] = 1;
  mixed_ = scores_[0];
}

std::vector<size_t> Leaderboard::Members() const {
  std::vector<size_t> members;
  for (size_t i = 0; i < weights_.size(); ++i) {
    if (weights_[i] > 0) members.push_back(i);
  }
  std::ranges::stable_sort(members, std::greater(), [&](size_t i) { return weights_[i]; });
  return members;
}

v1::Trial Leaderboard::Describe(size_t index) const {
  const Entry& entry = entries_[index];
  v1::Trial trial;
  trial.set_learner(entry.learner);
  PutParams(entry.hyperparameters, *trial.mutable_params());
  trial.mutable_params()->erase("learner");
  trial.set_explainability(ToMessage(entry.explainability));
  trial.set_error(entry.error);
  trial.set_dropped(entry.dropped);
  trial.set_weight(weights_[index]);
  if (entry.score) trial.set_score(entry.score->value);
  if (entry.score && entry.score->count > 1) trial.set_std_deviation(entry.score->spread);
  if (entry.fold_seconds > 0) trial.set_training_seconds(entry.fold_seconds);
  if (entry.microseconds > 0)
    trial.set_prediction_microseconds(
        entry.microseconds * static_cast<double>(std::max<size_t>(entry.fold_models.size(), 1)));
  return trial;
}

void Leaderboard::Show(const WorkContext& context) const {
  if (!context.show_trials || !leader_) return;
  std::vector<v1::Trial> trials;
  for (size_t i = 0; i < entries_.size(); ++i) trials.push_back(Describe(i));
  context.show_trials(std::move(trials), objective_.Summarize(folds_, score()));
}

absl::StatusOr<Choice> Leaderboard::Conclude() const {
  if (!leader_ && !has_fitted_entry()) {
    double fastest = HUGE_VAL;
    for (const Entry& entry : entries_) {
      if (entry.microseconds > 0 && !IsFastEnough(entry))
        fastest = std::min(fastest, entry.ServingMicroseconds());
    }
    if (std::isfinite(fastest)) {
      return Error(reason::kInvalidParameter,
                   "no model that was tried meets max_prediction_microseconds={}; the fastest "
                   "needs about {:.2g}",
                   bounds_.microseconds, fastest);
    }
    return Error(reason::kUnsuitableData, "auto could fit no model: {}",
                 entries_.empty() ? "no learner suits this spec" : entries_.front().error);
  }
  std::vector<size_t> order(entries_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    const std::optional<Mean>& score = entries_[i].score;
    return score ? objective_.Loss(score->value) : HUGE_VAL;
  });
  Choice choice;
  for (const size_t i : order) choice.trials.push_back(Describe(i));
  for (const size_t i : Members()) {
    const Entry& entry = entries_[i];
    FITD_ASSIGN_OR_RETURN(ResolvedSpec resolved,
                          ApplyHyperparameters(fitter_.plan(), entry.hyperparameters));
    choice.parts.push_back({weights_[i], entry.hyperparameters, std::move(resolved),
                            entry.is_bounded, entry.sharpness});
  }
  const bool is_scored = !has_fitted_entry() || entries_[0].score;
  choice.summary = is_scored ? objective_.Summarize(folds_, score()) : objective_.Summarize(0, 0);
  if (is_scored) choice.out_of_fold = {fitter_.AllRows(folds_), mixed_};
  return choice;
}

}  // namespace fitd
