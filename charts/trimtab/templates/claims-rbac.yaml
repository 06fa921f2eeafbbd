{{- if and .Values.orchestrator.enabled .Values.orchestrator.controllers.claims }}
{{ include "trimtab.account" (list . "trimtab-definitions" true) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-definitions
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {apiGroups: [trimtab.io], resources: [compositeresourcedefinitions], verbs: [get, list, watch, patch]}
  - {apiGroups: [trimtab.io], resources: [compositions], verbs: [get, list, watch]}
  - {apiGroups: [trimtab.io], resources: [compositeresourcedefinitions/status, compositions/status], verbs: [patch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, create, patch, delete]}
  # To give trimtab-claims its rights on each new kind. This amounts to cluster-admin: see docs/security.md.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [get, list, watch, create, patch, delete, escalate, bind]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], verbs: [get, list, watch, create, patch, delete]}
  # To see that no instance is left before a CRD is deleted, whatever became of those roles.
  - {apiGroups: ["*"], resources: ["*"], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
{{ include "trimtab.account" (list . "trimtab-claims" true) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-claims
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  - {apiGroups: [trimtab.io], resources: [compositions], verbs: [list, watch]}
  # To copy connection details into claims' namespaces.
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # It writes for every namespace at once.
  - {apiGroups: [trimtab.io], resources: [writetiers], resourceNames: [high], verbs: [use]}
{{- end }}
