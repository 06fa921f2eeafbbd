{{- if .Values.orchestrator.enabled }}
{{ include "trimtab.account" (list . "trimtab-orchestrator") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-orchestrator
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  {{- include "trimtab.serviceRules" . | nindent 2 }}
  # To have the gateway act as each Controller's account.
  - {apiGroups: [trimtab.io], resources: [serviceaccounts], verbs: [act-as]}
  # Patch is for its finalizer; the impersonation policy keeps it off the spec.
  - {apiGroups: [trimtab.io], resources: [controllers], verbs: [get, list, watch, patch]}
  - {apiGroups: [trimtab.io], resources: [controllers/status], verbs: [patch]}
  # For the dry run that shows that policy to be in force.
  - apiGroups: [trimtab.io]
    resources: [controllers, compositions, idledservices, namespacedefaults, templateinstances,
                imagestreams, builds, buildconfigs, rollouts, gatewayconfigurations, externalapis, externalentities]
    resourceNames: [trimtab-policy-probe]
    verbs: [create, patch]
  # To let a namespace go that took a controller's rights with it.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  # For that, and to end the protection of a deleted parent's children.
  - {apiGroups: [trimtab.io], resources: [finalizers], verbs: [abandon]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-orchestrator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, patch]}
---
{{ include "trimtab.roleBinding" (list . "trimtab-orchestrator") }}
{{- end }}
