#include "engine/learners/trees/boosting/boosting_runs.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "engine/base/parallel.h"
#include "engine/learners/blocks.h"
#include "engine/learners/early_stopping.h"
#include "engine/learners/fractions.h"
#include "engine/learners/shortcuts.h"
#include "engine/learners/trees/boosting/regression_losses.h"
#include "engine/learners/trees/boosting/vector_leaf_loss.h"
#include "engine/learners/trees/scoring/boosted_model.h"

namespace fitd {
namespace {

std::unique_ptr<BoostingLoss> MakeLoss(const BoostingPlan& plan, const TrainingData& data) {
  if (plan.objective == "regression") return MakeSquaredLoss(data);
  if (plan.objective == "regression_l1") return MakeQuantileLoss(data, 0.5, 2);
  if (plan.objective == "quantile") return MakeQuantileLoss(data, plan.alpha, 1);
  if (plan.objective == "huber") return MakeHuberLoss(data, plan.alpha);
  if (plan.deviance) return MakeDevianceLoss(data, plan.deviance->variance_power());
  if (plan.vector_leaves) return MakeVectorLeafLoss(data, plan.rules.growth.split, plan.rules.seed);
  return MakeLogLoss(data);
}

BoostedModel::Link LinkOf(const BoostingPlan& plan) {
  return plan.deviance ? BoostedModel::Link::kExponential : BoostedModel::Link::kNone;
}

std::shared_ptr<const BinnedFeatures> BinsFor(const TrainingData& data, const BoostingPlan& plan,
                                              const FitContext& context) {
  // The fewest rows in a leaf decide only which sparse features are worth keeping.
  const size_t min_rows =
      data.features.features().back().sparse ? plan.rules.growth.split.min_child_samples : 1;
  return SharedWork::Get<BinnedFeatures>(context, fmt::format("bins {} {}", plan.max_bin, min_rows),
                                         [&] {
                                           return std::make_shared<const BinnedFeatures>(
                                               data.features, plan.max_bin, min_rows, data.ranks);
                                         });
}

// One booster with its own loss.
struct Run {
  Run(const TrainingData& data, const BoostingPlan& plan, const BinnedFeatures& bins,
      const BoostingRules& rules, std::span<const RowIndex> held_out = {})
      : loss(MakeLoss(plan, data)), booster(bins, data, *loss, rules, held_out) {}

  std::unique_ptr<BoostingLoss> loss;
  Booster booster;
  std::vector<double> held_out_losses;  // After each round.
};

// The mean of the runs' scores after `report.iterations` rounds, as one forest.
absl::StatusOr<FitResult> Average(const std::deque<Run>& runs, const TrainingData& data,
                                  const BoostingPlan& plan, FitReport report) {
  const auto rounds = static_cast<size_t>(report.iterations);
  report.importances.assign(data.features.features().size(), 0);
  Forest forest;
  for (const Run& run : runs) {
    Forest own = run.booster.ForestOf(0, rounds, 1 / static_cast<double>(runs.size()));
    run.booster.AddGains(rounds, report.importances);
    if (forest.base.empty()) {
      forest = std::move(own);
      continue;
    }
    std::ranges::transform(forest.base, own.base, forest.base.begin(), std::plus());
    std::ranges::move(own.trees, std::back_inserter(forest.trees));
  }
  ScaleToFractions(report.importances);
  FITD_RETURN_IF_ERROR(CheckBounded(forest));
  ReportChoices(plan, report);
  return FitResult{std::make_unique<BoostedModel>(data.task, std::move(forest), LinkOf(plan)),
                   std::move(report)};
}

// Adds rounds to all runs until their held-out loss together stops falling. Reports the best round.
FitReport StopEarly(std::deque<Run>& runs, const BoostingPlan& plan, const Ranks& ranks,
                    absl::FunctionRef<void(double)> progress) {
  FitReport report{.stop_reason = StopReason::kIterationLimit};
  double first = 0;
  for (const Run& run : runs) first += run.booster.HeldOutLoss();
  // Where the target can be fitted exactly the loss falls for ever, by less and less. So an
  // improvement is a fall by a fraction of the present loss, and by a smaller one of the first.
  EarlyStopping stopping({static_cast<int64_t>(plan.patience), 3e-4, 3e-5 * first}, first);
  for (size_t done = 0; done < plan.rounds && !stopping.should_stop();) {
    // Threads meet only every few rounds, and no round is run that could turn out needless.
    const size_t certain = plan.patience - stopping.rounds_without_improvement();
    const size_t end = std::min({plan.rounds, done + certain, done + (runs.size() > 1 ? 16 : 1)});
    ranks.ForEach(runs.size(), [&](size_t i) {
      while (runs[i].booster.rounds() < end) {
        ThrowIfCancelled();
        runs[i].booster.AddRound();
        runs[i].held_out_losses.push_back(runs[i].booster.HeldOutLoss());
      }
    });
    while (done < end) {
      double& loss = report.validation_losses.emplace_back();
      for (const Run& run : runs) loss += run.held_out_losses[done];
      ++done;
      if (stopping.Add(loss)) report.iterations = static_cast<int64_t>(done);
    }
    progress(static_cast<double>(done) / static_cast<double>(plan.rounds));
  }
  if (stopping.should_stop()) report.stop_reason = StopReason::kEarlyStopping;
  return report;
}

class StagedBoosting final : public StagedFit {
 public:
  StagedBoosting(TrainingData data, BoostingPlan plan, const FitContext& context,
                 const FeatureSource& held_out)
      : data_(std::move(data)),
        plan_(std::move(plan)),
        bins_(BinsFor(data_, plan_, context)),
        held_out_(held_out),
        sums_(held_out.rows() * ScoreCount(data_.task, data_.outputs)) {
    runs_.emplace_back(data_, plan_, *bins_, plan_.rules);
  }

