{{- if .Values.workloads }}
# These are no hooks themselves: a webhook that is down could refuse to create them.
{{ include "trimtab.account" (list . "trimtab-uninstall") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-uninstall
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
  # A Controller's parents, which may have its finalizer, can be of any kind.
  - {apiGroups: ["*"], resources: ["*"], verbs: [list, patch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [delete]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [trimtab-admission], verbs: [delete]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "trimtab.metadata" (list . "test") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "trimtab.metadata" (list . "test") | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
---
{{ include "trimtab.roleBinding" (list . "trimtab-test") }}
{{- end }}
