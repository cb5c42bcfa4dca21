#include "engine/search/automl/candidate_fitter.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/evaluation/cross_validation/row_timing.h"
#include "engine/evaluation/model_selection.h"
#include "engine/learners/staged_fit.h"
#include "engine/search/calibration.h"
#include "engine/training/target_scale.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

constexpr size_t kRacingFolds = 2;
constexpr size_t kMaxAveragedFolds = 10;
constexpr size_t kMaxStagedFolds = 20;    // All of them are in memory at once.
constexpr double kLeastStageGain = 3e-4;  // As a fraction of the loss.
constexpr char kTooLong[] = "it would have taken too long";

absl::Status Drop(std::string why, Entry& entry) {
  entry.dropped = true;
  entry.error = std::move(why);
  return absl::OkStatus();
}

absl::Status ToPredictions(const TrainingPlan& plan, const FoldFitter::Shared& fold,
                           std::span<double> outputs) {
  RestoreTargetScale(plan, Rows::Ascending(fold.held_out), outputs);
  if (std::ranges::all_of(outputs, [](double value) { return std::isfinite(value); }))
    return absl::OkStatus();
  return Error(reason::kUnsuitableData,
               "a held-out row's numbers are so large that its prediction overflows");
}

}  // namespace

CandidateFitter::CandidateFitter(FoldFitter& fitter, Setup setup, Objective objective)
    : fitter_(fitter),
      plan_(fitter.plan()),
      setup_(setup),
      objective_(std::move(objective)),
      fold_rows_(fitter.folds().Split(setup.folds - 1).train) {
  // A trend in time, or a larger exposure, rightly leaves the range.
  const bool may_bound = plan_.output_spec.traits().has_numeric_targets && plan_.times.empty() &&
                         !plan_.output_spec.exposure && !fitter.folds().is_pooled();
  for (size_t fold = 0; fold < setup.folds && setup.blends && may_bound; ++fold)
    bounds_.push_back({TargetRanges(plan_, fitter.folds().Split(fold).train)});
}

size_t CandidateFitter::averaged_folds() const {
  const Folds& folds = fitter_.folds();
  const bool averages = setup_.blends && folds.is_partition() && !folds.is_pooled() &&
                        setup_.folds == folds.count() && folds.count() <= kMaxAveragedFolds;
  return averages ? setup_.folds : 1;
}

Entry CandidateFitter::Fit(const Candidate& candidate, const ResolvedSpec& resolved, double seconds,
                           Referee referee, const WorkContext& context) {
  Entry entry{candidate.learner, resolved.learner.traits.explainability,
              candidate.Hyperparameters()};
  entry.is_bounded = !bounds_.empty() && Extrapolates(candidate);
  fitter_.FitIntoMemory(context.memory_bytes);
  const bool is_staged =
      StopsOnFolds(candidate) && !fitter_.folds().is_pooled() && setup_.folds <= kMaxStagedFolds;
  const std::optional<absl::Status> status =
      is_staged ? FitInStages(resolved, seconds, context, entry)
                : RunWithin(seconds, context, [&](const WorkContext& timed) {
                    return FitToRefit(candidate, resolved, referee, timed, entry);
                  });
  if (!status) Drop(kTooLong, entry).IgnoreError();
  if (status && !status->ok()) entry.error = MessageOf(*status);
  if (entry.error.empty()) {
    if (is_staged || IsForest(candidate)) Temper(entry);
    const absl::StatusOr<Mean> score = ScoreOf(objective_, entry.scores);
    if (score.ok()) entry.score = *score;
    entry.error = MessageOf(score.status());
  }
  if (!entry.score) {
    entry.scores.clear();
    entry.fold_models.clear();
    return entry;
  }
  const double more_rows =
      static_cast<double>(setup_.all_rows) / static_cast<double>(fold_rows_.size());
  entry.growth = resolved.learner.traits.is_quadratic ? more_rows * more_rows : more_rows;
  entry.growth *=
      entry.fold_models.empty() ? ScaleToAllRows(candidate, more_rows, entry.hyperparameters) : 1;
  return entry;
}