  absl::StatusOr<std::vector<double>> Advance() override {
    Booster& booster = runs_.front().booster;
    const size_t first = booster.rounds();
    for (last_stage_ = NextStage(); booster.rounds() < first + last_stage_; booster.AddRound())
      ThrowIfCancelled();
    const ForestEvaluator added(booster.ForestOf(first, booster.rounds()));
    const size_t scores = added.forest().outputs();
    const std::vector<double> changes = PredictInBlocks(
        held_out_, scores,
        [&](const FeatureBlock& rows, std::span<double> out) { added.Evaluate(rows, out); });
    std::ranges::transform(sums_, changes, sums_.begin(), std::plus());
    std::vector<double> outputs = sums_;
    outputs.resize(held_out_.rows() * data_.outputs);
    BoostedModel::Finish(data_.task, LinkOf(plan_), scores, held_out_.rows(), outputs);
    return outputs;
  }

  double NextStageRatio() const override {
    return static_cast<double>(NextStage()) / static_cast<double>(last_stage_);
  }
  int64_t patience() const override { return 2; }
  void KeepLatest() override { kept_ = static_cast<int64_t>(runs_.front().booster.rounds()); }

  absl::StatusOr<FitResult> Finish() && override {
    plan_.chosen["n_estimators"] = 0.0;
    return Average(runs_, data_, plan_,
                   {.stop_reason = StopReason::kEarlyStopping, .iterations = kept_});
  }

 private:
  // The loss is flat near its minimum, the more so the more rounds that takes.
  size_t NextStage() const {
    const size_t done = runs_.front().booster.rounds();
    const auto shortest = static_cast<size_t>(std::min(0.6 / plan_.rules.learning_rate, 100.0));
    return std::min(std::max({shortest, done / 8, size_t{1}}), plan_.rounds - done);
  }

  const TrainingData data_;
  BoostingPlan plan_;
  const std::shared_ptr<const BinnedFeatures> bins_;
  const FeatureSource& held_out_;
  std::deque<Run> runs_;
  std::vector<double> sums_;  // The held-out rows' scores.
  size_t last_stage_ = 1;
  int64_t kept_ = 0;
};

}  // namespace

absl::StatusOr<FitResult> Boost(const TrainingData& data, const BoostingPlan& plan,
                                const FitContext& context) {
  const std::shared_ptr<const BinnedFeatures> bins = BinsFor(data, plan, context);
  FitReport report{.stop_reason = StopReason::kIterationLimit,
                   .iterations = static_cast<int64_t>(plan.rounds)};
  std::deque<Run> runs;
  double done = 0;
  if (plan.patience > 0) {
    done = plan.refit ? 0.5 : 1;
    std::vector<double> weight(1);
    for (const std::vector<RowIndex>& held_out : plan.held_out) {
      BoostingRules rules = plan.rules;
      rules.seed += runs.size() << 32;
      runs.emplace_back(data, plan, *bins, rules, held_out);
      weight = data.ranks.InTurn(weight, [&](std::vector<double>& sum) {
        for (const RowIndex row : held_out) sum[0] += data.weight(row);
      });
    }
    report = StopEarly(runs, plan, data.ranks,
                       [&](double fraction) { context.Checkpoint(fraction * done); });
    for (double& sum : report.validation_losses) sum *= runs.front().loss->loss_unit() / weight[0];
    if (!plan.refit) return Average(runs, data, plan, std::move(report));
    runs.clear();
  }
  Booster& booster = runs.emplace_back(data, plan, *bins, plan.rules).booster;
  const auto rounds = static_cast<double>(report.iterations);
  for (int64_t round = 1; round <= report.iterations; ++round) {
    booster.AddRound();
    context.Checkpoint(done + (1 - done) * static_cast<double>(round) / rounds);
  }
  return Average(runs, data, plan, std::move(report));
}

std::unique_ptr<StagedFit> BoostInStages(const TrainingData& data, BoostingPlan plan,
                                         const FitContext& context, const FeatureSource& held_out) {
  return std::make_unique<StagedBoosting>(data, std::move(plan), context, held_out);
}

}  // namespace fitd
