{{- if .Values.orchestrator.enabled }}
{{- $kinds := dict
  "builds" (list "builds" "buildconfigs" "buildprofiles")
  "external-entities" (list "externalentities" "externalapis")
  "gateways" (list "gatewayconfigurations" "gatewayextensions")
  "idling" (list "idledservices")
  "image-streams" (list "imagestreams" "imageregistries")
  "namespace-defaults" (list "namespacedefaults")
  "rollouts" (list "rollouts")
  "templates" (list "templateinstances") }}
{{- range $name, $resources := $kinds }}
{{- if index $.Values.orchestrator.controllers $name }}
---
{{ include "trimtab.account" (list $ (print "trimtab-" $name) true) }}
---
# All else that it does, it does as the account that each object names.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-{{ $name }}
  labels: {{- include "trimtab.labels" $ | nindent 4 }}
rules:
  {{- range $resources }}
  # Patch is for its finalizer and marks; the impersonation policy keeps it off a spec that names an account.
  - {apiGroups: [trimtab.io], resources: [{{ . }}], verbs: [get, list, watch{{ if not (has . (list "buildprofiles" "gatewayconfigurations" "imageregistries")) }}, patch{{ end }}]}
  - {apiGroups: [trimtab.io], resources: [{{ . }}/status], verbs: [patch]}
  {{- end }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- if has $name (list "external-entities" "gateways" "idling" "image-streams" "templates") }}
  # For their labels, or to tell that one is taking the account along.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  {{- end }}
  {{- if eq $name "idling" }}
  # To wake on NeedPods.
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [trimtab.io], resources: [idledservices], verbs: [delete]}
  {{- else if eq $name "external-entities" }}
  # A binding goes with either end.
  - {apiGroups: [trimtab.io], resources: [externalentities], verbs: [delete]}
  {{- else if eq $name "gateways" }}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gateways, gatewayclasses], verbs: [get, list, watch, patch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gateways/status, gatewayclasses/status], verbs: [patch]}
  - {apiGroups: [trimtab.io], resources: [imageregistries, rollouts], verbs: [list, watch]}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
