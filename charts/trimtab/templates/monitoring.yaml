{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.requireToken }}
# Bind this to Prometheus's account, unless it may get /metrics already.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-metrics
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
{{- end }}
{{- if $monitoring.serviceMonitor }}
{{- range $name := include "trimtab.services" . | splitList " " }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: trimtab-{{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- merge (include "trimtab.labels" $ | fromYaml) $monitoring.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "trimtab.podSelector" $name | nindent 6 }}
  endpoints:
    - port: metrics
      # A Certificate's `namespace` is its own, not the pod's.
      honorLabels: true
      {{- if $monitoring.requireToken }}
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: trimtab-{{ $name }}.{{ $.Release.Namespace }}.svc
        ca: {configMap: {name: trimtab-trust, key: ca.crt}}
      {{- end }}
{{- end }}
{{- end }}
{{- if $monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: trimtab
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "trimtab.labels" . | fromYaml) $monitoring.labels | toYaml | nindent 4 }}
{{- $alerts := .Files.Get "monitoring/alerts.yaml" }}
{{- range list "orchestrator" "admission" "federation" }}
{{- if not (index $.Values .).enabled }}
{{- $alerts = replace (printf "\n      or absent(up{job=\"trimtab-%s\"})" .) "" $alerts }}
{{- end }}
{{- end }}
spec: {{- $alerts | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "trimtab.metadata" (list . "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  trimtab.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
