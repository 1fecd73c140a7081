# Example queries, as recording rules: add this file to Prometheus's rule_files, or paste an expr into a dashboard.
groups:
  - name: warpspy-queries
    rules:
      # The mean step, and the one in a hundred that is slowest.
      - record: process:warpspy_step_seconds:mean5m
        expr: rate(warpspy_step_seconds_sum[5m]) / rate(warpspy_step_seconds_count[5m])
      - record: process:warpspy_step_seconds:p99_5m
        expr: histogram_quantile(0.99, rate(warpspy_step_seconds_bucket[5m]))

      # The share of the time in which each process kept its GPU busy.
      - record: process_gpu:warpspy_gpu_busy:ratio5m
        expr: clamp_max(rate(warpspy_gpu_busy_seconds_total[5m]), 1)

      - record: job:warpspy_kernel_launches:rate5m
        expr: sum by (job_name, job_id) (rate(warpspy_kernel_launches_total[5m]))

      # Where a job's kernel time goes, by kind.
      - record: job_kind:warpspy_kernel_seconds:ratio5m
        expr: |
          sum by (job_name, job_id, kind) (rate(warpspy_kernel_seconds_total[5m]))
            / ignoring (kind) group_left
          sum by (job_name, job_id) (rate(warpspy_kernel_seconds_total[5m]))

      # The kernels that cost the fleet most, in GPUs.
      - record: kernel:warpspy_top_kernel_seconds:top10_5m
        expr: topk(10, sum by (kernel) (rate(warpspy_top_kernel_seconds_total[5m])))

      # How much each job loses in waiting for its slowest rank.
      - record: job:warpspy_collective_wait:ratio
        expr: avg by (job_name, job_id) (warpspy_collective_wait_ratio)

      - record: gpu:warpspy_memory:ratio
        expr: |
          sum by (instance, uuid) (warpspy_memory_bytes{kind="device"})
            / max by (instance, uuid) (warpspy_memory_capacity_bytes)

      # What warpspy's own threads cost, in cores.
      - record: instance:warpspy_monitor_cpu:rate5m
        expr: rate(warpspy_monitor_cpu_seconds_total[5m])
      - record: instance:warpspy_agent_cpu:rate5m
        expr: sum by (instance) (rate(warpspy_agent_cpu_seconds_total[5m]))
