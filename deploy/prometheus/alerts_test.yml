# Cases for `promtool test rules`. In each, the engine or recorder "bad" must fire, and the others must not.
rule_files: [alerts.yml]

tests:
  - name: waits
    interval: 1m
    input_series:
      - {series: 'kvreel_first_tokens_total{instance="r", engine="bad"}', values: 0+60x30}
      - {series: 'kvreel_ttft_seconds_total{instance="r", engine="bad", cause="no_blocks"}', values: 0+120x30}
      - {series: 'kvreel_ttft_seconds_total{instance="r", engine="bad", cause="no_seat"}', values: 0+30x30}
      - {series: 'kvreel_first_tokens_total{instance="r", engine="long-prompts"}', values: 0+60x30}
      - {series: 'kvreel_ttft_seconds_total{instance="r", engine="long-prompts", cause="prefill"}', values: 0+300x30}
      - {series: 'kvreel_first_tokens_total{instance="r", engine="idle"}', values: 7+0x30}
      - {series: 'kvreel_ttft_seconds_total{instance="r", engine="idle", cause="no_blocks"}', values: 90+0x30}
    alert_rule_test:
      - {alertname: KvreelRequestsWait, eval_time: 9m}
      - alertname: KvreelRequestsWait
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: r, engine: bad, cause: no_blocks}
            exp_annotations: {summary: "no_blocks adds 2s to the mean TTFT of bad at r."}

  - name: misses
    interval: 1m
    input_series:
      - {series: 'kvreel_prompt_tokens_total{instance="r", engine="bad", class="hit"}', values: 0+600x40}
      - {series: 'kvreel_prompt_tokens_total{instance="r", engine="bad", class="evicted"}', values: 0+300x40}
      - {series: 'kvreel_prompt_tokens_total{instance="r", engine="bad", class="cached_elsewhere"}', values: 0+100x40}
      - {series: 'kvreel_prompt_tokens_total{instance="r", engine="new-prompts", class="never_seen"}', values: 0+900x40}
      - {series: 'kvreel_prompt_tokens_total{instance="r", engine="new-prompts", class="evicted"}', values: 0+100x40}
    alert_rule_test:
      - alertname: KvreelAvoidableCacheMisses
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info, instance: r, engine: bad, class: evicted}
            exp_annotations: {summary: "30% of the prompt tokens of bad at r miss as evicted."}

  - name: preemptions
    interval: 1m
    input_series:
      - {series: 'kvreel_preemption_lost_seconds_total{instance="r", engine="bad"}', values: 0+180x30}
      - {series: 'kvreel_preemption_lost_seconds_total{instance="r", engine="one-burst"}', values: 0+0x14 900+0x15}
    alert_rule_test:
      - alertname: KvreelPreemptionsCostTime
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: r, engine: bad}
            exp_annotations: {summary: "On average, 3 requests of bad at r are preempted or recomputing."}

  - name: saves
    interval: 1m
    input_series:
      - {series: 'kvreel_saves_total{instance="bad", trigger="ttft"}', values: 0+0x9 1+0x30}
      - {series: 'kvreel_save_failures_total{instance="bad"}', values: 0+0x9 1+0x30}
      - {series: 'kvreel_saves_total{instance="restarted", trigger="ttft"}', values: 4+0x9 0+0x30}
      - {series: 'kvreel_save_failures_total{instance="restarted"}', values: 4+0x9 0+0x30}
    alert_rule_test:
      - alertname: KvreelSavedARecording
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: info, instance: bad, trigger: ttft}
            exp_annotations: {summary: "bad saved a recording on ttft. Open its folder with kvreel view."}
      - alertname: KvreelSaveFailed
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "bad could not save a recording. Its log says why."}
      - {alertname: KvreelSavedARecording, eval_time: 30m}
      - {alertname: KvreelSaveFailed, eval_time: 30m}

  - name: the recorder
    interval: 1m
    input_series:
      - {series: 'up{job="kvreel", instance="bad"}', values: 0+0x20}
      - {series: 'up{job="kvreel", instance="r"}', values: 1+0x20}
      - {series: 'up{job="other", instance="other"}', values: 0+0x20}
      - {series: 'kvreel_engines_awaited{instance="bad"}', values: 1+0x20}
      - {series: 'kvreel_engines_awaited{instance="r"}', values: 0+0x20}
      - {series: 'kvreel_engine_attached{instance="r", engine="bad"}', values: 0+0x20}
      - {series: 'kvreel_engine_attached{instance="r", engine="restarting"}', values: 1+0x12 0+0x7}
      - {series: 'kvreel_gaps_total{instance="r", engine="bad"}', values: 0+1x20}
      - {series: 'kvreel_gaps_total{instance="r", engine="restarting"}', values: 0+0x12 1+0x7}
      - {series: 'kvreel_writing{instance="r", engine="bad"}', values: 0+0x20}
      - {series: 'kvreel_writing{instance="r", engine="restarting"}', values: 1+0x20}
    alert_rule_test:
      - alertname: KvreelDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: kvreel, instance: bad}
            exp_annotations: {summary: "The recorder at bad does not answer."}
      - alertname: KvreelEngineNotRecorded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: r, engine: bad}
            exp_annotations: {summary: "The recorder at r is not attached to bad."}
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "The recorder at bad is not attached to every engine."}
      - alertname: KvreelLosingEvents
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: r, engine: bad}
            exp_annotations: {summary: "The recording of bad at r keeps getting gaps, so its figures are incomplete."}
      - alertname: KvreelNotWriting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: r, engine: bad}
            exp_annotations: {summary: "The recording of bad at r is not being written. Is the disk full?"}
