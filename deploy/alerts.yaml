# Prometheus rules. They also serve as the `spec` of a PrometheusRule.
groups:
  - name: ccw
    rules:
      - alert: CcwDown
        expr: up{job="ccw"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The agent does not answer."}
      - alert: CcwRelaunching
        expr: increase(ccw_restarts_total[15m]) > 2
        labels: {severity: warning}
        annotations: {summary: "claude keeps exiting. See the claude_exit events."}
      - alert: CcwTurnsFailing
        expr: sum without (result) (increase(ccw_turns_total{result!~"complete|interrupted|cancelled|shutdown"}[30m])) > 2
        labels: {severity: warning}
        annotations: {summary: "Turns are failing. See the turn_end events."}
      - alert: CcwStalled
        expr: increase(ccw_stalls_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A turn went quiet. The stall event says what it was doing."}
      - alert: CcwWaiting
        expr: ccw_session_state{state="waiting"} == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The agent waits for an approval or an answer."}
      - alert: CcwCallbacksDropped
        expr: increase(ccw_callbacks_total{result="dropped"}[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "A turn's result did not reach its callback URL."}
      - alert: CcwJournalFailing
        expr: ccw_journal_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The state volume cannot be written."}
      - alert: CcwBackupFailing
        expr: ccw_backup_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The backup cannot be written, so results and new turns wait."}
      - alert: CcwLogsBackedUp
        expr: ccw_stdout_lag_events > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Events are waiting for stdout to be read."}
      - alert: CcwTranscriptNotUnderstood
        expr: increase(ccw_stream_events_total{stream_type="raw"}[1h]) > 0
        labels: {severity: info}
        annotations: {summary: "The transcript has lines that ccw cannot parse. Run ccw doctor."}
