# Example alerts. The limits are starting points: set them from a week of your own dashboard.
# After a change, run `promtool test rules alerts_test.yml`.
groups:
  - name: kvreel-engines
    rules:
      - alert: KvreelRequestsWait
        expr: |
          rate(kvreel_ttft_seconds_total{cause!="prefill"}[5m])
            / ignoring (cause) group_left rate(kvreel_first_tokens_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cause }} adds {{ $value | humanizeDuration }} to the mean TTFT of {{ $labels.engine }} at {{ $labels.instance }}."

      # evicted calls for a larger pool or a CPU tier, and cached_elsewhere for another routing policy.
      - alert: KvreelAvoidableCacheMisses
        expr: |
          rate(kvreel_prompt_tokens_total{class=~"evicted|cached_elsewhere"}[15m])
            / ignoring (class) group_left sum without (class) (rate(kvreel_prompt_tokens_total[15m])) > 0.2
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the prompt tokens of {{ $labels.engine }} at {{ $labels.instance }} miss as {{ $labels.class }}."

      # Seconds lost each second: the mean number of requests that are set back by a preemption.
      - alert: KvreelPreemptionsCostTime
        expr: rate(kvreel_preemption_lost_seconds_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On average, {{ $value | humanize }} requests of {{ $labels.engine }} at {{ $labels.instance }} are preempted or recomputing."

      - alert: KvreelSavedARecording
        expr: increase(kvreel_saves_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} saved a recording on {{ $labels.trigger }}. Open its folder with kvreel view."

  - name: kvreel-recorder
    rules:
      - alert: KvreelDown
        expr: up{job="kvreel"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The recorder at {{ $labels.instance }} does not answer."

      # Long enough for a model to load.
      - alert: KvreelEngineNotRecorded
        expr: kvreel_engine_attached == 0 or kvreel_engines_awaited > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The recorder at {{ $labels.instance }} is not attached to {{ or $labels.engine \"every engine\" }}."

      - alert: KvreelLosingEvents
        expr: increase(kvreel_gaps_total[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "The recording of {{ $labels.engine }} at {{ $labels.instance }} keeps getting gaps, so its figures are incomplete."

      - alert: KvreelNotWriting
        expr: kvreel_writing == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The recording of {{ $labels.engine }} at {{ $labels.instance }} is not being written. Is the disk full?"

      - alert: KvreelSaveFailed
        expr: increase(kvreel_save_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not save a recording. Its log says why."
