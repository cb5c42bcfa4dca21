# Prometheus alert rules for fitd. docs/operations/monitoring.md explains each.
#
# Every replica reports the same figures for a model, so those rules take the maximum, and give one
# alert for each installation: the targets of one `job`.
groups:
  - name: fitd-models
    rules:
      - alert: FitdLiveScoreWorseThanHoldout
        expr: max by (job, model, version) (fitd_live_worse_than_holdout) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }}:{{ $labels.version }} scores worse on outcomes than on its holdout"

      # Accuracy counts only without probabilities, since with a rare class a useful model may not
      # beat the baseline's.
      - alert: FitdNoBetterThanBaseline
        expr: |
          max by (job, model, version) (
            fitd_live_score{metric=~"log_loss|rmse"} >= fitd_live_baseline_score
            or (
              fitd_live_score{metric="accuracy"} <= fitd_live_baseline_score
              unless ignoring (metric) fitd_live_score{metric="log_loss"}
            )
          )
          and max by (job, model, version) (fitd_live_rows) >= 200
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }}:{{ $labels.version }} is no better than a constant prediction"

      - alert: FitdDrift
        expr: max by (job, model, version) (fitd_drifted_columns) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The inputs of {{ $labels.model }}:{{ $labels.version }} have drifted"

      - alert: FitdModelOld
        expr: max by (job, model, alias) (fitd_model_age_seconds) > 90 * 86400
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.model }}@{{ $labels.alias }} serves a version that is over 90 days old"

      - alert: FitdJobsFailed
        expr: max by (job, model) (fitd_recent_job_failures{model!=""}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Training {{ $labels.model }} has failed within the last day"

      - alert: FitdLogRowsDropped
        expr: sum by (job, model, cause) (rate(fitd_log_dropped_rows_total[10m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Predictions of {{ $labels.model }} are not being logged ({{ $labels.cause }})"

  - name: fitd-servers
    rules:
      # These codes are the server's failures and overload, not the caller's mistakes.
      - alert: FitdErrorRate
        expr: |
          sum by (job) (rate(fitd_calls_total{code=~"INTERNAL|UNAVAILABLE|DATA_LOSS|RESOURCE_EXHAUSTED|DEADLINE_EXCEEDED"}[5m]))
          / sum by (job) (rate(fitd_calls_total[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Over 1% of the calls to {{ $labels.job }} fail"

      - alert: FitdDiskNearlyFull
        expr: fitd_disk_free_bytes / fitd_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The data folder's disk on {{ $labels.instance }} is over 90% full"

      - alert: FitdCertificateExpiring
        expr: fitd_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The TLS certificate of {{ $labels.instance }} expires within 14 days"

      - alert: FitdCatalogLag
        expr: fitd_catalog_lag_seconds > 30
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot follow the catalog, so its aliases may be out of date"
