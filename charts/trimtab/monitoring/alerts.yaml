groups:
- name: trimtab
  rules:
  - alert: TrimtabServiceDown
    expr: >-
      max by (job) (up{job=~"trimtab-.+"}) == 0
      or absent(up{job="trimtab-gateway"})
      or absent(up{job="trimtab-certificates"})
      or absent(up{job="trimtab-orchestrator"})
      or absent(up{job="trimtab-admission"})
      or absent(up{job="trimtab-federation"})
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "No replica of {{ $labels.job }} answers."
      runbook: "Look at its pods. Hooks that fail closed refuse requests while admission or the gateway is down."
  - alert: TrimtabNoLeader
    expr: >-
      sum by (job) (trimtab_leader) == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "No replica of {{ $labels.job }} reconciles."
      runbook: "Look for Lease errors in its log, and check the API server."
  - alert: TrimtabRpcsFailing
    expr: >-
      sum by (job) (rate(trimtab_rpcs_total{code=~"INTERNAL|UNKNOWN|UNAVAILABLE|DEADLINE_EXCEEDED"}[5m]))
      / sum by (job) (rate(trimtab_rpcs_total[5m])) > 0.05
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Over 5% of the calls to {{ $labels.job }} fail."
      runbook: "Split trimtab_rpcs_total by method and code; the usual cause is the API server or a member."
  - alert: TrimtabWatchSilent
    expr: >-
      max by (kind) (trimtab_gateway_upstream_silence_seconds{member=""}) > 120
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The cache of {{ $labels.kind }} is stale."
      runbook: "Read the gateway's log; an aggregated API or a conversion webhook may be down."
  - alert: TrimtabControllerBlind
    expr: >-
      max by (controller) (trimtab_controller_healthy) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.controller }} cannot watch all its kinds."
      runbook: "Run trimtab status; it names the missing right or CRD."
  - alert: TrimtabParentsFailing
    expr: >-
      max by (controller) (trimtab_controller_failing_parents and on (instance) trimtab_leader == 1) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Passes of {{ $labels.controller }} keep failing."
      runbook: "Run trimtab status, then trimtab explain on a parent that it lists."
  - alert: TrimtabQueueBacklog
    expr: >-
      max by (controller) (trimtab_controller_queue_depth and on (instance) trimtab_leader == 1) > 100
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.controller }} is not keeping up."
      runbook: "Make its reconciler faster, or raise spec.workers or its write rate."
  - alert: TrimtabPruneBraked
    expr: >-
      max by (controller) (trimtab_controller_prune_braked) == 1
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.controller }} would delete too many children."
      runbook: "Fix the reconciler or, if the deletions are meant, raise spec.pruneBrake."
  - alert: TrimtabOwnCertificateExpiring
    expr: >-
      min by (job) (trimtab_tls_expiry_timestamp_seconds{what="certificate"}) - time() < 4 * 3600
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "A replica of {{ $labels.job }} cannot renew its certificate."
      runbook: "Check the certificate service, and kubectl get tca trimtab."
  - alert: TrimtabAuthorityExpiring
    expr: >-
      max by (authority) (trimtab_authority_expiry_timestamp_seconds) - time() < 14 * 86400
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "The CA of {{ $labels.authority }} expires within two weeks."
      runbook: "Run trimtab ca rotate NAME --follow, or replace your own CA."
  - alert: TrimtabAuthorityCannotSign
    expr: >-
      max by (authority) (trimtab_authority_signs) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.authority }} issues and renews nothing."
      runbook: "Its Ready condition says why."
  - alert: TrimtabRotationHeld
    expr: >-
      max by (authority) (trimtab_authority_laggards) > 0
    for: 2h
    labels: {severity: warning}
    annotations:
      summary: "Consumers hold up the rotation of {{ $labels.authority }}."
      runbook: "trimtab ca rotate NAME --follow names them."
  - alert: TrimtabCertificateOverdue
    expr: >-
      max by (namespace, name) (trimtab_certificate_renewal_timestamp_seconds) < time()
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The Certificate {{ $labels.namespace }}/{{ $labels.name }} was not renewed in time."
      runbook: "Its Ready condition says why; trimtab cert inspect shows how long it has left."
  - alert: TrimtabHookFailing
    expr: >-
      sum by (hook) (rate(trimtab_admission_reviews_total{result="failed"}[5m]))
      / sum by (hook) (rate(trimtab_admission_reviews_total[5m])) > 0.01
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "Reviews by {{ $labels.hook }} fail."
      runbook: "Check its handler. To let requests through meanwhile, set its spec.mode to Warn."
  - alert: TrimtabMemberDown
    expr: >-
      max by (member) (trimtab_federation_member_ready) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The member {{ $labels.member }} is not ready."
      runbook: "trimtab cluster list says why. Its copies stay as they are."
  - alert: TrimtabUnclaimedCopies
    expr: >-
      max by (member) (trimtab_federation_member_unclaimed_copies) > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.member }} has copies that no Propagation lists."
      runbook: "trimtab cluster list names them. Restore their Propagations, or delete them there."
