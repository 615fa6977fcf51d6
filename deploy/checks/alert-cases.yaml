# For `promtool test rules`: a healthy agent raises no alert, and a sick one raises them all.
rule_files: [../alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="ccw"}', values: 1x20}
      - {series: 'up{job="another"}', values: 0x20}
      - {series: ccw_restarts_total, values: 0x10 1x10}
      - {series: 'ccw_turns_total{result="complete"}', values: 0+1x20}
      - {series: 'ccw_turns_total{result="interrupted"}', values: 0+1x20}
      - {series: 'ccw_session_state{state="waiting"}', values: 0x15 1x5}
      - {series: 'ccw_callbacks_total{result="retried"}', values: 0+1x20}
      - {series: ccw_stdout_lag_events, values: 0x18 9 9}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'up{job="ccw"}', values: 0x20}
      - {series: ccw_restarts_total, values: 0+1x20}
      - {series: 'ccw_turns_total{result="api_error"}', values: 0+1x20}
      - {series: ccw_stalls_total, values: 0x15 1x5}
      - {series: 'ccw_session_state{state="waiting"}', values: 1x20}
      - {series: 'ccw_callbacks_total{result="dropped"}', values: 0x15 1x5}
      - {series: ccw_journal_failing, values: 1x20}
      - {series: ccw_backup_failing, values: 1x20}
      - {series: ccw_stdout_lag_events, values: 9x20}
      - {series: 'ccw_stream_events_total{stream_type="raw"}', values: 0x15 1x5}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: [{labels: "{}", value: 10}]}
