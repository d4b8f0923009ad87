# For `promtool test rules`. Samples are a minute apart.
rule_files: [alerts.yaml]
tests:
  # A restart is no outage.
  - interval: 1m
    input_series:
      - {series: 'up{job="planwarden"}', values: 1 0 0 1 0x10}
    alert_rule_test:
      - {alertname: PlanwardenDown, eval_time: 3m}
      - alertname: PlanwardenDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: critical}
            exp_annotations:
              summary: planwarden does not answer. Read its log.

  # The store goes away.
  - interval: 1m
    input_series:
      - {series: 'planwarden_store_up{job="planwarden"}', values: 1 0x5}
    alert_rule_test:
      - {alertname: PlanwardenStoreDown, eval_time: 1m}
      - alertname: PlanwardenStoreDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: critical}
            exp_annotations:
              summary: planwarden cannot read its store, so nothing is planned or started. Running applies continue.

  # A destructive failure alerts for a quarter of an hour, and a gap in the scrapes does not bring it back.
  - interval: 1m
    input_series:
      - {series: 'planwarden_destructive_failures_total{job="planwarden"}', values: 0x20 1x20 _x10 1x20}
    alert_rule_test:
      - {alertname: PlanwardenDestructiveFailure, eval_time: 20m}
      - alertname: PlanwardenDestructiveFailure
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: critical}
            exp_annotations:
              summary: An apply failed after a destructive step began. Its ticket lists what is gone.
      - {alertname: PlanwardenDestructiveFailure, eval_time: 40m}
      - {alertname: PlanwardenDestructiveFailure, eval_time: 65m}

  # A new process finds a destructive failure before its first scrape.
  - interval: 1m
    input_series:
      - {series: 'planwarden_destructive_failures_total{job="planwarden"}', values: _x20 1x30}
    alert_rule_test:
      - alertname: PlanwardenDestructiveFailure
        eval_time: 21m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: critical}
            exp_annotations:
              summary: An apply failed after a destructive step began. Its ticket lists what is gone.
      - {alertname: PlanwardenDestructiveFailure, eval_time: 40m}

  # Two replicas that read one store make one alert.
  - interval: 1m
    input_series:
      - {series: 'planwarden_unknown_outcomes{job="planwarden",instance="a"}', values: 0 1x12}
      - {series: 'planwarden_unknown_outcomes{job="planwarden",instance="b"}', values: 0 1x12}
      - {series: 'planwarden_undelivered_tickets{job="planwarden"}', values: 0 1x12}
    alert_rule_test:
      - {alertname: PlanwardenOutcomeUnknown, eval_time: 3m}
      - alertname: PlanwardenOutcomeUnknown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: critical}
            exp_annotations:
              summary: An apply's replica stopped answering. Bring it back, or check the state and comment /release.
      - {alertname: PlanwardenTicketUndelivered, eval_time: 7m}
      - alertname: PlanwardenTicketUndelivered
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: critical}
            exp_annotations:
              summary: A ticket cannot be delivered. The merge request and the log say why.

  # A refusal is no failure.
  - interval: 1m
    input_series:
      - {series: 'planwarden_runs_total{job="planwarden",phase="refused"}', values: 0+1x10}
      - {series: 'planwarden_runs_total{job="planwarden",phase="failed"}', values: 0x5 1x5}
    alert_rule_test:
      - {alertname: PlanwardenApplyFailed, eval_time: 5m}
      - alertname: PlanwardenApplyFailed
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: warning}
            exp_annotations:
              summary: An apply failed or was interrupted. The dashboard names it.

  # Only failures that go on count.
  - interval: 1m
    input_series:
      - {series: 'planwarden_effect_failures_total{job="planwarden",kind="comment"}', values: 0 3x20}
      - {series: 'planwarden_effect_failures_total{job="planwarden",kind="chat"}', values: 0+2x20}
    alert_rule_test:
      - alertname: PlanwardenEffectsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: planwarden, kind: chat, severity: warning}
            exp_annotations:
              summary: planwarden keeps failing to send updates of the kind chat. Run planwarden doctor.

  # Wrong signatures among right ones are noise.
  - interval: 1m
    input_series:
      - {series: 'planwarden_deliveries_total{job="planwarden",forge="a",code="401"}', values: 0+1x10}
      - {series: 'planwarden_deliveries_total{job="planwarden",forge="a",code="200"}', values: 0+1x10}
      - {series: 'planwarden_deliveries_total{job="planwarden",forge="b",code="401"}', values: 0+1x10}
      - {series: 'planwarden_deliveries_total{job="planwarden",forge="b",code="200"}', values: 7x10}
    alert_rule_test:
      - alertname: PlanwardenWebhookRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: planwarden, forge: b, severity: warning}
            exp_annotations:
              summary: Every webhook request from b is refused. Compare the webhook's secret with webhook_secret.

  # Forge a is polled, b never was, and c has left the configuration.
  - interval: 1m
    input_series:
      - {series: 'planwarden_sweep_interval_seconds{job="planwarden"}', values: 300x40}
      - {series: 'planwarden_last_sweep_timestamp_seconds{job="planwarden",forge="a"}', values: 0+60x40}
      - {series: 'planwarden_last_sweep_timestamp_seconds{job="planwarden",forge="b"}', values: 0x40}
      - {series: 'planwarden_last_sweep_timestamp_seconds{job="planwarden",forge="c"}', values: 0 60}
    alert_rule_test:
      - {alertname: PlanwardenSweepStalled, eval_time: 20m}
      - alertname: PlanwardenSweepStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: planwarden, forge: b, severity: warning}
            exp_annotations:
              summary: Polling b keeps failing. Check that the Git host is up and the token has not expired.

  # Drift that nobody fixes.
  - interval: 4m
    input_series:
      - {series: 'planwarden_drifted_roots{job="planwarden"}', values: 1x400}
      - {series: 'planwarden_unchecked_roots{job="planwarden"}', values: 0x400}
    alert_rule_test:
      - {alertname: PlanwardenDrift, eval_time: 23h}
      - alertname: PlanwardenDrift
        eval_time: 25h
        exp_alerts:
          - exp_labels: {job: planwarden, severity: info}
            exp_annotations:
              summary: For a day, a root has differed from its code or could not be planned. The drift issue names it.

  # A missing resource and an unsaved state alert until they are put right.
  - interval: 1m
    input_series:
      - {series: 'planwarden_missing_resources{job="planwarden"}', values: 0 1x60 0}
      - {series: 'planwarden_unsaved_states{job="planwarden"}', values: 0 1x60 0}
    alert_rule_test:
      - {alertname: PlanwardenResourceMissing, eval_time: 0m}
      - alertname: PlanwardenResourceMissing
        eval_time: 60m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: critical}
            exp_annotations:
              summary: A resource is missing. The dashboard names it, and the command that brings it back.
      - {alertname: PlanwardenResourceMissing, eval_time: 62m}
      - alertname: PlanwardenStateUnsaved
        eval_time: 60m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: critical}
            exp_annotations:
              summary: The backend did not save the state of an apply. Push its errored.tfstate, then comment /plan.
      - {alertname: PlanwardenStateUnsaved, eval_time: 62m}

  # A customer's file is broken on one replica for ten minutes.
  - interval: 1m
    input_series:
      - {series: 'planwarden_broken_customer_files{job="planwarden", instance="a"}', values: 1x10 0x10}
      - {series: 'planwarden_broken_customer_files{job="planwarden", instance="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: PlanwardenCustomerStopped, eval_time: 4m}
      - alertname: PlanwardenCustomerStopped
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: warning}
            exp_annotations:
              summary: A customer's file cannot be used, so nothing is planned or applied for it. planwarden status says why.
      - {alertname: PlanwardenCustomerStopped, eval_time: 12m}

  # An agent is offline for ten minutes.
  - interval: 1m
    input_series:
      - {series: 'planwarden_offline_agents{job="planwarden", instance="a"}', values: 1x10 0x10}
      - {series: 'planwarden_offline_agents{job="planwarden", instance="b"}', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: PlanwardenAgentOffline, eval_time: 4m}
      - alertname: PlanwardenAgentOffline
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: planwarden, severity: warning}
            exp_annotations:
              summary: An agent is offline, so its repositories are not planned, applied or restored. planwarden status names it.
      - {alertname: PlanwardenAgentOffline, eval_time: 12m}

  # A token expires two weeks and ten minutes after the start.
  - interval: 1m
    input_series:
      - {series: 'planwarden_token_expiry_timestamp_seconds{job="planwarden", forge="a"}', values: 1210200x20}
    alert_rule_test:
      - {alertname: PlanwardenTokenExpiring, eval_time: 9m}
      - alertname: PlanwardenTokenExpiring
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: planwarden, forge: a, severity: warning}
            exp_annotations:
              summary: A token for a expires within two weeks, or has expired. planwarden status names it.
