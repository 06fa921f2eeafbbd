# For `promtool test rules`: each alert is quiet at first, and then fires with these labels.
rule_files: [../charts/trimtab/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="trimtab-gateway",instance="a"}', values: 0x20}
      - {series: 'up{job="trimtab-gateway",instance="b"}', values: 1x5 0x15}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing",job="trimtab-gateway"}', exp_samples: []}
      - eval_time: 10m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",job="trimtab-gateway"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabServiceDown",job="trimtab-gateway",severity="critical"}'}]
  - interval: 1m
    input_series:
      - {series: 'up{job="trimtab-gateway"}', values: 1x5 stale}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing",job="trimtab-gateway"}', exp_samples: []}
      - eval_time: 10m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",job="trimtab-gateway"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabServiceDown",job="trimtab-gateway",severity="critical"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_leader{job="j",instance="a"}', values: 0x20}
      - {series: 'trimtab_leader{job="j",instance="b"}', values: 1x5 0x15}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 10m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabNoLeader",job="j",severity="critical"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_rpcs_total{job="j",code="NOT_FOUND"}', values: 0+100x60}
      - {series: 'trimtab_rpcs_total{job="j",code="UNAVAILABLE"}', values: 0+1x25 25+20x35}
    promql_expr_test:
      - {eval_time: 25m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 50m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabRpcsFailing",job="j",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_gateway_upstream_silence_seconds{kind="Pod"}', values: 30x10 30+60x20}
      - {series: 'trimtab_gateway_upstream_silence_seconds{kind="Job",member="a"}', values: 999x30}
    promql_expr_test:
      - {eval_time: 10m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 25m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabWatchSilent",kind="Pod",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_controller_healthy{controller="c"}', values: 0x5 1 0x20}
    promql_expr_test:
      - {eval_time: 12m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 20m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabControllerBlind",controller="c",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_controller_failing_parents{controller="c",instance="a"}', values: 1x10 0 2x20}
      - {series: 'trimtab_controller_failing_parents{controller="c",instance="b"}', values: 1x30}
      - {series: 'trimtab_leader{instance="a"}', values: 1x30}
      - {series: 'trimtab_leader{instance="b"}', values: 0x30}
    promql_expr_test:
      - {eval_time: 20m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 30m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabParentsFailing",controller="c",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_controller_queue_depth{controller="c",instance="a"}', values: 500x45}
      - {series: 'trimtab_leader{instance="a"}', values: 0x20 1x25}
      - {series: 'trimtab_leader{instance="b"}', values: 1x20 0x25}
    promql_expr_test:
      - {eval_time: 20m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 40m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabQueueBacklog",controller="c",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_controller_prune_braked{controller="c"}', values: 0x5 1x5}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 9m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabPruneBraked",controller="c",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_tls_expiry_timestamp_seconds{job="j",what="certificate"}', values: 15000x30}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 20m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabOwnCertificateExpiring",job="j",severity="critical"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_authority_expiry_timestamp_seconds{authority="a"}', values: 1213800x140}
    promql_expr_test:
      - {eval_time: 69m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 135m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabAuthorityExpiring",authority="a",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_authority_laggards{authority="a"}', values: 3x130}
    promql_expr_test:
      - {eval_time: 1h, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 125m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabRotationHeld",authority="a",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_certificate_renewal_timestamp_seconds{namespace="n",name="c"}', values: 1200x45}
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 40m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabCertificateOverdue",namespace="n",name="c",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_admission_reviews_total{hook="h",result="denied"}', values: 0+100x30}
      - {series: 'trimtab_admission_reviews_total{hook="h",result="failed"}', values: 0x12 0+10x18}
    promql_expr_test:
      - {eval_time: 12m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 25m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabHookFailing",hook="h",severity="critical"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_federation_member_ready{member="m"}', values: 0x3 1 0x10}
    promql_expr_test:
      - {eval_time: 7m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 12m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabMemberDown",member="m",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_federation_member_unclaimed_copies{member="m"}', values: 2x70}
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 65m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabUnclaimedCopies",member="m",severity="warning"}'}]
  - interval: 1m
    input_series:
      - {series: 'trimtab_authority_signs{authority="a"}', values: 0x3 1 0x10}
    promql_expr_test:
      - {eval_time: 7m, expr: 'ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"}', exp_samples: []}
      - eval_time: 12m
        expr: sum without (alertstate) (ALERTS{alertstate="firing",alertname!="TrimtabServiceDown"})
        exp_samples: [{value: 1, labels: '{alertname="TrimtabAuthorityCannotSign",authority="a",severity="critical"}'}]
