#include "engine/monitoring/logs/performance.h"

#include <map>

#include "engine/evaluation/comparison.h"
#include "engine/evaluation/metrics/reporting.h"
#include "engine/evaluation/tasks/supervised.h"
#include "engine/monitoring/logs/outcomes.h"
#include "engine/registry/promotion.h"
#include "engine/registry/records.h"
#include "engine/training/trained_model.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr size_t kMaxPeriods = 400;

// Not through the cache, from which a year's versions would push those that serve.
absl::StatusOr<Pipeline> ReadPipeline(Registry& registry, const std::string& name,
                                      int32_t version) {
  FITD_ASSIGN_OR_RETURN(const auto file, registry.versions.Export(VersionName(name, version)));
  FITD_ASSIGN_OR_RETURN(TrainedModel model, ReadModelFile(file->bytes()));
  return std::move(model.pipeline);
}

size_t MaxScoredRows(const Pipeline& pipeline) {
  return kMaxScoringBytes / Evaluator::BytesPerRow(pipeline);
}

// Matches are in a random order, so the first are a sample.
std::vector<Match> SampleOf(std::span<const Match> matches, size_t most) {
  return {matches.begin(), matches.begin() + std::min<ptrdiff_t>(std::ssize(matches), most)};
}

struct JoinedRows {
  Labels ground_truth;
  std::vector<double> scores;
};

// It takes out of `matches` those whose outcome is for another target.
absl::StatusOr<JoinedRows> ReadJoined(const Pipeline& pipeline, const SegmentRows& predictions,
                                      const OpenLog& log, std::vector<Match>& matches) {
  const OutputSpec& spec = pipeline.output_spec;
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}));
  std::vector<Column> targets;
  for (const Field& target : evaluator.target_fields())
    targets.push_back(log.outcomes.Gather(log.OutcomesOf(matches), target));
  FITD_ASSIGN_OR_RETURN(const Labels all, evaluator.ReadTargets(targets));
  FITD_RETURN_IF_ERROR(evaluator.CheckLabels());
  std::vector<RowIndex> rows;
  for (RowIndex row = 0; row < matches.size(); ++row) {
    if (!all.IsKnown(row)) continue;
    matches[rows.size()] = matches[row];
    rows.push_back(row);
  }
  matches.resize(rows.size());
  JoinedRows joined{.scores = std::vector<double>(rows.size() * spec.outputs())};
  joined.ground_truth.Append(all, Rows::Ascending(rows));
  rows = OpenLog::PredictionsOf(matches);
  predictions.Visit(rows, [&](const Segment& segment, size_t row, size_t i) {
    std::ranges::copy(segment.ScoresOf(row), &joined.scores[i * spec.outputs()]);
  });
  if (spec.exposure) {
    const Column exposures = predictions.Gather(rows, pipeline.inputs[*spec.exposure]);
    joined.ground_truth.exposures.assign(exposures.numbers.begin(), exposures.numbers.end());
  }
  return joined;
}

template <typename Scores>
void PutScores(const v1::Evaluation& found, Scores& out) {
  *out.mutable_metrics() = found.metrics();
  *out.mutable_intervals() = found.intervals();
  *out.mutable_baseline() = found.baseline();
}

v1::Evaluation MeasureJoined(const Pipeline& pipeline, const JoinedRows& joined) {
  return Measure(pipeline.output_spec, joined.ground_truth, joined.scores, pipeline.baseline, {},
                 Depth::kFull);
}

void AddPeriods(const Pipeline& pipeline, const JoinedRows& joined, std::span<const Match> matches,
                int64_t seconds, const v1::Evaluation& overall, v1::VersionPerformance& out) {
  std::map<int64_t, std::vector<RowIndex>> periods;
  for (RowIndex row = 0; row < matches.size(); ++row)
    periods[matches[row].seconds / seconds * seconds].push_back(row);
  while (periods.size() > kMaxPeriods) periods.erase(periods.begin());
  const Predictions all = Predictions::Of(joined.scores, pipeline.output_spec.outputs());
  for (const auto& [start, rows] : periods) {
    v1::LivePeriod& period = *out.add_periods();
    period.mutable_start_time()->set_seconds(start);
    period.set_rows(rows.size());
    if (rows.size() == matches.size()) return PutScores(overall, period);
    JoinedRows own;
    own.ground_truth.Append(joined.ground_truth, Rows::Ascending(rows));
    for (const RowIndex row : rows) std::ranges::copy(all[row], std::back_inserter(own.scores));
    PutScores(MeasureJoined(pipeline, own), period);
  }
}

