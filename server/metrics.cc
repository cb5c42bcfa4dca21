#include "server/metrics.h"

#include <absl/strings/ascii.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "engine/monitoring/service_state.h"
#include "server/backend.h"

namespace fitd {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using SeriesLabels = std::vector<ClientMetric::Label>;
using Page = std::vector<MetricFamily>;
using enum prometheus::MetricType;

constexpr size_t kMaxVersions = 500;
constexpr size_t kMaxDriftColumns = 5;  // Of each version.
// A catalog that has been silent for longer would hold the page up until a scrape times out.
constexpr double kMaxCatalogSilenceSeconds = 2;

void Add(MetricFamily& family, SeriesLabels labels, double value) {
  ClientMetric& metric = family.metric.emplace_back();
  metric.label = std::move(labels);
  (family.type == Counter ? metric.counter.value : metric.gauge.value) = value;
}

void Add(MetricFamily& family, SeriesLabels labels, const Latencies& latencies) {
  ClientMetric::Histogram histogram;
  for (size_t i = 0; i < latencies.counts.size(); ++i) {
    histogram.sample_count += latencies.counts[i];
    if (i < Latencies::kUpperSeconds.size())
      histogram.bucket.push_back({histogram.sample_count, Latencies::kUpperSeconds[i]});
  }
  if (histogram.sample_count == 0) return;
  histogram.sample_sum = 1e-9 * static_cast<double>(latencies.nanoseconds);
  family.metric.push_back({.label = std::move(labels), .histogram = std::move(histogram)});
}

void AddSingle(Page& page, MetricFamily family, double value, SeriesLabels labels = {}) {
  Add(page.emplace_back(std::move(family)), std::move(labels), value);
}

void AddCalls(const Backend& backend, Page& page) {
  MetricFamily calls{"fitd_calls_total", "Completed calls.", Counter};
  MetricFamily seconds{"fitd_call_seconds", "Call latency, from arrival to response.", Histogram};
  for (size_t i = 0; i < backend.counters.size(); ++i) {
    const OperationCounters& counters = backend.counters[i];
    const ClientMetric::Label operation{"operation", std::string(kOperationRules[i].name)};
    Add(seconds, {operation}, counters.latencies);
    for (size_t code = 0; code < counters.by_code.size(); ++code) {
      if (counters.by_code[code] == 0) continue;
      Add(calls,
          {operation, {"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(code))}},
          counters.by_code[code]);
    }
  }
  page.insert(page.end(), {calls, seconds});
  AddSingle(page, {"fitd_calls_in_flight", "Calls in progress.", Gauge}, backend.calls_in_flight);
  AddSingle(page, {"fitd_queued_requests", "Requests that wait for a thread.", Gauge},
            backend.pool.waiting());
}

struct DriftFamilies {
  void AddVersion(const SeriesLabels& labels, const v1::Drift& drift) {
    if (!drift.has_verdict()) return;
    Add(drifted, labels, std::ranges::count_if(drift.columns(), &v1::ColumnDrift::drifted));
    if (drift.has_prediction()) Add(prediction, labels, drift.prediction().score());
    std::vector<const v1::ColumnDrift*> columns(drift.columns().pointer_begin(),
                                                drift.columns().pointer_end());
    std::ranges::stable_sort(columns, std::greater(), &v1::ColumnDrift::score);
    columns.resize(std::min(columns.size(), kMaxDriftColumns));
    for (const v1::ColumnDrift* column : columns) {
      SeriesLabels own = labels;
      own.push_back({"column", column->name()});
      Add(scores, own, column->score());
      Add(missing, own, column->gap_fraction());
      Add(unseen, own, column->unseen_fraction());
    }
  }

  MetricFamily drifted{"fitd_drifted_columns", "Input columns that have drifted since training.",
                       Gauge};
  MetricFamily prediction{"fitd_prediction_drift_score", "The drift score of the predictions.",
                          Gauge};
  MetricFamily scores{"fitd_drift_score", "The drift score of a column.", Gauge};
  MetricFamily missing{"fitd_drift_gaps_ratio",
                       "The fraction of a column's values that are missing.", Gauge};
  MetricFamily unseen{"fitd_drift_unseen_ratio",
                      "The fraction of a column's values that are categories not seen in training.",
                      Gauge};
};

SeriesLabels LabelsOf(const std::string& version) {
  const size_t colon = version.find(':');
  return {{"model", version.substr(0, colon)}, {"version", version.substr(colon + 1)}};
}

void AddModels(const std::vector<ModelHandle>& models, Page& page) {
  std::vector<std::pair<uint64_t, const LoadedModel*>> by_use;
  for (const ModelHandle& model : models) by_use.emplace_back(model->last_used, model.get());
  std::ranges::sort(by_use, std::greater());
  by_use.resize(std::min(by_use.size(), kMaxVersions));

  MetricFamily seconds{"fitd_prediction_seconds", "A version's prediction latency per request.",
                       Histogram};
  MetricFamily rows{"fitd_predicted_rows_total", "Rows that a version predicted.", Counter};
  MetricFamily errors{"fitd_prediction_errors_total", "Requests that a version refused.", Counter};
  for (const auto& [last_used, model] : by_use) {
    const SeriesLabels labels = LabelsOf(model->name);
    Add(seconds, labels, model->usage.calls);
    Add(rows, labels, model->usage.rows);
    Add(errors, labels, model->usage.errors);
  }
  page.insert(page.end(), {seconds, rows, errors});
}

void AddLiveScores(const std::vector<v1::PredictionLog>& logs, const ServiceState& state,
                   Page& page) {
  MetricFamily rows{"fitd_live_rows", "A version's logged predictions that have an outcome.",
                    Gauge};
  MetricFamily live{"fitd_live_score", "A version's score on those.", Gauge};
  MetricFamily baseline{"fitd_live_baseline_score", "The baseline's score on those.", Gauge};
  MetricFamily holdout{"fitd_holdout_score", "The version's score on its holdout.", Gauge};
  MetricFamily worse{"fitd_live_worse_than_holdout",
                     "1 if its main metric is clearly worse than on the holdout.", Gauge};
  for (const v1::PredictionLog& log : logs) {
    for (const v1::VersionPerformance& version : log.performance().versions()) {
      const std::string name = VersionName(log.model(), version.version());
      if (!state.versions.contains(name) || rows.metric.size() == kMaxVersions) continue;
      Add(rows, LabelsOf(name), version.rows());
      Add(worse, LabelsOf(name), version.worse_than_holdout() ? 1 : 0);
      for (const std::string& metric :
           std::set<std::string>{version.main_metric(), "roc_auc", "log_loss", "rmse", "mae"}) {
        if (!version.metrics().contains(metric)) continue;
        SeriesLabels labels = LabelsOf(name);
        labels.push_back({"metric", metric});
        for (const auto& [family, scores] : {std::pair(&live, &version.metrics()),
                                             {&baseline, &version.baseline()},
                                             {&holdout, &version.holdout()}}) {
          if (scores->contains(metric)) Add(*family, labels, scores->at(metric));
        }
      }
    }
  }
  page.insert(page.end(), {rows, live, baseline, holdout, worse});
}

absl::Status AddLogs(const Backend& backend, const ServiceState& state, Page& page) {
  FITD_ASSIGN_OR_RETURN(const std::vector<v1::PredictionLog> logs, backend.logs.List());
  MetricFamily bytes{"fitd_log_bytes", "The size of a model's prediction log.", Gauge};
  for (const v1::PredictionLog& log : logs) Add(bytes, {{"model", log.model()}}, log.size_bytes());
  page.push_back(bytes);
  AddLiveScores(logs, state, page);
  return absl::OkStatus();
}

void AddLogCounts(const LogWriter& writer, Page& page) {
  MetricFamily stored{"fitd_logged_rows_total", "Predictions that this process has logged.",
                      Counter};
  MetricFamily dropped{"fitd_log_dropped_rows_total", "Predictions that it could not log.",
                       Counter};
  for (const auto& [model, counts] : writer.counts()) {
    Add(stored, {{"model", model}}, counts.stored);
    for (const auto& [cause, rows] : counts.dropped())
      Add(dropped, {{"model", model}, {"cause", cause}}, rows);
  }
  page.insert(page.end(), {stored, dropped});
}

void AddMachine(const Backend& backend, Page& page) {
  std::error_code unknown;
  const std::filesystem::space_info disk =
      std::filesystem::space(backend.options.store.folder, unknown);
  if (!unknown) {
    AddSingle(page, {"fitd_disk_size_bytes", "The size of the data folder's file system.", Gauge},
              disk.capacity);
    AddSingle(page, {"fitd_disk_free_bytes", "The room that is left on it.", Gauge},
              disk.available);
  }
  if (const auto identity = backend.tls.current()) {
    AddSingle(
        page,
        {"fitd_certificate_expiry_timestamp_seconds", "When the TLS certificate expires.", Gauge},
        identity->expiry_seconds);
  }
}

void KeepModels(const std::string& prefix, Page& page) {
  for (MetricFamily& family : page) {
    std::erase_if(family.metric, [&](const ClientMetric& metric) {
      return std::ranges::none_of(metric.label, [&](const ClientMetric::Label& label) {
        return label.name == "model" && label.value.starts_with(prefix);
      });
    });
  }
  std::erase_if(page, [](const MetricFamily& family) { return family.metric.empty(); });
}

absl::Status AddService(const Backend& backend, const ModelCache::Contents& cache, Page& page) {
  FITD_ASSIGN_OR_RETURN(const ServiceState state,
                        ReadServiceState(*backend.registry.store.catalog, cache));
  MetricFamily numbers{"fitd_alias_version", "The version that an alias serves.", Gauge};
  MetricFamily infos{"fitd_alias_info", "Always 1, for joins with a version's series.", Gauge};
  MetricFamily ages{"fitd_model_age_seconds", "How long ago an alias's version was stored.", Gauge};
  for (const auto& [alias, version, create_seconds] : state.aliases) {
    Add(ages, {{"model", version.name}, {"alias", alias}}, std::time(nullptr) - create_seconds);
    Add(numbers, {{"model", version.name}, {"alias", alias}}, version.version);
    Add(infos,
        {{"model", version.name},
         {"alias", alias},
         {"version", std::to_string(version.version)},
         {"model_id", ModelIdOf(version.blob)}},
        1);
  }
  page.insert(page.end(), {numbers, infos, ages});
  FITD_ASSIGN_OR_RETURN(const auto verdicts, backend.traffic.Verdicts(state.versions));
  DriftFamilies drift;
  for (const auto& [version, verdict] : verdicts) drift.AddVersion(LabelsOf(version), verdict);
  page.insert(page.end(),
              {drift.drifted, drift.prediction, drift.scores, drift.missing, drift.unseen});
  return AddLogs(backend, state, page);
}

void AddCache(const ModelCache::Contents& cache, Page& page) {
  AddSingle(page, {"fitd_cache_models", "Loaded versions.", Gauge}, cache.models.size());
  AddSingle(page, {"fitd_cache_bytes", "The memory used by loaded versions.", Gauge}, cache.bytes);
  AddSingle(page, {"fitd_cache_capacity_bytes", "The memory limit for loaded versions.", Gauge},
            cache.capacity_bytes);
  AddSingle(page, {"fitd_cache_loads_total", "Versions read from storage.", Counter}, cache.loads);
  AddSingle(page, {"fitd_cache_evictions_total", "Versions evicted to free memory.", Counter},
            cache.evictions);
}

absl::Status AddJobs(const JobQueue& queue, Page& page) {
  FITD_ASSIGN_OR_RETURN(auto counts, queue.CountByState());
  MetricFamily& jobs = page.emplace_back(MetricFamily{"fitd_jobs", "Jobs in each state.", Gauge});
  for (int number = v1::JOB_STATE_QUEUED; number <= v1::JobState_MAX; ++number) {
    const auto state = static_cast<v1::JobState>(number);
    const std::string& name = v1::JobState_Name(state);
    Add(jobs, {{"state", absl::AsciiStrToLower(name.substr(name.rfind('_') + 1))}}, counts[state]);
  }
  FITD_ASSIGN_OR_RETURN(const auto failures,
                        queue.CountFailures(std::time(nullptr) - 24 * int64_t{3600}));
  MetricFamily& failed = page.emplace_back(MetricFamily{
      "fitd_recent_job_failures", "A model's jobs that failed in the last day.", Gauge});
  for (const auto& [model, count] : failures) Add(failed, {{"model", model}}, count);
  return absl::OkStatus();
}

}  // namespace

std::string MetricsPage(const Backend& backend, const std::string& prefix) {
  Page page;
  AddCalls(backend, page);
  const ModelCache::Contents cache = backend.registry.models.contents();
  AddModels(cache.models, page);
  AddCache(cache, page);
  AddLogCounts(backend.logs.writer(), page);
  AddMachine(backend, page);
  const auto& follower = backend.registry.follower;
  // The rest of the page matters most when the catalog fails.
  if ((!follower || follower->silent_seconds() < kMaxCatalogSilenceSeconds) &&
      AddJobs(backend.jobs, page).ok() && !backend.is_worker) {
    AddService(backend, cache, page).IgnoreError();
  }
  if (follower) {
    AddSingle(page,
              {"fitd_catalog_lag_seconds",
               "Time since the loaded versions were last known to be current.", Gauge},
              follower->lag_seconds());
  }
  size_t pages = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  AddSingle(page,
            {"process_resident_memory_bytes", "The server's memory, excluding its jobs.", Gauge},
            resident * getpagesize());
  AddSingle(page, {"fitd_build_info", "Always 1.", Gauge}, 1, {{"version", FITD_VERSION}});
  if (!prefix.empty()) KeepModels(prefix, page);
  return prometheus::TextSerializer().Serialize(page);
}

}  // namespace fitd
