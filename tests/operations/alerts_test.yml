# For `promtool test rules`. In each test the filter "bad" fires, and "good" does not.
rule_files: [../../packaging/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'shmbloom_state{filter="bad",state="unloaded"}', values: 1x20}
      - {series: 'shmbloom_state{filter="good",state="unloaded"}', values: 1x5 0+0x15}
      - {series: 'shmbloom_state{filter="good",state="ready"}', values: 0+0x5 1x15}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomNotAnswering",alertstate="firing",severity="critical",filter="bad",state="unloaded"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_state{filter="bad",state="ready"}', values: 1x5 stale}
      - {series: 'shmbloom_state{filter="good",state="ready"}', values: 1x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomFilterGone",alertstate="firing",severity="critical",filter="bad",state="ready"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_last_rebuild_success{filter="bad"}', values: 0+0x40}
      - {series: 'shmbloom_last_rebuild_success{filter="good"}', values: 0+0x10 1x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomRebuildFailing",alertstate="firing",severity="warning",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_last_rebuild_age_seconds{filter="bad"}', values: 172700+60x5}
      - {series: 'shmbloom_source_keys{filter="bad"}', values: 9x5}
      - {series: 'shmbloom_last_rebuild_age_seconds{filter="good"}', values: 86400+60x5}
      - {series: 'shmbloom_source_keys{filter="good"}', values: 9x5}
      - {series: 'shmbloom_last_rebuild_age_seconds{filter="restored"}', values: 999999+60x5}
      - {series: 'shmbloom_source_keys{filter="restored"}', values: 0+0x5}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 5m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomRebuildOverdue",alertstate="firing",severity="warning",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_estimated_error_rate{filter="bad"}', values: 0.03x40}
      - {series: 'shmbloom_asked_error_rate{filter="bad"}', values: 0.01x40}
      - {series: 'shmbloom_estimated_error_rate{filter="good"}', values: 0.03x40}
      - {series: 'shmbloom_asked_error_rate{filter="good"}', values: 0.02x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomErrorRateHigh",alertstate="firing",severity="warning",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_false_positives_total{filter="bad"}', values: 0+100x60}
      - {series: 'shmbloom_checks_total{filter="bad",answer="absent"}', values: 0+900x60}
      - {series: 'shmbloom_asked_error_rate{filter="bad"}', values: 0.01x60}
      - {series: 'shmbloom_false_positives_total{filter="good"}', values: 0+100x60}
      - {series: 'shmbloom_checks_total{filter="good",answer="absent"}', values: 0+9900x60}
      - {series: 'shmbloom_asked_error_rate{filter="good"}', values: 0.01x60}
      - {series: 'shmbloom_false_positives_total{filter="quiet"}', values: 0+1x60}
      - {series: 'shmbloom_checks_total{filter="quiet",answer="absent"}', values: 0+1x60}
      - {series: 'shmbloom_asked_error_rate{filter="quiet"}', values: 0.01x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 60m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomFalsePositivesHigh",alertstate="firing",severity="warning",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_fleet_failing{filter="bad"}', values: 1x5}
      - {series: 'shmbloom_fleet_failing{filter="good"}', values: 1 0+0x5}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 5m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomFleetFailing",alertstate="firing",severity="critical",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_missed_keys{filter="bad"}', values: 3x5}
      - {series: 'shmbloom_misses_a_writer{filter="bad"}', values: 1x5}
      - {series: 'shmbloom_missed_keys{filter="list"}', values: 3x5}
      - {series: 'shmbloom_misses_a_writer{filter="list"}', values: 0+0x5}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 5m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomMissedKeys",alertstate="firing",severity="critical",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_wrong_absents_total{filter="bad"}', values: 0+0x5 1x5}
      - {series: 'shmbloom_wrong_absents_total{filter="good"}', values: 3x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomWrongAbsents",alertstate="firing",severity="critical",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_serve_up{filter="bad"}', values: 0+0x10}
      - {series: 'shmbloom_serve_up{filter="good"}', values: 0+0x2 1x8}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomServeDown",alertstate="firing",severity="warning",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_follower_up{filter="bad"}', values: 0+0x10}
      - {series: 'shmbloom_follower_lag_seconds{filter="bad"}', values: 60+60x10}
      - {series: 'shmbloom_follower_up{filter="good"}', values: 0 1x9}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomFollowerDown",alertstate="firing",severity="critical",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_follower_up{filter="bad"}', values: 1x10}
      - {series: 'shmbloom_follower_lag_seconds{filter="bad"}', values: 30x10}
      - {series: 'shmbloom_follower_up{filter="good"}', values: 1x10}
      - {series: 'shmbloom_follower_lag_seconds{filter="good"}', values: 30 0.5x9}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomFollowerBehind",alertstate="firing",severity="warning",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_follower_questions_total{filter="bad"}', values: 0+120x20}
      - {series: 'shmbloom_follower_question_seconds_total{filter="bad"}', values: 0+4x20}
      - {series: 'shmbloom_confirm_timeout_seconds{filter="bad"}', values: 0.05x20}
      - {series: 'shmbloom_follower_questions_total{filter="good"}', values: 0+120x20}
      - {series: 'shmbloom_follower_question_seconds_total{filter="good"}', values: 0+0.1x20}
      - {series: 'shmbloom_confirm_timeout_seconds{filter="good"}', values: 0.05x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomConfirmationsSlow",alertstate="firing",severity="warning",filter="bad"}'}]}

  - interval: 1m
    input_series:
      - {series: 'shmbloom_confirmations_total{filter="bad"}', values: 0+1000x20}
      - {series: 'shmbloom_confirmation_timeouts_total{filter="bad"}', values: 0+100x20}
      - {series: 'shmbloom_confirmations_total{filter="good"}', values: 0+10000x20}
      - {series: 'shmbloom_confirmation_timeouts_total{filter="good"}', values: 0+100x20}
      - {series: 'shmbloom_confirmations_total{filter="quiet"}', values: 0+2x20}
      - {series: 'shmbloom_confirmation_timeouts_total{filter="quiet"}', values: 0+1x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: [{value: 1, labels: 'ALERTS{alertname="ShmbloomConfirmationsTimingOut",alertstate="firing",severity="warning",filter="bad"}'}]}