bool IsClearlyWorse(const std::string& metric, const v1::Evaluation& live,
                    const v1::Evaluation& holdout) {
  if (!live.intervals().contains(metric) || !holdout.intervals().contains(metric)) return false;
  const v1::Interval& now = live.intervals().at(metric);
  const v1::Interval& then = holdout.intervals().at(metric);
  return IsHigherBetter(metric) ? now.upper() < then.lower() : now.lower() > then.upper();
}

absl::Status MeasureVersion(Registry& registry, const v1::ModelVersion& version,
                            const SegmentRows& predictions, const OpenLog& log,
                            uint32_t period_hours, Deadline deadline, v1::VersionPerformance& out) {
  const v1::Evaluation& holdout = version.holdout();
  *out.mutable_holdout() = holdout.metrics();
  FITD_ASSIGN_OR_RETURN(Matches all, MatchOutcomes(predictions, log.index, log.since, deadline));
  out.set_predictions(all.predictions);
  const bool classifies = version.spec().task() == v1::TASK_CLASSIFICATION;
  if (!classifies && version.spec().task() != v1::TASK_REGRESSION) return absl::OkStatus();
  out.set_main_metric(!holdout.main_metric().empty() ? holdout.main_metric()
                      : classifies                   ? "accuracy"
                                                     : "rmse");
  if (all.rows.empty()) return absl::OkStatus();

  FITD_ASSIGN_OR_RETURN(const Pipeline pipeline,
                        ReadPipeline(registry, version.name(), version.version()));
  std::vector<Match> matches = SampleOf(all.rows, MaxScoredRows(pipeline));
  const size_t unsampled = std::exchange(all, {}).rows.size() - matches.size();
  const absl::StatusOr<JoinedRows> joined = ReadJoined(pipeline, predictions, log, matches);
  if (!joined.ok()) {
    AddWarnings({{{ReasonOf(joined.status()), std::string(MessageOf(joined.status()))}}},
                *out.mutable_warnings());
  }
  if (!joined.ok() || matches.empty()) return absl::OkStatus();
  out.set_rows(matches.size() + unsampled);
  out.set_scored_rows(matches.size());
  const v1::Evaluation live = MeasureJoined(pipeline, *joined);
  PutScores(live, out);
  out.set_worse_than_holdout(IsClearlyWorse(out.main_metric(), live, holdout));
  if (const std::vector<std::string>& unknown = joined->ground_truth.unknown_labels;
      !unknown.empty()) {
    AddWarnings({{UnknownOutcomes(VersionName(version.name(), version.version()), unknown)}},
                *out.mutable_warnings());
  }
  if (period_hours > 0)
    AddPeriods(pipeline, *joined, matches, int64_t{3600} * period_hours, live, out);
  return absl::OkStatus();
}

