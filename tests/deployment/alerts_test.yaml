# promtool's tests of deploy/monitoring/alerts.yaml. Each has series that must fire, and similar ones
# that must not.
rule_files: [../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: 'fitd_live_worse_than_holdout{model="churn", version="1", instance="a"}'
        values: 1+0x20
      - series: 'fitd_live_worse_than_holdout{model="churn", version="1", instance="b"}'
        values: 1+0x20
      - series: 'fitd_live_worse_than_holdout{model="good", version="1"}'
        values: 0+0x20
    alert_rule_test:
      - alertname: FitdLiveScoreWorseThanHoldout
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: churn, version: "1"}
            exp_annotations:
              summary: "churn:1 scores worse on outcomes than on its holdout"

  - interval: 1m
    input_series:
      - series: 'fitd_live_rows{model="price", version="1"}'
        values: 500+0x20
      - series: 'fitd_live_score{model="price", version="1", metric="rmse"}'
        values: 9+0x20
      - series: 'fitd_live_baseline_score{model="price", version="1", metric="rmse"}'
        values: 8+0x20
      - series: 'fitd_live_rows{model="labels", version="1"}'
        values: 500+0x20
      - series: 'fitd_live_score{model="labels", version="1", metric="accuracy"}'
        values: 0.6+0x20
      - series: 'fitd_live_baseline_score{model="labels", version="1", metric="accuracy"}'
        values: 0.7+0x20
      - series: 'fitd_live_rows{model="few", version="1"}'
        values: 50+0x20
      - series: 'fitd_live_score{model="few", version="1", metric="rmse"}'
        values: 9+0x20
      - series: 'fitd_live_baseline_score{model="few", version="1", metric="rmse"}'
        values: 8+0x20
      - series: 'fitd_live_rows{model="rare", version="1"}'
        values: 500+0x20
      - series: 'fitd_live_score{model="rare", version="1", metric="accuracy"}'
        values: 0.98+0x20
      - series: 'fitd_live_baseline_score{model="rare", version="1", metric="accuracy"}'
        values: 0.99+0x20
      - series: 'fitd_live_score{model="rare", version="1", metric="log_loss"}'
        values: 0.03+0x20
      - series: 'fitd_live_baseline_score{model="rare", version="1", metric="log_loss"}'
        values: 0.05+0x20
    alert_rule_test:
      - alertname: FitdNoBetterThanBaseline
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, model: price, version: "1"}
            exp_annotations:
              summary: "price:1 is no better than a constant prediction"
          - exp_labels: {severity: critical, model: labels, version: "1"}
            exp_annotations:
              summary: "labels:1 is no better than a constant prediction"

  - interval: 1m
    input_series:
      - series: 'fitd_drifted_columns{model="churn", version="1"}'
        values: 2+0x70
      - series: 'fitd_drifted_columns{model="brief", version="1"}'
        values: 0+0x40 1+0x30
    alert_rule_test:
      - alertname: FitdDrift
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, model: churn, version: "1"}
            exp_annotations:
              summary: "The inputs of churn:1 have drifted"

  - interval: 1m
    input_series:
      - series: 'fitd_model_age_seconds{model="churn", alias="prod"}'
        values: 8000000+60x1
      - series: 'fitd_model_age_seconds{model="churn", alias="next"}'
        values: 7000000+60x1
    alert_rule_test:
      - alertname: FitdModelOld
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: info, model: churn, alias: prod}
            exp_annotations:
              summary: "churn@prod serves a version that is over 90 days old"

  - interval: 1m
    input_series:
      - series: 'fitd_recent_job_failures{model="churn"}'
        values: 1+0x1
      - series: 'fitd_recent_job_failures'
        values: 1+0x1
    alert_rule_test:
      - alertname: FitdJobsFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, model: churn}
            exp_annotations:
              summary: "Training churn has failed within the last day"

  - interval: 1m
    input_series:
      - series: 'fitd_log_dropped_rows_total{model="churn", cause="buffer_full"}'
        values: 0+5x20
      - series: 'fitd_log_dropped_rows_total{model="churn", cause="no_key"}'
        values: 7+0x20
    alert_rule_test:
      - alertname: FitdLogRowsDropped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: churn, cause: buffer_full}
            exp_annotations:
              summary: "Predictions of churn are not being logged (buffer_full)"

  - interval: 1m
    input_series:
      - series: 'fitd_calls_total{job="failing", code="OK"}'
        values: 0+100x20
      - series: 'fitd_calls_total{job="failing", code="UNAVAILABLE"}'
        values: 0+2x20
      - series: 'fitd_calls_total{job="misused", code="OK"}'
        values: 0+100x20
      - series: 'fitd_calls_total{job="misused", code="INVALID_ARGUMENT"}'
        values: 0+50x20
    alert_rule_test:
      - alertname: FitdErrorRate
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: failing}
            exp_annotations:
              summary: "Over 1% of the calls to failing fail"

  - interval: 1m
    input_series:
      - series: 'fitd_disk_size_bytes{instance="a"}'
        values: 100+0x15
      - series: 'fitd_disk_free_bytes{instance="a"}'
        values: 9+0x15
      - series: 'fitd_disk_size_bytes{instance="b"}'
        values: 100+0x15
      - series: 'fitd_disk_free_bytes{instance="b"}'
        values: 11+0x15
    alert_rule_test:
      - alertname: FitdDiskNearlyFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "The data folder's disk on a is over 90% full"

  - interval: 1m
    input_series:
      - series: 'fitd_certificate_expiry_timestamp_seconds{instance="a"}'
        values: 1200000+0x15
      - series: 'fitd_certificate_expiry_timestamp_seconds{instance="b"}'
        values: 1300000+0x15
    alert_rule_test:
      - alertname: FitdCertificateExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "The TLS certificate of a expires within 14 days"

  - interval: 1m
    input_series:
      - series: 'fitd_catalog_lag_seconds{instance="a"}'
        values: 0+60x5
      - series: 'fitd_catalog_lag_seconds{instance="b"}'
        values: 0.5+0x5
    alert_rule_test:
      - alertname: FitdCatalogLag
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "a cannot follow the catalog, so its aliases may be out of date"