// The folds stop at one stage, chosen on all their held-out rows. Each fold's own best stage would
// fit its noise, and flatter its predictions.
absl::Status CandidateFitter::FitInStages(const ResolvedSpec& resolved, double seconds,
                                          const WorkContext& context, Entry& entry) {
  const Stopwatch watch;
  // Accuracy and the like move in jumps, which would stop it by chance.
  FITD_ASSIGN_OR_RETURN(const Objective smooth, Objective::Create(plan_, ""));
  const auto& learner = dynamic_cast<const StagedLearner&>(*resolved.learner.learner);
  std::vector<Fold> folds(setup_.folds);
  std::vector<std::unique_ptr<StagedFit>> fits(folds.size());
  std::vector<std::vector<double>> latest(folds.size());
  const auto advance = [&](size_t i, const WorkContext& own) -> absl::Status {
    if (!fits[i]) {
      FITD_ASSIGN_OR_RETURN(folds[i], fitter_.Prepare(resolved, i));
      const FitOptions options = own.ForFit(plan_);
      FITD_ASSIGN_OR_RETURN(const TrainingData data,
                            folds[i]->training->DataFor(resolved, options));
      FitContext fit_context = options.Context(resolved.spec.seed() + i);
      fit_context.shared = &folds[i]->work;
      FITD_ASSIGN_OR_RETURN(
          fits[i], learner.Start(data, fit_context, folds[i]->held_out_features->source()));
    }
    FITD_ASSIGN_OR_RETURN(latest[i], fits[i]->Advance());
    return ToPredictions(plan_, *folds[i], latest[i]);
  };

  double lowest = HUGE_VAL;
  double kept_seconds = 0;
  for (int64_t stale = 0;;) {
    const Stopwatch stage;
    const std::optional<absl::Status> status =
        RunWithin(seconds - watch.seconds(), context, [&](const WorkContext& timed) {
          return ForEachFit(folds.size(), "fold", FitOrder::kSideBySide, timed, advance);
        });
    if (!status || !status->ok()) {
      if (!entry.scores.empty()) break;
      return status ? *status : Drop(kTooLong, entry);
    }
    FITD_ASSIGN_OR_RETURN(const Mean score, ScoreOf(smooth, latest));
    const double loss = smooth.Loss(score.value);
    stale = loss + kLeastStageGain * std::abs(loss) < lowest ? 0 : stale + 1;
    if (loss < lowest || entry.scores.empty()) {
      lowest = loss;
      kept_seconds = watch.seconds();
      entry.scores = latest;
      for (const auto& fit : fits) fit->KeepLatest();
    }
    const double ratio = fits[0]->NextStageRatio();
    if (stale >= fits[0]->patience() || ratio == 0 ||
        watch.seconds() + ratio * stage.seconds() > seconds)
      break;
  }
  RecordTime(kept_seconds, folds.size(), entry);

  std::vector<FitResult> results(averaged_folds());
  FITD_RETURN_IF_ERROR(ForEachFit(results.size(), "fold", FitOrder::kSideBySide, context,
                                  [&](size_t i, const WorkContext&) -> absl::Status {
                                    FITD_ASSIGN_OR_RETURN(results[i], std::move(*fits[i]).Finish());
                                    return absl::OkStatus();
                                  }));
  const std::string length(LengthParamOf(entry.learner));
  entry.hyperparameters[length] = results[0].report.chosen.at(length);
  Keep(resolved, folds, results, entry);
  return absl::OkStatus();
}

absl::Status CandidateFitter::FitToRefit(const Candidate& candidate, const ResolvedSpec& resolved,
                                         Referee referee, const WorkContext& context,
                                         Entry& entry) {
  std::vector<FoldPredictions> predictions;
  for (const size_t last : {std::min(kRacingFolds, setup_.folds), setup_.folds}) {
    if (last == predictions.size()) break;
    const Stopwatch watch;
    FITD_ASSIGN_OR_RETURN(
        std::vector<FoldPredictions> more,
        fitter_.Predict(resolved, candidate.path, predictions.size(), last, context));
    if (predictions.empty()) RecordTime(watch.seconds(), last, entry);
    std::ranges::move(more, std::back_inserter(predictions));
    ChooseOnPath(candidate, resolved, predictions, entry);
    Bound(entry);
    if (last == setup_.folds) break;
    if (std::string why = referee(entry); !why.empty()) return Drop(std::move(why), entry);
  }
  if (candidate.path.empty()) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(const ResolvedSpec chosen,
                        ApplyHyperparameters(plan_, entry.hyperparameters));
  FITD_ASSIGN_OR_RETURN(const auto timed, fitter_.Predict(chosen, {}, 0, 1, context));
  entry.microseconds = timed[0].microseconds_per_row;
  return absl::OkStatus();
}

