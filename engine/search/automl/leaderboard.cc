#include "engine/search/automl/leaderboard.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/search/automl/ensemble_selection.h"
#include "engine/training/variants/hyperparameters.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr double kNearFraction = 0.03;
constexpr double kTrialWeight = 0.1;

// A model of all rows is larger than one of a fold, and a timing is never exact.
double ServingMicroseconds(const Entry& entry) {
  return entry.microseconds * 1.1 * std::min(entry.growth, 4.0);
}

}  // namespace

double Leaderboard::LossOf(std::span<const double> weights, size_t folds, const Entry* extra,
                           double fraction) const {
  const size_t outputs = fitter_.plan().output_spec.outputs();
  std::vector<double> mixed;
  const absl::StatusOr<Mean> score = objective_.Score(fitter_, folds, [&](size_t fold) {
    mixed.assign(fitter_.ground_truth(fold).rows() * outputs, 0);
    const auto add = [&](const Entry& entry, double weight) {
      const std::vector<double>& own = entry.scores[fold];
      for (size_t i = 0; i < mixed.size(); ++i) mixed[i] += weight * own[i];
    };
    for (size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] > 0) add(entries_[i], weights[i] * (1 - fraction));
    }
    if (extra != nullptr) add(*extra, fraction);
    return Predictions::Of(mixed, outputs);
  });
  return score.ok() ? objective_.Loss(score->value) : HUGE_VAL;
}

// Over all folds, one after the other.
std::vector<double> Leaderboard::ScoresOf(std::span<const double> weights) const {
  std::vector<double> mixed;
  for (size_t i = 0; i < weights.size(); ++i) {
    size_t at = 0;
    for (size_t fold = 0; fold < folds_ && weights[i] > 0; ++fold) {
      const std::vector<double>& own = entries_[i].scores[fold];
      mixed.resize(std::max(mixed.size(), at + own.size()));
      for (const double score : own) mixed[at++] += weights[i] * score;
    }
  }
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
    const double seconds = entries_[i].final_seconds;
    shared += seconds / entries_[i].lanes;
    longest = std::max(longest, seconds);
  }
  return std::max(shared + 0.25 * longest, 0.85 * longest);
}

double Leaderboard::SecondsToReserve() const {
  if (!leader_ || bounds_.members == 1) return final_seconds();
  const Entry& leader = entries_[*leader_];
  return std::max(1.2 * final_seconds(), 4.5 * leader.fold_seconds * leader.growth / leader.lanes);
}

bool Leaderboard::IsFastEnough(const Entry& entry) const {
  return ServingMicroseconds(entry) <= bounds_.microseconds;
}

bool Leaderboard::IsPromising(const Entry& entry) const {
  if (!leader_) return true;
  const size_t folds = entry.scores.size();
  const double best = LossOf({}, folds, &entries_[*leader_], 1);
  if (LossOf({}, folds, &entry, 1) <= best + kNearFraction * std::abs(best)) return true;
  return bounds_.members > 1 &&
         LossOf(weights_, folds, &entry, kTrialWeight) < LossOf(weights_, folds);
}

bool Leaderboard::Add(Entry entry, double seconds_left) {
  const double before = leader_ ? LossOf(weights_, folds_) : HUGE_VAL;
  const double loss = entry.score ? objective_.Loss(entry.score->value) : HUGE_VAL;
  const bool leads = entry.score && (!leader_ || loss < LossOf({}, folds_, &entries_[*leader_], 1));
  const bool helps =
      leads || (entry.score && LossOf(weights_, folds_, &entry, kTrialWeight) < before);
  if (leads) leader_ = entries_.size();
  entries_.push_back(std::move(entry));
  weights_.push_back(0);
  if (!helps) return false;
  ReselectEnsemble(seconds_left);
  const double after = LossOf(weights_, folds_);
  return after + 5e-4 * std::abs(after) < before;
}

