telemetry:
  enabled: false

nux: # The invitation that would cover the first page.
  enabled: false

# A run whose machine died stays "started", and so alerts nobody, until Dagster gives it up.
run_monitoring:
  enabled: true
  max_runtime_seconds: 3600
