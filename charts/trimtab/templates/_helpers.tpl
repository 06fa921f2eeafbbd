{{- define "trimtab.labels" -}}
app.kubernetes.io/name: trimtab
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* An account and the binding of its ClusterRole. Takes (list $ NAME). */}}
{{- define "trimtab.account" -}}
{{- $root := index . 0 }}{{ $name := index . 1 -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $root.Release.Namespace }}
  labels: {{- include "trimtab.labels" $root | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "trimtab.labels" $root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ $root.Release.Namespace }}}]
{{- end }}

{{/* What every service needs in order to check its callers. */}}
{{- define "trimtab.reviewRules" -}}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}

{{/* The schema of a kind's name. */}}
{{- define "trimtab.kindProperties" -}}
apiVersion:
  description: As in a manifest, such as "apps/v1".
  type: string
  maxLength: 317
  pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
kind:
  description: As in a manifest, such as "Deployment".
  type: string
  maxLength: 63
  pattern: '^[A-Za-z][A-Za-z0-9]*$'
{{- end }}

{{/* The schema of standard conditions. */}}
{{- define "trimtab.conditions" -}}
description: The latest observations. Ready says whether all is well, and if not, why.
type: array
x-kubernetes-list-type: map
x-kubernetes-list-map-keys: [type]
items:
  type: object
  required: [type, status, reason, message, lastTransitionTime]
  properties:
    type: {description: What the condition is about., type: string}
    status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
    reason: {description: The cause as one word., type: string}
    message: {description: The cause and the remedy., type: string}
    observedGeneration: {description: The generation that it describes., type: integer, format: int64}
    lastTransitionTime: {description: When the status last changed., type: string, format: date-time}
{{- end }}
