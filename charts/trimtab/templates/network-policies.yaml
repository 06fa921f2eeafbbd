{{- if and .Values.workloads .Values.networkPolicy.enabled }}
{{- range $name := include "trimtab.services" . | splitList " " }}
---
# Ingress alone: API servers, members, reconcilers and handlers may be anywhere.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "trimtab.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "trimtab.podSelector" $name | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9443}]
      from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: trimtab}}
        {{- with $.Values.networkPolicy.grpcFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- /* An empty `from` would let everyone in. */}}
    {{- with $.Values.networkPolicy.metricsFrom }}
    - ports: [{port: {{ ternary 8444 8080 $.Values.monitoring.requireToken }}}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- if eq $name "admission" }}
    # The API server is no pod, and its address differs from cluster to cluster.
    - ports: [{port: 10250}]
    {{- end }}
{{- end }}
{{- end }}
