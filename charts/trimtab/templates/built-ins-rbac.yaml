{{- if .Values.orchestrator.enabled }}
{{- range $name, $resource := dict "idling" "idledservices" "namespace-defaults" "namespacedefaults" "templates" "templateinstances" }}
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
  # Patch is for its finalizer and marks; the impersonation policy keeps it off the spec.
  - {apiGroups: [trimtab.io], resources: [{{ $resource }}], verbs: [get, list, watch, patch]}
  - {apiGroups: [trimtab.io], resources: [{{ $resource }}/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- if ne $name "namespace-defaults" }}
  # To tell that a namespace is taking the account along.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  {{- end }}
  {{- if eq $name "idling" }}
  # To wake on NeedPods.
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [trimtab.io], resources: [idledservices], verbs: [delete]}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
