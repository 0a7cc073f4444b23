# Example alerts on `shmbloom metrics`. Only the first means that real keys were refused; the others
# cost the database lookups that the filter would have saved.
groups:
  - name: shmbloom
    rules:
      - alert: ShmbloomMissedKeys
        expr: shmbloom_missed_keys > 0 and shmbloom_misses_a_writer == 1
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.filter }} called {{ $value }} real keys absent: a writer does not add'

      - alert: ShmbloomServeDown
        expr: shmbloom_serve_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.filter }} is neither rebuilt nor saved: start shmbloom serve'

      - alert: ShmbloomNotAnswering
        expr: shmbloom_state{state!="ready"} == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.filter }} answers "unknown": its state is {{ $labels.state }}'

      - alert: ShmbloomFilterGone
        expr: max_over_time(shmbloom_state{state="ready"}[1h]) unless shmbloom_state
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.filter }} has gone, so adds fail'

      - alert: ShmbloomRebuildFailing
        expr: shmbloom_last_rebuild_success == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: 'The rebuilds of {{ $labels.filter }} fail'

      # Twice the default rebuild-every. Filters without a source have no source_keys.
      - alert: ShmbloomRebuildOverdue
        expr: shmbloom_last_rebuild_age_seconds > 2 * 86400 and shmbloom_source_keys > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.filter }} has not been rebuilt for two days'

      - alert: ShmbloomErrorRateHigh
        expr: shmbloom_estimated_error_rate > 2 * shmbloom_asked_error_rate
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.filter }} has over twice the error rate that was asked for'

      # Of the keys that do not exist, the share that got through. Deleted rows count here too.
      - alert: ShmbloomFalsePositivesHigh
        expr: >
          rate(shmbloom_false_positives_total[30m])
            / (rate(shmbloom_false_positives_total[30m])
               + ignoring (answer) rate(shmbloom_checks_total{answer="absent"}[30m]))
            > 5 * shmbloom_asked_error_rate
          and increase(shmbloom_false_positives_total[30m]) > 100
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: 'The application reports many false positives of {{ $labels.filter }}'

      - alert: ShmbloomFleetMemberSilent
        expr: shmbloom_fleet_silent_members > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'A host of {{ $labels.filter }} is silent: start it, or evict it'
