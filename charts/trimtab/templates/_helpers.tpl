{{- define "trimtab.labels" -}}
app.kubernetes.io/name: trimtab
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* An account and the binding of its ClusterRole. Takes (list $ NAME), or for one that the gateway acts as, (list $ NAME true). */}}
{{- define "trimtab.account" -}}
{{- $root := index . 0 }}{{ $name := index . 1 -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $root.Release.Namespace }}
  labels:
    {{- include "trimtab.labels" $root | nindent 4 }}
    {{- if gt (len .) 2 }}
    trimtab.io/act-as: allowed
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "trimtab.labels" $root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ $root.Release.Namespace }}}]
{{- end }}

{{/* What every service needs: to check its callers, and to have the suite's rotations wait for it. */}}
{{- define "trimtab.serviceRules" -}}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- {apiGroups: [trimtab.io], resources: [certificateauthorities], resourceNames: [trimtab], verbs: [hold]}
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

{{/* The start of a CRD, up to its printer columns. Takes (list $ KIND PLURAL SHORT SCOPE). */}}
{{- define "trimtab.crd" -}}
{{ include "trimtab.plainCrd" . }}
      subresources:
        status: {}
{{- end }}

{{/* The same without the status subresource. */}}
{{- define "trimtab.plainCrd" -}}
{{- $root := index . 0 -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ index . 2 }}.trimtab.io
  labels: {{- include "trimtab.labels" $root | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: trimtab.io
  scope: {{ index . 4 }}
  names:
    kind: {{ index . 1 }}
    plural: {{ index . 2 }}
    singular: {{ index . 1 | lower }}
    shortNames: [{{ index . 3 }}]
    categories: [trimtab]
  versions:
    - name: v1alpha1
      served: true
      storage: true
{{- end }}

{{/* The printer columns that every kind ends with. */}}
{{- define "trimtab.columns" -}}
- {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
- {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
- {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
{{- end }}

{{/* The binding of a Role in the suite's namespace to its namesake account. Takes (list $ NAME). */}}
{{- define "trimtab.roleBinding" -}}
{{- $root := index . 0 }}{{ $name := index . 1 -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $root.Release.Namespace }}
  labels: {{- include "trimtab.labels" $root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ $root.Release.Namespace }}}]
{{- end }}