void Leaderboard::ReselectEnsemble(double seconds_left) {
  if (!leader_) return;
  // Only what could help is in the pool, which keeps blending quick however many trials there are.
  std::vector<size_t> pool = {*leader_};
  const bool can_fall_back = has_fitted_entry() && entries_[0].score;
  if (can_fall_back && *leader_ != 0) pool.push_back(0);
  const bool has_ensemble = std::ranges::any_of(weights_, [](double weight) { return weight > 0; });
  const double present = has_ensemble ? LossOf(weights_, folds_) : HUGE_VAL;
  for (size_t i = 0; i < entries_.size() && has_ensemble; ++i) {
    if (std::ranges::count(pool, i) > 0 || !entries_[i].score) continue;
    if (weights_[i] > 0 || LossOf(weights_, folds_, &entries_[i], kTrialWeight / 2) < present)
      pool.push_back(i);
  }
  const auto spread_out = [&](std::span<const double> pooled) {
    std::vector<double> weights(entries_.size());
    for (size_t i = 0; i < pool.size(); ++i) weights[pool[i]] = pooled[i];
    return weights;
  };
  weights_ = spread_out(SelectEnsemble(pool.size(), [&](std::span<const double> pooled) {
    const std::vector<double> weights = spread_out(pooled);
    size_t members = 0;
    double microseconds = 0;
    for (const size_t i : pool) {
      if (weights[i] == 0) continue;
      ++members;
      microseconds += ServingMicroseconds(entries_[i]);
    }
    const bool is_last_resort = members == 1 && (!can_fall_back || weights[0] > 0);
    const bool allowed =
        is_last_resort || (members <= bounds_.members && microseconds <= bounds_.microseconds &&
                           FinalSeconds(weights) <= seconds_left);
    return allowed ? LossOf(weights, folds_) : HUGE_VAL;
  }));
}

// The best of many ensembles is partly the luckiest, above all where a few rows make up most of the
// loss. So it must gain more than a standard error.
bool Leaderboard::BeatsFittedEntry() const {
  const OutputSpec& output_spec = fitter_.plan().output_spec;
  const RowLoss loss = output_spec.loss.kind;
  if (objective_.name() != MetricOf(loss, output_spec)) return true;
  const Labels ground_truth = fitter_.AllLabels(std::min(folds_, fitter_.folds().per_repeat()));
  const auto losses_of = [&](std::span<const double> weights) {
    return RowLosses(loss, output_spec, ground_truth,
                     Predictions::Of(ScoresOf(weights), output_spec.outputs()));
  };
  std::vector<double> gains = losses_of({{1.0}});
  std::ranges::transform(gains, losses_of(weights_), gains.begin(), std::minus());
  const Mean gain = Mean::Of(gains);
  return gain.value > gain.std_error() * std::sqrt(ground_truth.DesignEffect());
}

void Leaderboard::Settle(double seconds_left) {
  ReselectEnsemble(seconds_left);
  if (has_fitted_entry() && (!entries_[0].score || !BeatsFittedEntry())) ChooseFittedEntry();
}

void Leaderboard::ChooseFittedEntry() {
  std::ranges::fill(weights_, 0);
  weights_[0] = 1;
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
  if (entry.microseconds > 0) trial.set_prediction_microseconds(entry.microseconds);
  return trial;
}

absl::StatusOr<Choice> Leaderboard::Conclude() const {
  if (!leader_ && !has_fitted_entry()) {
    double fastest = HUGE_VAL;
    for (const Entry& entry : entries_) {
      if (entry.microseconds > 0 && !IsFastEnough(entry))
        fastest = std::min(fastest, ServingMicroseconds(entry));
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
  for (const size_t i : order) {
    choice.trials.push_back(Describe(i));
    if (weights_[i] == 0) continue;
    FITD_ASSIGN_OR_RETURN(ResolvedSpec resolved,
                          ApplyHyperparameters(fitter_.plan(), entries_[i].hyperparameters));
    choice.parts.push_back({weights_[i], entries_[i].hyperparameters, std::move(resolved)});
  }
  std::ranges::stable_sort(choice.parts, std::greater(), &Choice::Part::weight);
  const bool is_scored = !has_fitted_entry() || entries_[0].score;
  choice.summary = is_scored ? objective_.Summarize(folds_, score()) : objective_.Summarize(0, 0);
  if (is_scored) choice.out_of_fold = {fitter_.AllRows(folds_), ScoresOf(weights_)};
  return choice;
}

}  // namespace fitd
