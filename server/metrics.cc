#include "server/metrics.h"

#include <absl/strings/ascii.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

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

absl::Status AddService(const Backend& backend, const ModelCache::Contents& cache, Page& page) {
  FITD_ASSIGN_OR_RETURN(const ServiceState state,
                        ReadServiceState(*backend.registry.store.catalog, cache));
  MetricFamily numbers{"fitd_alias_version", "The version that an alias serves.", Gauge};
  MetricFamily infos{"fitd_alias_info", "Always 1, for joins with a version's series.", Gauge};
  for (const auto& [alias, version] : state.aliases) {
    Add(numbers, {{"model", version.name}, {"alias", alias}}, version.version);
    Add(infos,
        {{"model", version.name},
         {"alias", alias},
         {"version", std::to_string(version.version)},
         {"model_id", ModelIdOf(version.blob)}},
        1);
  }
  page.insert(page.end(), {numbers, infos});
  FITD_ASSIGN_OR_RETURN(const auto verdicts, backend.traffic.Verdicts(state.versions));
  DriftFamilies drift;
  for (const auto& [version, verdict] : verdicts) drift.AddVersion(LabelsOf(version), verdict);
  page.insert(page.end(),
              {drift.drifted, drift.prediction, drift.scores, drift.missing, drift.unseen});
  return absl::OkStatus();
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
  return absl::OkStatus();
}

}  // namespace

std::string MetricsPage(const Backend& backend) {
  Page page;
  AddCalls(backend, page);
  const ModelCache::Contents cache = backend.registry.models.contents();
  AddModels(cache.models, page);
  AddCache(cache, page);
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
  return prometheus::TextSerializer().Serialize(page);
}

}  // namespace fitd