void CandidateFitter::ChooseOnPath(const Candidate& candidate, const ResolvedSpec& resolved,
                                   std::span<const FoldPredictions> predictions,
                                   Entry& entry) const {
  const size_t outputs = plan_.output_spec.outputs();
  const size_t values = std::max<size_t>(candidate.path.size(), 1);
  std::vector<double> losses(values);
  ParallelFor(candidate.path.size(), [&](size_t i) {
    const auto score = objective_.Score(fitter_, predictions.size(), [&](size_t fold) {
      return predictions[fold].At(i, values, outputs);
    });
    losses[i] = score.ok() ? objective_.Loss(score->value) : HUGE_VAL;
  });
  const size_t best = std::ranges::min_element(losses) - losses.begin();
  if (!candidate.path.empty())
    entry.hyperparameters[std::string(PathParamOf(resolved))] = candidate.path[best];

  entry.scores.assign(predictions.size(), {});
  for (size_t fold = 0; fold < predictions.size(); ++fold) {
    const Predictions own = predictions[fold].At(best, values, outputs);
    for (size_t row = 0; row < fitter_.ground_truth(fold).rows(); ++row)
      std::ranges::copy(own[row], std::back_inserter(entry.scores[fold]));
  }
  entry.microseconds = predictions[0].microseconds_per_row;
}

// Times the first of `fits`, and keeps them if they are those of all folds.
void CandidateFitter::Keep(const ResolvedSpec& resolved, std::span<const Fold> folds,
                           std::span<FitResult> fits, Entry& entry) const {
  entry.microseconds = fitter_.MicrosecondsFor(*folds[0], *fits[0].model);
  entry.report = std::move(fits[0].report);
  entry.report.warnings.clear();  // They would be about hyperparameters that the user never set.
  for (size_t i = 0; i < fits.size() && fits.size() > 1; ++i) {
    entry.fold_models.push_back(folds[i]->training->MemberOf(resolved, std::move(fits[i].model)));
    entry.fold_models.back().weight = 1 / static_cast<double>(fits.size());
  }
  if (!entry.fold_models.empty()) {
    const TableEncoder& encoder = *entry.fold_models[0].preprocessor.encoder;
    entry.encoder_microseconds =
        std::min(entry.microseconds,
                 MicrosecondsPerRow(plan_.table, folds[0]->held_out, [&](const Table& one) {
                   const EncodedRows encoded(encoder, one, Rows::All(1));
                 }));
    const ArchiveWriter saved;
    encoder.Save(saved);
    const std::string bytes = saved.Bytes();
    entry.encoder_hash = std::hash<std::string>()(bytes);
    entry.encoder_bytes = static_cast<double>(bytes.size());
  }
  Bound(entry);
}

void CandidateFitter::RecordTime(double seconds, size_t folds, Entry& entry) const {
  entry.lanes = static_cast<double>(std::min<size_t>(folds, ThreadCount()));
  const size_t fits = fitter_.folds().is_pooled() ? fitter_.folds().count() : folds;
  entry.fold_seconds = seconds * entry.lanes / static_cast<double>(fits);
}

void CandidateFitter::Bound(Entry& entry) const {
  const size_t outputs = plan_.output_spec.outputs();
  for (size_t fold = 0; fold < entry.scores.size() && entry.is_bounded; ++fold) {
    bounds_[fold].Apply(outputs, entry.scores[fold]);
    if (entry.fold_models.empty()) continue;
    entry.fold_models[fold].model = Adjust(entry.fold_models[fold].model, outputs, bounds_[fold]);
  }
}

void CandidateFitter::Temper(Entry& entry) const {
  // Sample weights move the probabilities on purpose.
  if (!setup_.blends || !objective_.needs_probabilities() || !plan_.weights.empty()) return;
  const size_t outputs = plan_.output_spec.outputs();
  const std::vector<double> all = entry.JoinedScores();
  entry.sharpness =
      FitSharpness(Predictions::Of(all, outputs), fitter_.AllLabels(setup_.folds).classes);
  const Adjustment adjustment{.sharpness = entry.sharpness};
  for (std::vector<double>& own : entry.scores) adjustment.Apply(outputs, own);
  for (ModelGraph::Member& member : entry.fold_models)
    member.model = Adjust(member.model, outputs, adjustment);
}

absl::StatusOr<Mean> CandidateFitter::ScoreOf(const Objective& objective,
                                              std::span<const std::vector<double>> scores) const {
  return objective.Score(fitter_, scores.size(), [&](size_t fold) {
    return Predictions::Of(scores[fold], plan_.output_spec.outputs());
  });
}

}  // namespace fitd
