# Alert rules for planwarden. They expect a scrape job whose name starts with "planwarden".
groups:
  - name: planwarden
    rules:
      - alert: PlanwardenDown
        expr: up{job=~"planwarden.*"} == 0 or absent(up{job=~"planwarden.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: planwarden does not answer. Read its log.

      - alert: PlanwardenStoreDown
        expr: planwarden_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: planwarden cannot read its store, so nothing is planned or started. Running applies continue.

      # The second half of the expression finds a failure that a new process counted before its first scrape.
      - alert: PlanwardenDestructiveFailure
        expr: >-
          sum by (job) (
            increase(planwarden_destructive_failures_total[15m]) > 0
            or (planwarden_destructive_failures_total > 0 unless last_over_time(planwarden_destructive_failures_total[1h] offset 15m))
          )
        labels: {severity: critical}
        annotations:
          summary: An apply failed after a destructive step began. Its ticket lists what is gone.

      - alert: PlanwardenResourceMissing
        expr: max by (job) (planwarden_missing_resources) > 0
        labels: {severity: critical}
        annotations:
          summary: A resource is missing. The dashboard names it, and the command that brings it back.

      - alert: PlanwardenStateUnsaved
        expr: max by (job) (planwarden_unsaved_states) > 0
        labels: {severity: critical}
        annotations:
          summary: The backend did not save the state of an apply. Push its errored.tfstate, then comment /plan.

      - alert: PlanwardenOutcomeUnknown
        expr: max by (job) (planwarden_unknown_outcomes) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An apply's replica stopped answering. Bring it back, or check the state and comment /release.

      - alert: PlanwardenTicketUndelivered
        expr: max by (job) (planwarden_undelivered_tickets) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: A ticket cannot be delivered. The merge request and the log say why.

      - alert: PlanwardenApplyFailed
        expr: sum by (job) (increase(planwarden_runs_total{phase=~"failed|interrupted"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: An apply failed or was interrupted. The dashboard names it.

      - alert: PlanwardenEffectsFailing
        expr: sum by (job, kind) (increase(planwarden_effect_failures_total{kind!="ticket"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: planwarden keeps failing to send updates of the kind {{ $labels.kind }}. Run planwarden doctor.

      # Anyone can send a wrong signature, so this alerts only while no correct signature arrives.
      - alert: PlanwardenWebhookRefused
        expr: >-
          sum by (job, forge) (increase(planwarden_deliveries_total{code="401"}[1h])) > 2
          unless sum by (job, forge) (increase(planwarden_deliveries_total{code="200"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Every webhook request from {{ $labels.forge }} is refused. Compare the webhook's secret with webhook_secret.

      # Replicas take turns, and one that has just started has no poll to report.
      - alert: PlanwardenSweepStalled
        expr: >-
          time() - max by (job, forge) (max_over_time(planwarden_last_sweep_timestamp_seconds[1d]))
          > on (job) group_left 3 * max by (job) (planwarden_sweep_interval_seconds)
          and on (job, forge) planwarden_last_sweep_timestamp_seconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Polling {{ $labels.forge }} keeps failing. Check that the Git host is up and the token has not expired.

      - alert: PlanwardenCustomerStopped
        expr: max by (job) (planwarden_broken_customer_files) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A customer's file cannot be used, so nothing is planned or applied for it. planwarden status says why.

      - alert: PlanwardenAgentOffline
        expr: max by (job) (planwarden_offline_agents) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An agent is offline, so its repositories are not planned, applied or restored. planwarden status names it.

      - alert: PlanwardenTokenExpiring
        expr: min by (job, forge) (planwarden_token_expiry_timestamp_seconds) - time() <= 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: A token for {{ $labels.forge }} expires within two weeks, or has expired. planwarden status names it.

      - alert: PlanwardenDrift
        expr: max by (job) (planwarden_drifted_roots + planwarden_unchecked_roots) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: For a day, a root has differed from its code or could not be planned. The drift issue names it.