absl::Status AddComparisons(Registry& registry, const std::string& name, const OpenLog& log,
                            int32_t version, Deadline deadline, v1::Performance& performance) {
  Catalog& catalog = *registry.store.catalog;
  FITD_ASSIGN_OR_RETURN(
      const SqlRows aliases,
      catalog.Query(
          "SELECT alias FROM aliases WHERE name = ?1 AND experiment IS NOT NULL AND ?2 IN "
          "(0, version, candidate) ORDER BY alias",
          {name, version}));
  for (const std::string& alias : FirstCells(aliases)) {
    FITD_ASSIGN_OR_RETURN(const StoredTarget target, FindTarget(catalog, name + '@' += alias));
    if (!target.experiment) continue;
    v1::LiveComparison& live = *performance.add_comparisons();
    live.set_alias(alias);
    *live.mutable_experiment() = target.experiment->settings;
    const absl::StatusOr<v1::Comparison> found = CompareLive(registry, target, log, deadline);
    if (!found.ok() && !absl::IsInvalidArgument(found.status())) return found.status();
    if (found.ok()) *live.mutable_comparison() = *found;
    if (const absl::Status verdict = found.ok() ? CheckBetter(*found) : found.status();
        !verdict.ok())
      *live.mutable_refusal() = ToMessage(verdict);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Performance> MeasurePerformance(Registry& registry, const std::string& name,
                                                   const OpenLog& log,
                                                   const PerformanceOptions& options,
                                                   Deadline deadline) {
  using Summaries = std::vector<v1::ModelVersion>;
  FITD_ASSIGN_OR_RETURN(
      const Summaries versions,
      registry.store.catalog->Read([&](Transaction& transaction) -> absl::StatusOr<Summaries> {
        FITD_ASSIGN_OR_RETURN(
            Summaries found,
            FindSummaries(transaction,
                          "name = ?1 AND ?2 IN (0, version) AND version IN (SELECT version FROM "
                          "log_segments WHERE name = ?1)",
                          {name, options.version}));
        for (v1::ModelVersion& version : found)
          FITD_RETURN_IF_ERROR(AddAliases(transaction, version));
        return found;
      }));
  v1::Performance performance;
  performance.set_model(name);
  *performance.mutable_compute_time() = Now();
  for (const v1::ModelVersion& version : versions) {
    const SegmentRows predictions(log.segments, [&](const StoredSegment& segment) {
      const SegmentSource& source = segment.record.source;
      return source.version == version.version() && source.model_id == version.model_id();
    });
    v1::VersionPerformance own;
    own.set_version(version.version());
    *own.mutable_aliases() = version.aliases();
    const absl::Status measured =
        MeasureVersion(registry, version, predictions, log, options.period_hours, deadline, own);
    if (absl::IsNotFound(measured)) continue;  // It has just been deleted.
    FITD_RETURN_IF_ERROR(measured);
    if (own.predictions() > 0) *performance.add_versions() = std::move(own);
  }
  FITD_RETURN_IF_ERROR(AddComparisons(registry, name, log, options.version, deadline, performance));
  return performance;
}

absl::StatusOr<v1::Comparison> CompareLive(Registry& registry, const StoredTarget& target,
                                           const OpenLog& log, Deadline deadline) {
  struct Side {
    Pipeline pipeline;
    SegmentRows predictions;
    SpillVector<Match> matches;
  };
  // Only the alias's calls count, since others may be for any rows, even those of training.
  std::vector<Side> sides;
  for (const StoredVersion* version : {&target.experiment->candidate, &target.version}) {
    SegmentRows predictions(log.segments, [&](const StoredSegment& segment) {
      const SegmentSource& source = segment.record.source;
      return source.experiment == target.experiment->id && source.version == version->version &&
             source.model_id == ModelIdOf(version->blob);
    });
    FITD_ASSIGN_OR_RETURN(Matches matches,
                          MatchOutcomes(predictions, log.index, log.since, deadline));
    FITD_ASSIGN_OR_RETURN(Pipeline pipeline,
                          ReadPipeline(registry, version->name, version->version));
    sides.push_back({std::move(pipeline), std::move(predictions), std::move(matches.rows)});
  }
  if (!sides[0].pipeline.output_spec.is_supervised())
    return Error(reason::kInvalidRequest, "only classification and regression have outcomes");
  FITD_ASSIGN_OR_RETURN(const auto criterion, CriterionFor(sides[0].pipeline, &sides[1].pipeline));
  const bool is_shadow = target.experiment->settings.kind() == v1::EXPERIMENT_KIND_SHADOW;
  const size_t most = std::min(MaxScoredRows(sides[0].pipeline), MaxScoredRows(sides[1].pipeline));
  SpillVector<double> losses[2];
  for (size_t i = 0; i < 2; ++i) {
    Side& side = sides[i];
    if (is_shadow) {
      std::erase_if(side.matches, [&](const Match& match) {
        return !std::ranges::binary_search(sides[1 - i].matches, match.slot, {}, &Match::slot);
      });
    }
    std::vector<Match> matches = SampleOf(side.matches, most);
    FITD_ASSIGN_OR_RETURN(JoinedRows joined,
                          ReadJoined(side.pipeline, side.predictions, log, matches));
    if (!matches.empty())
      losses[i] = criterion->Losses(side.pipeline, joined.ground_truth, std::move(joined.scores));
  }
  if (const size_t rows = std::min(losses[0].size(), losses[1].size());
      rows < kFewestComparedRows) {
    return Error(reason::kNotBetter,
                 "too few outcomes have arrived to compare the versions: {} of the {} needed", rows,
                 kFewestComparedRows);
  }
  absl::StatusOr<v1::Comparison> found = CompareLosses(
      *criterion, losses[0], losses[1], is_shadow ? Pairs::kSameRows : Pairs::kDifferentRows);
  FITD_RETURN_IF_ERROR(InContext("on the outcomes so far", found.status()));
  found->set_candidate(VersionName(target.version.name, target.experiment->candidate.version));
  found->set_present(VersionName(target.version.name, target.version.version));
  return found;
}

}  // namespace fitd
