#include "engine/monitoring/overview.h"

#include "engine/base/wording.h"
#include "engine/evaluation/metrics/losses.h"
#include "engine/monitoring/traffic.h"
#include "engine/registry/log_records.h"
#include "engine/registry/records.h"
#include "engine/registry/version_records.h"

namespace fitd {
namespace {

void Warn(v1::ModelOverview& model, const char* reason, std::string message) {
  v1::Warning& warning = *model.add_warnings();
  warning.set_reason(reason);
  warning.set_message(std::move(message));
}

absl::Status AddAliasOverviews(Transaction& transaction, v1::ModelOverview& model) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT alias, version FROM aliases WHERE name = ?1 ORDER BY alias",
                        {model.name()}));
  for (const SqlRow& row : rows) {
    v1::AliasOverview& alias = *model.add_aliases();
    alias.set_alias(row[0].text);
    alias.set_version(static_cast<int32_t>(row[1].integer));
    FITD_ASSIGN_OR_RETURN(const auto experiment,
                          FindExperiment(transaction, {model.name(), 0, alias.alias()}));
    if (experiment) *alias.mutable_experiment() = experiment->settings;
  }
  return absl::OkStatus();
}

absl::Status AddTraffic(Transaction& transaction, v1::VersionOverview& version) {
  const v1::ModelVersion& brief = version.model_version();
  FITD_ASSIGN_OR_RETURN(RecentTraffic recent,
                        FindRecentTraffic(transaction, brief.name(), brief.version()));
  version.mutable_hourly_rows()->Add(recent.hourly_rows.begin(), recent.hourly_rows.end());
  if (!recent.drift) return absl::OkStatus();
  v1::Drift& drift = *version.mutable_drift() = *std::move(recent.drift);
  auto& columns = *drift.mutable_columns();
  columns.erase(std::remove_if(columns.begin(), columns.end(),
                               [](const v1::ColumnDrift& column) { return !column.drifted(); }),
                columns.end());
  if (drift.has_prediction()) drift.mutable_prediction()->clear_bins();
  return absl::OkStatus();
}

void WarnOfVersion(const v1::VersionOverview& version, v1::ModelOverview& model) {
  const std::string name = VersionName(model.name(), version.model_version().version());
  if (const v1::VersionPerformance& live = version.live(); live.worse_than_holdout()) {
    const std::string& metric = live.main_metric();
    Warn(model, "WORSE_THAN_HOLDOUT",
         fmt::format("{} has a live {} of {}, against {} on its holdout", name, metric,
                     Rounded(live.metrics().at(metric)), Rounded(live.holdout().at(metric))));
  }
  std::vector<std::string> drifted;
  for (const v1::ColumnDrift& column : version.drift().columns()) drifted.push_back(column.name());
  if (!drifted.empty()) {
    Warn(model, "DRIFTED", fmt::format("{} has drift in {}", name, QuoteAll(drifted)));
  } else if (version.drift().prediction().drifted()) {
    Warn(model, "DRIFTED", fmt::format("the predictions of {} have drifted", name));
  }
}

// The stored comparison may be of an experiment that has ended since.
void WarnOfCandidate(const v1::LiveComparison& live, v1::ModelOverview& model) {
  const auto is_running = [&](const v1::AliasOverview& alias) {
    return alias.alias() == live.alias() &&
           alias.experiment().version() == live.experiment().version() &&
           VersionName(model.name(), alias.version()) == live.comparison().present();
  };
  if (live.has_refusal() || std::ranges::none_of(model.aliases(), is_running)) return;
  Warn(model, "CANDIDATE_BETTER",
       fmt::format("{} has beaten {}@{} on real outcomes, and can be promoted",
                   live.comparison().candidate(), model.name(), live.alias()));
}

// Empty once the log has no outcomes, since the scores may outlast the rows that they are from.
absl::StatusOr<v1::Performance> StoredScores(Transaction& transaction, const std::string& name) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT performance FROM prediction_logs WHERE name = ?1 AND EXISTS "
                        "(SELECT 1 FROM log_segments WHERE name = ?1 AND version = 0)",
                        {name}));
  v1::Performance performance;
  if (!rows.empty() && !rows[0][0].text.empty())
    FITD_RETURN_IF_ERROR(ParseRecord(rows[0][0], performance));
  return performance;
}

absl::Status CompleteOverview(Transaction& transaction, v1::ModelOverview& model) {
  FITD_RETURN_IF_ERROR(AddAliasOverviews(transaction, model));
  FITD_ASSIGN_OR_RETURN(const auto log, FindLog(transaction, model.name()));
  FITD_ASSIGN_OR_RETURN(const v1::Performance performance, StoredScores(transaction, model.name()));
  model.set_logging(log && log->record.enabled());
  FITD_ASSIGN_OR_RETURN(
      std::vector<v1::ModelVersion> current,
      FindSummaries(transaction,
                    "name = ?1 AND version IN (SELECT max(version) FROM versions WHERE name = ?1 "
                    "UNION SELECT version FROM aliases WHERE name = ?1 "
                    "UNION SELECT candidate FROM aliases WHERE name = ?1)",
                    {model.name()}));
  for (v1::ModelVersion& brief : current) {
    for (const v1::AliasOverview& alias : model.aliases()) {
      if (alias.version() == brief.version()) brief.add_aliases(alias.alias());
    }
    v1::VersionOverview& version = *model.add_versions();
    const auto live = std::ranges::find(performance.versions(), brief.version(),
                                        &v1::VersionPerformance::version);
    if (live != performance.versions().end() && live->rows() > 0) *version.mutable_live() = *live;
    *version.mutable_model_version() = std::move(brief);
    FITD_RETURN_IF_ERROR(AddTraffic(transaction, version));
    WarnOfVersion(version, model);
  }
  for (const v1::LiveComparison& live : performance.comparisons()) WarnOfCandidate(live, model);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ListModelsResponse> ListModels(Transaction& transaction,
                                                  const v1::ListModelsRequest& request,
                                                  const std::string& prefix) {
  FITD_ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  if (!request.model().empty()) {
    FITD_RETURN_IF_ERROR(CheckName(request.model(), "model"));
    FITD_RETURN_IF_ERROR(FindVersion(transaction, {request.model()}).status());
  }
  if (!request.page_token().empty())
    FITD_RETURN_IF_ERROR(InContext("page_token", CheckName(request.page_token(), "model")));
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT name, count(*) FROM versions WHERE name > ?1 AND ?2 IN ('', name) "
                        "AND substr(name, 1, length(?3)) = ?3 GROUP BY name ORDER BY name LIMIT ?4",
                        {request.page_token(), request.model(), prefix, size + 1}));
  v1::ListModelsResponse page;
  for (const SqlRow& row : rows) {
    if (page.models_size() == size) {
      page.set_next_page_token(page.models().rbegin()->name());
      break;
    }
    v1::ModelOverview& model = *page.add_models();
    model.set_name(row[0].text);
    model.set_version_count(static_cast<uint32_t>(row[1].integer));
    FITD_RETURN_IF_ERROR(CompleteOverview(transaction, model));
  }
  return page;
}

}  // namespace fitd
