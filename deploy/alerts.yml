# Alerts on warpspy's metrics: add this file to Prometheus's rule_files.
groups:
  - name: warpspy-jobs
    rules:
      - alert: GpuWorkStuck
        expr: warpspy_unfinished_seconds > 120
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }}, process {{ $labels.pid }}: a stream has finished nothing for two minutes"

      # A process that dies young is first scraped with its count above 0, so increase() would miss it.
      - alert: GpuFault
        expr: |
          warpspy_triggers_total{trigger="fault"} > 0
            unless warpspy_triggers_total == warpspy_triggers_total offset 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }}, process {{ $labels.pid }}: work faulted on the GPU"

      - alert: GpuOutOfMemory
        expr: |
          warpspy_triggers_total{trigger="oom"} > 0
            unless warpspy_triggers_total == warpspy_triggers_total offset 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }}, process {{ $labels.pid }}: the GPU ran out of memory"

      - alert: GpuStepsSlower
        expr: |
          avg_over_time(warpspy_usual_step_seconds[10m])
            > 1.25 * avg_over_time(warpspy_usual_step_seconds[1h] offset 30m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }}, process {{ $labels.pid }}: steps take a quarter longer than before"

      - alert: GpuStraggler
        expr: warpspy_collective_late_ratio > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }}, rank {{ $labels.rank }}: it keeps the others waiting over 10% of the time"

      - alert: GpuMostlyIdle
        expr: |
          rate(warpspy_gpu_busy_seconds_total[30m]) < 0.1
            and ignoring (gpu, uuid, estimated) warpspy_process_recording == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.job_name }}, process {{ $labels.pid }}: GPU {{ $labels.gpu }} is busy under 10% of the time"

  - name: warpspy-itself
    rules:
      - alert: WarpspySnapshotsHaveNoRoom
        expr: increase(warpspy_snapshots_skipped_total{why=~"room|failed"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Snapshots are being skipped: delete old ones, or raise --snapshot-size"

      - alert: WarpspyLosesRecords
        expr: increase(warpspy_lost_records_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.job_name }}, process {{ $labels.pid }}: its figures lack some records"

      # The node exporter goes on serving a file that nothing renews.
      - alert: WarpspyStale
        expr: time() - warpspy_updated_timestamp_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "warpspy has not renewed its figures for five minutes"
